"""What a run says when it cannot learn. Each test then follows the advice, and finds that it helps."""

import gymnasium
import pytest
from gymnasium import spaces
from user_envs import OneStep, Quiz, Thermostat

import rollick


@pytest.fixture
def train(capfd):
    def notices_and_return(env, steps=30_000, stochastic=False, **keywords):
        policy = rollick.train("ppo", env, steps, threads=1, **keywords)
        notices = "".join(line for line in capfd.readouterr().err.splitlines(True) if line.startswith("note: "))
        return notices, rollick.evaluate(policy, episodes=50, stochastic=stochastic).mean_return

    return notices_and_return


def test_a_run_that_learns_gets_no_advice(train):
    assert train("gym:CartPole-v1")[0] == ""


def test_an_action_that_is_not_scaled_sticks_at_a_bound(train):
    said, stuck = train(Thermostat, scale_actions=False)
    assert "action 0 was at its bound of 15 in 100%" in said
    assert "network.scale_actions=true" in said
    assert stuck == -6 < -1 < train(Thermostat, scale_actions=True)[1]


def test_large_steps_throw_an_action_past_its_bound(train):
    said, stuck = train(Thermostat, 22_000, learning_rate=1)
    assert "lower ppo.learning_rate" in said
    assert stuck <= -6 < -0.5 < train(Thermostat, 22_000, learning_rate=1e-3)[1]


class Lock(gymnasium.Env):
    """Pays 1 for pressing 1 so many times in a row. Each step has a cost."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(4)

    def __init__(self, length=16, cost=0):
        self.length, self.cost = length, cost

    def reset(self, *, seed=None, options=None):
        self.time = self.right = 0
        return [0], {}

    def step(self, action):
        self.time, self.right = self.time + 1, self.right + (action == 1)
        return [self.time / 16], float(self.right == self.length) - self.cost, self.time == self.length, False, {}


@pytest.mark.parametrize(("cost", "seen"), [(0, "was 0, so"), (1, "was -1 and every episode had the same length")])
def test_rewards_that_never_come_need_a_curriculum(train, cost, seen):
    said, unhelped = train(Lock, env_kwargs={"cost": cost})
    assert f"every reward {seen}" in said
    assert "curriculum.stages" in said
    stages = [{"env.length": length, "success": 0.5 - cost * length} for length in (2, 4, 8, 12, 16)]
    assert train(Lock, 80_000, env_kwargs={"cost": cost}, curriculum=stages)[1] == unhelped + 1


class Blind(Quiz):
    """Pays for 0 in the first two steps and for 1 in the last two, but shows nothing."""

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, float(action == (self.time > 2)), self.time == 4, False, {}


def test_an_observation_that_never_changes_needs_a_memory(train):
    said, unhelped = train(Blind)
    assert "the observation never changed" in said
    assert "network.architecture=gru" in said
    rows = []
    train(Blind, architecture="gru", callback=rows.append)
    assert unhelped == 2 < 3.9 < max(row["rollout/ep_rew_mean"] for row in rows)


def test_entropy_that_goes_early_needs_a_bonus(train):
    class Changing(OneStep):
        """The better of two actions changes for good after 1,200 plays."""

        action_space, plays = spaces.Discrete(2), 0

        def reward(self, action):
            self.plays += 1
            return float(action == (self.plays > 1200))

    def last_return(**keywords):
        rows = []
        said, _ = train(Changing, 60_000, learning_rate=0.01, callback=rows.append, **keywords)
        return said, rows[-1]["rollout/ep_rew_mean"]

    said, unhelped = last_return()
    assert "lost its entropy" in said
    assert "ppo.entropy_bonus" in said
    assert unhelped < 0.1 < 0.9 < last_return(entropy_bonus=0.1)[1]


def test_large_rewards_need_their_normaliser(train):
    def make():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: 1e6 * reward)

    said, unhelped = train(make, stochastic=True, normalize_rewards=False)
    assert "the value never explained" in said
    assert "ppo.normalize_rewards=true" in said
    assert train(make, stochastic=True, normalize_rewards=True)[1] > 2 * unhelped


def test_large_observations_need_their_normaliser(train):
    def make():
        env = gymnasium.make("CartPole-v1")
        return gymnasium.wrappers.TransformObservation(env, lambda seen: seen + 1000, spaces.Box(0, 2000, (4,)))

    said, unhelped = train(make, normalize_observations=False)
    assert "network.normalize_observations=true" in said
    assert train(make, normalize_observations=True)[1] > 2 * unhelped


def test_a_value_that_needs_the_past_needs_a_memory(train):
    class Recall(gymnasium.Env):
        """Pays for saying the number that was shown a step ago."""

        observation_space = action_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.shown = [0, 0]
            return 0, {}

        def step(self, action):
            self.shown.append(int(self.np_random.integers(2)))
            return self.shown[-1], float(action == self.shown[-3]), False, len(self.shown) == 102, {}

    said, unhelped = train(Recall)
    assert "the value never explained" in said
    assert "network.architecture=gru" in said
    assert unhelped < 60 < 90 < train(Recall, 60_000, architecture="gru")[1]


def test_check_names_flat_rewards_and_a_constant_observation(command):
    def doubts(*arguments):
        checks = command.json("check gym:user_envs:Quiz", *arguments)["checks"]
        return " ".join(check["detail"] for check in checks if check["verdict"] == "doubtful")

    assert doubts() == ""
    assert "every reward was 0" in doubts("env.prize=0")
    assert "observation never changed" in doubts("env.length=3", "env.wrappers=[user_envs:Blindfold]")
