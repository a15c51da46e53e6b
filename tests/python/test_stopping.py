"""A stop does not wait for slow work. The work here would take hours, so each test ends only if it is abandoned."""

import json
import signal

import pytest

ENV = """
import pathlib, time
import gymnasium, numpy as np

class Slow(gymnasium.Env):
    '''Fast for so many steps of this process, and slow from then on.'''
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    steps = 0

    def __init__(self, fast=0):
        self.fast = fast

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        Slow.steps += 1
        if Slow.steps > self.fast:
            pathlib.Path("slow").touch()
            time.sleep(0.3)
        return np.zeros(1, np.float32), float(action), False, False, {}
"""


@pytest.fixture(autouse=True)
def slow_env(tmp_path):
    (tmp_path / "slow.py").write_text(ENV)


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        ("ppo slow.py env.workers=0", 0),
        ("ppo slow.py env.workers=2", 0),
        ("dqn slow.py dqn.envs=1000 env.workers=0", 0),
        ("ppo slow.py env.workers=0 env.fast=2048 eval.every=1", 2048),
        ("ppo slow.py env.workers=0 env.fast=2048 --steps 1", 2048),
    ],
    ids=["rollout", "workers", "replay", "evaluation", "last evaluation"],
)
def test_a_signal_abandons_slow_work_and_leaves_a_checkpoint(command, words, steps):
    process = command.start(f"train {words} --out a --json")
    command.wait_for("slow")
    process.send_signal(signal.SIGTERM)
    result = json.loads(process.communicate(timeout=100)[0])
    assert (process.returncode, result["steps"], result["interrupted"]) == (128 + signal.SIGTERM, steps, True)
    assert [int(path.stem.removeprefix("step-")) for path in command.checkpoints("a")] == [steps]
    assert (command.folder / "a/policy.safetensors").exists()


@pytest.mark.parametrize(("fast", "notice"), [(0, "in the middle of an iteration"), (2048, "before the last policy")])
def test_seconds_hold_on_a_slow_env(command, fast, notice):
    done = command.run(f"train ppo slow.py env.workers=0 env.fast={fast} --seconds 0.001 --out a")
    assert notice in done.stderr
    assert (command.folder / "a/best.safetensors").read_bytes() == (
        command.folder / "a/policy.safetensors"
    ).read_bytes()


def test_an_env_file_moves_with_its_project_or_to_a_path_that_is_given(command):
    (command.folder / "a").mkdir()
    (command.folder / "slow.py").rename(command.folder / "a/slow.py")
    command.run("train ppo a/slow.py env.fast=1e9 env.max_steps=5 --steps 1 --out a/r")
    (command.folder / "a").rename(command.folder / "b")
    assert command.json("eval b/r --episodes 1")["mean_length"] == 5
    assert command.json("resume b/r --steps 3k")["steps"] == 4096
    (command.folder / "b/slow.py").rename(command.folder / "new.py")
    assert "run.env=PATH" in command.refuses("resume b/r --steps 5k")
    assert command.json("resume b/r --steps 5k run.env=new.py")["steps"] == 6144
