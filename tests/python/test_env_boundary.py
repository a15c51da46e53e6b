"""What passes between a user's env and a run: arguments, files, generators, text and processes."""

import os
import random
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from user_envs import Echo, OneStep, Quiz

import rollick

BRIEF = {"envs": 2, "horizon": 64, "epochs": 1, "eval_episodes": 2, "threads": 1}


class Keeps(Quiz):
    last = None

    def __init__(self, value=None, max_steps=None):
        super().__init__()
        Keeps.last = value if max_steps is None else ("max_steps", max_steps)


@pytest.mark.parametrize(
    "value",
    [
        (0, (1, "two")),
        None,
        [None, (), {}],
        {"b": 1, "a": {"z": (1,), "y": float("inf")}},
        {(0, 1): "wall", 2: "door", "a.b": 3},
        np.arange(6, dtype=np.uint8).reshape(2, 3),
        np.float32(0.1),
        Path("some/file"),
    ],
    ids=repr,
)
def test_an_argument_arrives_as_it_was_given_also_from_a_stored_run(value):
    rollick.train("ppo", Keeps, 1, out="run", env_kwargs={"value": value}, **BRIEF)
    assert Keeps.last is value
    for reopen in (lambda: rollick.evaluate("run", episodes=1), lambda: rollick.resume("run", steps=200, quiet=True)):
        Keeps.last = "nothing"
        reopen()
        assert repr(Keeps.last) == repr(value)


@pytest.mark.parametrize("value", [random.Random(), len, np.linspace(0, 1, 5000)], ids=type)
def test_an_argument_that_cannot_be_stored_is_asked_for_again(value):
    policy = rollick.train("ppo", Keeps, 1, out="run", env_kwargs={"value": value}, **BRIEF)
    for reopen in (rollick.evaluate, rollick.resume):
        with pytest.raises(rollick.InputError, match=r"'value' of .* which a run cannot store, so pass it again"):
            reopen("run")
        for arguments in ({"env_kwargs": {"value": value}}, {}):
            Keeps.last = None
            reopen("run" if arguments else policy, **arguments)
            assert Keeps.last is value
    with pytest.raises(rollick.InputError, match="resume cannot change"):
        rollick.resume("run", env_kwargs={"value": 3})


def test_a_constructor_gets_an_argument_that_is_named_like_an_option():
    rollick.train("ppo", Keeps, 1, env_kwargs={"max_steps": 7}, **BRIEF)
    assert Keeps.last == ("max_steps", 7)


ENV_FILE = """
from user_envs import Quiz

class Mine(Quiz):
    def __init__(self, goal=(0, 1), extra=None):
        assert (goal, extra) in (((0, 1), None), ((2, [3]), None))
        super().__init__(length=4, prize=0, offset=goal[0])
"""


def test_a_python_file_with_one_env_is_an_env(command):
    file = command.folder / "my envs/random.py"
    file.parent.mkdir()
    file.write_text(ENV_FILE)
    (command.folder / "user_envs.py").rename(file.with_name("user_envs.py"))
    run = command.json("train ppo", "my envs/random.py", "env.goal=(2,[3])", "env.extra=None", "--steps", 1)["run"]
    assert Path(run).name == "ppo-random-1"
    assert command.json("eval", run)["mean_return"] == 8
    assert "if you trust that" in command.refuses("eval", f"{run}/policy.safetensors")

    file.write_text(f"{ENV_FILE}import gymnasium\ngymnasium.register('Mine-v0', Mine, max_episode_steps=2)")
    assert command.json("eval", run)["mean_return"] == 4
    file.write_text(f"{ENV_FILE}class Other(Mine): pass")
    assert "several envs (Mine, Other)" in command.refuses("check", file)
    assert command.json("check", f"{file}:Other")["passed"]
    assert "did you mean 'Other'" in command.refuses("check", f"{file}:Otter")
    assert "there is no file" in command.refuses("check absent.py")


def test_a_well_known_package_is_imported_for_its_ids(monkeypatch):
    Path("minigrid.py").write_text("import gymnasium\ngymnasium.register('MiniGrid-Quiz-v0', 'user_envs:Quiz')")
    monkeypatch.syspath_prepend(".")
    assert rollick.train("ppo", "gym:MiniGrid-Quiz-v0", 1, **BRIEF).steps == 128
    del sys.modules["minigrid"]
    with pytest.raises(rollick.InputError, match="pip install highway-env"):
        rollick.train("ppo", "gym:highway-v0", 1, **BRIEF)


def test_text_is_left_out_of_an_observation(capfd):
    seen = spaces.Dict(mission=spaces.Text(9), number=spaces.Discrete(3), notes=spaces.Tuple([spaces.Text(2)]))

    def make():
        return Echo(spaces.Dict(seen.spaces), spaces.Discrete(3), lambda observation: observation["number"])

    policy = rollick.train("ppo", make, 10_000, threads=1)
    assert "text is left out: ['mission'], ['notes'][0]" in capfd.readouterr().err
    assert [policy.act({"mission": "go", "number": number}) for number in range(3)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        ((7, 7, 20), "is read as 20 plane(s) of 7 by 7"),
        ((17, 9, 9), "is read as 17 plane(s) of 9 by 9"),
        ((2, 6, 7), "is read as 2 plane(s) of 6 by 7"),
        ((6, 7, 2), "is read as 2 plane(s) of 6 by 7"),
        ((5, 5, 5), "is ambiguous"),
    ],
)
def test_a_boards_axes_are_inferred_and_shown(shape, said, capfd):
    rollick.train(
        "ppo", lambda: Echo(spaces.Box(0, 1, shape), spaces.Discrete(2), len), 1, architecture="conv", width=4, **BRIEF
    )
    assert said in capfd.readouterr().err


class Lottery(OneStep):
    """Draws from the global generators, and writes its draws to a file for each process."""

    action_space = spaces.Discrete(2)

    def __init__(self, folder, delay=0.0):
        self.folder, self.delay = folder, delay

    def reward(self, action):
        time.sleep(self.delay)
        draws = np.random.normal(), random.random()
        with open(f"{self.folder}/{os.getpid()}.draws", "a") as file:
            print(*draws, file=file)
        return sum(draws) * action


def lottery(name, delay=0.0, **keywords):
    """The policy's bytes, and the draws of each process."""
    Path(name).mkdir()
    keywords = BRIEF | {"envs": 4, "eval_episodes": 0} | keywords
    policy = rollick.train("ppo", lambda: Lottery(name, delay), 512, **keywords)
    return (policy.run / "policy.safetensors").read_bytes(), [path.read_text().split() for path in Path(name).iterdir()]


def test_global_generators_follow_the_runs_seed_in_any_process():
    before = np.random.get_state()[1].tolist(), random.getstate()
    alone, (draws,) = lottery("alone", options={"env.workers": 0})
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    assert len(set(draws)) == 1024
    shared, (one, other) = lottery("shared", options={"env.workers": 2})
    assert (shared, sorted(one + other)) == (alone, sorted(draws))
    assert not set(draws) & set(lottery("seed", seed=1, options={"env.workers": 0})[1][0])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="workers need two cores")
def test_slow_envs_move_to_workers_with_the_same_result(capfd):
    alone, _ = lottery("alone", options={"env.workers": 0})
    moved, processes = lottery("moved", delay=0.005)
    assert "processes step the envs" in capfd.readouterr().err
    assert len(processes) > 2
    assert moved == alone


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="workers need two cores")
def test_slow_envs_that_share_state_stay_in_this_process(capfd):
    class Shared(Quiz):
        steps = 0

        def step(self, action):
            time.sleep(0.003)
            Shared.steps += 1
            return 0, Shared.steps, True, False, {}

    rollick.train("ppo", Shared, 1, **BRIEF | {"eval_episodes": 0})
    assert "gave other results there" in capfd.readouterr().err
    assert Shared.steps == 128
