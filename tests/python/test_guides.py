"""Runs the examples of the guides, in order, in one folder. A Python block that starts with `# NAME.py` is a file."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "guide",
    [
        "python.md",
        "python-envs.md",
        "gymnasium.md",
        "plugins.md",
        "own-games.md",
        "narde.md",
        "proofs.md",
        "networks.md",
        "curricula.md",
        "deploying.md",
        "onnx.md",
    ],
)
def test_the_examples_run(guide, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    prelude = f'python() {{ "{sys.executable}" "$@"; }}; rollick() {{ python -P -m rollick "$@"; }}\n'
    program, commands = "", ""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", (ROOT / "docs" / guide).read_text(), re.S | re.M):
        if name := re.match(r"# (\w+\.py)\n", code):
            Path(name[1]).write_text(code)
        elif language == "python":
            program += code
        elif not re.match("pip|sudo", code):
            commands += code
    assert program or commands
    for run in (["bash", "-ec", prelude + commands], [sys.executable, "-c", program]):
        done = subprocess.run(
            run, env=os.environ | {"SDL_VIDEODRIVER": "dummy"}, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
