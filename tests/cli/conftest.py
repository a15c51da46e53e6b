import json
import os
import subprocess
import time
from pathlib import Path

import pytest


class Program:
    """The rollick program, run in a folder of its own. A command is one string of words, then any odd arguments."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def arguments(self, command, *more):
        return [os.environ["ROLLICK_PROGRAM"], *command.split(), *map(str, more)]

    def run(self, command, *more, status=0, **options):
        done = subprocess.run(
            self.arguments(command, *more), cwd=self.folder, capture_output=True, text=True, timeout=300, **options
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, command, *more):
        return json.loads(self.run(command, *more, "--json").stdout)

    def refuses(self, command, *more, **options):
        """Asserts exit status 2 with one line on standard error and nothing else, and returns that line."""
        done = self.run(command, *more, status=2, **options)
        assert done.stdout == ""
        assert done.stderr.startswith("error: ")
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr

    def start(self, command, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        self.started.append(subprocess.Popen(self.arguments(command), cwd=self.folder, **options))
        return self.started[-1]

    def wait_for(self, pattern):
        deadline = time.monotonic() + 120
        while not any(self.folder.glob(pattern)):
            assert time.monotonic() < deadline, f"{pattern} never came"
            time.sleep(0.002)

    def metrics(self, run):
        return [json.loads(line) for line in (self.folder / run / "metrics.jsonl").read_text().splitlines()]

    def outcome(self, run):
        """All that a run has computed, without its timings."""
        rows = [
            {key: value for key, value in row.items() if key not in ("seconds", "time/fps")}
            for row in self.metrics(run)
        ]
        return rows, [(self.folder / run / f"{name}.safetensors").read_bytes() for name in ("policy", "best")]

    def checkpoints(self, run):
        return sorted((self.folder / run / "checkpoints").glob("*.safetensors"))

    def files(self, run):
        return {path: path.read_bytes() for path in (self.folder / run).rglob("*") if path.is_file()}


@pytest.fixture
def rollick(tmp_path):
    program = Program(tmp_path)
    yield program
    for process in program.started:
        process.kill()
        process.wait()


@pytest.fixture
def small():
    """A run of 256 steps an iteration, with every kind of state that a checkpoint must hold."""
    return (
        "train ppo pendulum ppo.envs=8 ppo.horizon=32 ppo.minibatch=128 ppo.epochs=2 network.hidden=[16,16] "
        "network.normalize_observations=true ppo.normalize_rewards=true ppo.learning_rate=[1e-3,1e-4] "
        "run.schedule_steps=1e9 eval.every=1024 eval.episodes=2"
    )


@pytest.fixture
def repository():
    return Path(__file__).parents[2]
