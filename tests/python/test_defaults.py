"""The default presets learn whatever the rewards' offset and size, and fit their schedules to the time."""

import shutil

import gymnasium
import pytest
from gymnasium import spaces
from user_envs import Quiz

import rollick


@pytest.mark.parametrize(
    "arguments",
    [
        {"offset": 1000},
        {"offset": -1000, "length": 50},
        {"offset": 1000, "length": 50, "truncates": True},
        {"prize": 1e-4, "length": 10},
        {"prize": 1e-8},
        {"prize": 1e6, "offset": 1e8, "length": 10},
    ],
    ids=str,
)
def test_the_offset_and_size_of_rewards_do_not_matter(arguments):
    rows = []
    rollick.train("ppo", Quiz, 40_000, env_kwargs=arguments, callback=rows.append, threads=1, quiet=True)
    env = Quiz(**arguments)
    assert (rows[-1]["rollout/ep_rew_mean"] / env.length - env.offset) / env.prize > 0.85


def test_a_reward_at_the_end_of_a_long_episode_is_learnt():
    class Savings(gymnasium.Env):
        """After 300 days it pays 5,000, and 1 for each day that action 1 was taken."""

        observation_space, action_space = spaces.Box(0, 300, (2,)), spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.day = self.saved = 0
            return [0, 0], {}

        def step(self, action):
            self.day, self.saved = self.day + 1, self.saved + action
            return [self.day, self.saved], (5000 + self.saved) * (self.day == 300), self.day == 300, False, {}

    policy = rollick.train("ppo", Savings, 150_000, threads=1, quiet=True)
    assert rollick.evaluate(policy, episodes=1).mean_return > 5270


@pytest.mark.parametrize(("reward", "length"), [(5, 20), (-5, 1)])
def test_centring_keeps_the_worth_of_a_longer_episode(reward, length):
    class Quit(Quiz):
        def step(self, action):
            self.time += 1
            return 0, reward, action == 0, self.time == 20, {}

    policy = rollick.train("ppo", Quit, 20_000, threads=1, quiet=True)
    assert rollick.evaluate(policy, episodes=3).mean_length == length


@pytest.mark.parametrize("seed", range(3))
def test_muzero_keeps_exploring(seed):
    policy = rollick.train("muzero", Quiz, 20_000, seed=seed, threads=1, quiet=True)
    assert policy.act([0, 1, 2]).tolist() == [0, 1, 2]


SCHEDULED = "train ppo pendulum ppo.envs=4 ppo.horizon=64 ppo.minibatch=128 eval.episodes=0 --threads 1 --out run"


def test_seconds_stretch_a_schedule_and_resume_keeps_it(command):
    command.run(SCHEDULED, "ppo.learning_rate=[1e-3,1e-4]", "--seconds", 2)
    rows = command.metrics("run")
    held = [row for row in rows if row["train/learning_rate"] == 1e-3]
    assert held[-3]["seconds"] < 0.2 <= held[-2]["seconds"]
    # The schedule spans the steps that the speed before then predicts.
    start = ([{"step": 0, "seconds": 0}] + [row for row in rows if row["seconds"] < 0.1])[-1]
    span = (held[-2]["step"] - start["step"]) / (held[-2]["seconds"] - start["seconds"]) * (2 - held[-2]["seconds"])
    progress = min(1, (rows[-2]["step"] - held[-2]["step"]) / span)
    assert rows[-1]["train/learning_rate"] == pytest.approx(1e-3 - 9e-4 * progress, rel=0.02)

    again = shutil.copytree(command.folder / "run", command.folder / "again")
    max(again.glob("checkpoints/*")).unlink()
    command.run("resume again --steps", rows[-1]["step"])
    assert command.outcome_rows("again") == command.outcome_rows("run")


def test_a_presets_schedule_follows_the_seconds_and_a_users_length_is_kept(command):
    command.run(SCHEDULED, "--seconds", 0.2)
    assert "schedule_steps" not in (command.folder / "run/config.toml").read_text()
    said = command.run(SCHEDULED + "2", "--seconds", 0.2, "run.schedule_steps=1e12").stderr
    assert "the time ran out at 0% of the schedule (ppo.learning_rate)" in said
