import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

# The package as the build has laid it out, for this process and those that it starts.
PACKAGE = Path(os.environ.get("ROLLICK_BUILD", Path(__file__).parents[1] / "build/test")) / "python"
sys.path.insert(0, str(PACKAGE))
os.environ["PYTHONPATH"] = str(PACKAGE)

# A script's background job starts with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def timings(tmp_path_factory, monkeypatch):
    """The folder of this test's own cached timings."""
    monkeypatch.setenv("ROLLICK_CACHE", str(tmp_path_factory.mktemp("cache")))
    return Path(os.environ["ROLLICK_CACHE"]) / "timings"


class Program:
    """The rollick program, run in a folder of its own. A command is one string of words, then any odd arguments."""

    def __init__(self, folder, launcher):
        self.folder = folder
        self.launcher = launcher
        self.started = []

    def arguments(self, command, *more):
        return [*self.launcher, *command.split(), *map(str, more)]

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

    def kill_while_writing(self, process, pattern):
        while True:  # Freeze it, and look: only then is it certain to die inside the write.
            self.wait_for(pattern)
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if any(self.folder.glob(pattern)):
                break
            process.send_signal(signal.SIGCONT)
        process.kill()
        process.wait()

    def metrics(self, run):
        return [json.loads(line) for line in (self.folder / run / "metrics.jsonl").read_text().splitlines()]

    def outcome_rows(self, run):
        return [
            {key: value for key, value in row.items() if key not in ("seconds", "time/fps")}
            for row in self.metrics(run)
        ]

    def outcome(self, run):
        """All that a run has computed, without its timings."""
        return self.outcome_rows(run), [
            (self.folder / run / f"{name}.safetensors").read_bytes() for name in ("policy", "best")
        ]

    def checkpoints(self, run):
        return sorted((self.folder / run / "checkpoints").glob("*.safetensors"))

    def files(self, run):
        return {path: path.read_bytes() for path in (self.folder / run).rglob("*") if path.is_file()}


def program_in(folder, *launcher):
    program = Program(folder, launcher)
    yield program
    for process in program.started:
        process.kill()
        process.wait()


@pytest.fixture
def rollick(tmp_path):
    yield from program_in(tmp_path, os.environ["ROLLICK_PROGRAM"])


@pytest.fixture
def command(tmp_path):
    """The Python package's command. Like the installed script, it does not start with its folder on the path."""
    yield from program_in(tmp_path, sys.executable, "-P", "-m", "rollick")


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
    return Path(__file__).parents[1]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
