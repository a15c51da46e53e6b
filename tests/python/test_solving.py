"""`solve` and `sweep` on Python envs, whose trials run in processes."""

import json
import os
import pickle
import signal
import time

import gymnasium
import numpy as np
import pytest

import rollick


class Guess(gymnasium.Env):
    """Pays for naming the sign of what it shows. It notes each step in a file that is named for its process."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, log=None):
        self.log = log

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 10
        return self.draw(), {}

    def draw(self):
        self.shown = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.shown

    def step(self, action):
        if self.log:
            with (self.log / str(os.getpid())).open("a") as file:
                file.write(".")
        self.left -= 1
        reward = float(action == (self.shown[0] > 0))
        return self.draw(), reward, self.left == 0, False, {}


def test_a_budget_of_steps_bounds_every_step_that_the_env_takes(tmp_path):
    (log := tmp_path / "log").mkdir()
    best = rollick.solve(lambda: Guess(log), steps=20_000, algorithms="ppo", out=tmp_path / "s", quiet=True)
    assert 15_000 < sum(path.stat().st_size for path in log.iterdir()) <= 20_000
    assert len(list(log.iterdir())) > 2
    assert best.return_interval[0] < best.mean_return < best.return_interval[1]
    assert best.mean_return > 9
    assert best.act(np.float32([0.5])) == 1
    assert pickle.loads(pickle.dumps(best)).mean_return == best.mean_return
    assert rollick.evaluate(best).mean_return > 9


@pytest.mark.parametrize(
    ("fault", "expected"),
    [(lambda: os._exit(3), "exited with status 3"), (lambda: 1 / 0, "ZeroDivisionError")],
    ids=["crash", "exception"],
)
def test_a_trial_that_dies_does_not_end_the_search(tmp_path, fault, expected):
    parent = os.getpid()

    def make():
        if os.getpid() != parent:
            try:
                (tmp_path / "died").touch(exist_ok=False)
            except FileExistsError:
                return Guess()
            fault()
        return Guess()

    best = rollick.solve(make, steps=60_000, algorithms="ppo", out=tmp_path / "s", quiet=True)
    (failed,) = [trial for trial in best.trials if trial["error"]]
    assert expected in failed["error"]
    assert best.mean_return > 9


def test_a_trial_that_hangs_is_ended(tmp_path):
    parent = os.getpid()

    def make():
        if os.getpid() != parent:
            time.sleep(1e6)
        return Guess()

    with pytest.raises(rollick.Error, match=r"every trial failed.*did not answer"):
        rollick.solve(make, 1, threads=1, out=tmp_path / "s", quiet=True)


def test_search_and_fixed_options_reach_the_trials(tmp_path):
    best = rollick.solve(
        Guess, steps=50_000, algorithms=["ppo"], search={"epochs": [2, 3]}, gamma=0.5, out=tmp_path / "s", quiet=True
    )
    assert {trial["settings"]["ppo.epochs"] for trial in best.trials} <= {2, 3}
    assert "gamma = 0.5" in best.config.read_text()
    with pytest.raises(rollick.InputError, match="pass a function"):
        rollick.solve(Guess())


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_no_trial_outlives_a_stop_and_the_same_command_goes_on(command, stop):
    words = "solve gym:CartPole-v1 --steps 60k --algorithms ppo --out s"
    process = command.start(words)
    command.wait_for("s/trials/001/metrics.jsonl")
    process.send_signal(stop)
    process.communicate(timeout=100)  # It returns once the trials, which share the pipes, have gone too.
    assert process.returncode in (-signal.SIGKILL, 128 + signal.SIGTERM)
    assert json.loads((command.folder / "s/solve.json").read_text())["winner"] is None
    assert command.json(words)["mean_return"] > 100


def test_a_sweep_gives_the_same_ranking_in_processes_as_in_threads(tmp_path):
    def ranking(name, **options):
        search = {"learning_rate": [0, 1e-2]}
        return rollick.sweep("ppo", Guess, search, seeds=2, steps=4000, out=tmp_path / name, **options).ranking

    assert ranking("processes") == ranking("threads", options={"env.workers": 0})


def test_in_a_slow_env_the_defaults_train_while_the_others_take_turns(tmp_path):
    class Slow(Guess):
        def step(self, action):
            time.sleep(1e-4)
            return super().step(action)

    best = rollick.solve(Slow, 5, search={"epochs": [2, 3]}, algorithms="ppo", threads=2, out=tmp_path, quiet=True)
    state = json.loads((tmp_path / "solve.json").read_text())
    assert state["defaults_keep_a_core"]
    assert [each["trials"] for each in state["rounds"]] == [4, 2]
    assert [len(trial["scores"]) for trial in best.trials if trial["trial"] == 1] == [2]
