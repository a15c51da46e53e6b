"""Joining a unit's files for clang-tidy loses no finding, and each finding keeps its file and line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLEAN = '#include "shared.h"\n\nint first() { return shared(); }\n'


@pytest.mark.skipif(not (shutil.which("clang-tidy") and shutil.which("clang++")), reason="scripts/lint installs clang")
@pytest.mark.parametrize(
    ("second", "finding"),
    [
        ('#include "shared.h"\n\nint second() { return shared(); }\n', None),
        ("\n\nint BadName() { return 1; }\n", "src/second.cpp:3:5: error: invalid case style"),
        ('#include "shared.h"\n#include "shared.h"\n', "src/second.cpp:2:1: error: duplicate include"),
        ("namespace a { int b(); }\nusing a::b;\n", "src/second.cpp:2:10: error: using decl 'b' is unused"),
        ("int second() { return shared(); }\n", "src/second.cpp:1:23: error: use of undeclared identifier"),
    ],
)
def test_a_finding_in_the_second_file_of_a_unit(tmp_path, second, finding):
    files = {
        "src/shared.h": "#pragma once\nint shared();\n",
        "src/first.cpp": CLEAN,
        "src/second.cpp": second,
        "build/units/both.cpp": '#include "first.cpp"\n#include "second.cpp"\n',
        "build/compile_commands.json": json.dumps(
            [{"file": f"{tmp_path}/build/units/both.cpp", "command": f"c++ -std=c++20 -I{tmp_path}/src"}]
        ),
        ".clang-tidy": (ROOT / ".clang-tidy").read_text(),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/tidy.py", "build", "src/first.cpp", "src/second.cpp"],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == (1 if finding else 0), done.stdout + done.stderr
    assert (finding or "2 passed") in done.stdout
