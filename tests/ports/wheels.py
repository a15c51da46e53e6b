"""The wheels of scripts/wheel, installed outside the checkout. `scripts/test --ports` runs this."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Installation:
    def __init__(self, python, folder):
        self.folder = folder
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.environment["XDG_DATA_HOME"] = str(folder / "data")
        self.run(ROOT / f"build/conda/{python}/bin/python", "-m", "venv", "venv")
        self.run("venv/bin/pip", "install", "numpy", "gymnasium")
        self.run("venv/bin/pip", "install", "--no-index", "--only-binary=:all:", "-f", ROOT / "dist", "rollick")

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, command, *more):
        return json.loads(self.run("venv/bin/rollick", *command.split(), *more, "--json"))


@pytest.mark.parametrize("python", ["python3.11", "python3.12", "python-newest"])
def test_it_trains_under_each_python(python, tmp_path):
    installed = Installation(python, tmp_path)
    assert installed.json("train ppo cartpole")["best_return"] > 475
    program = "import rollick; print(rollick.evaluate(rollick.train('ppo', 'CartPole-v1', steps=100_000)).mean_return)"
    assert float(installed.run("venv/bin/python", "-c", program)) > 400


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installation("python-newest", tmp_path_factory.mktemp("wheel"))


def test_it_installs_the_torch_and_cuda_modules(installed):
    folder = Path(installed.json("install torch --python", ROOT / "build/libtorch/bin/python")["folder"])
    assert {path.name for path in folder.glob("*.so")} == {"librollick_torch.so", "librollick_cuda.so"}
    assert installed.json("train ppo cartpole --device torch-cpu")["best_return"] > 475


def test_it_installs_rocket_league_with_its_meshes(installed):
    installed.json("install rocket-league")
    match = installed.json(
        "match rocket-league", ROOT / "tests/fixtures/rocket-league-v1.safetensors", "random", "--games", "10"
    )
    assert match["goals"][0] > match["goals"][1]
