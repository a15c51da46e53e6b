"""Recurrent policies, shaped observations and curricula, with Python envs."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rollick

QUICK = {"quiet": True, "envs": 8, "horizon": 32, "minibatch": 64, "learning_rate": 0.01, "hidden": [16]}


class Recall(gymnasium.Env):
    """Shows a sign, and pays for naming it `wait` steps later. The third action is always illegal."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(3)

    def __init__(self, wait=2):
        self.wait = wait

    def action_masks(self):
        return [True, True, False]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.left = int(self.np_random.integers(2)), self.wait
        return np.float32([2 * self.sign - 1, self.left == 0]), {}

    def step(self, action):
        assert action != 2
        self.left -= 1
        ended = self.left < 0
        return np.float32([0, self.left == 0]), float(ended and action == self.sign), ended, False, {}


class Brightest(gymnasium.Env):
    """Pays for naming the colour of the one lit pixel."""

    observation_space = spaces.Dict({"clock": spaces.Box(0, 1, (2,)), "image": spaces.Box(0, 255, (6, 5, 3), np.uint8)})
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, image = tuple(self.np_random.integers((6, 5, 3))), np.zeros((6, 5, 3), np.uint8)
        image[self.place] = 1
        self.observation = {"clock": np.zeros(2, np.float32), "image": image}
        return self.observation, {}

    def step(self, action):
        return self.observation, float(action == self.place[2]), True, False, {}


def test_state_goes_through_evaluation_the_file_and_predict():
    trained = rollick.train("ppo", Recall, 8000, architecture="gru", width=8, **QUICK)
    assert rollick.evaluate(trained).mean_return == 1
    trained.save("recall.safetensors")
    policy, state, masks = rollick.load("recall.safetensors"), None, np.array([[1, 1, 0]] * 2)
    states = []
    for signs in ([-1, 1], [1, -1], [-1, 1]):
        for step, observation in enumerate(([[sign, 0] for sign in signs], [[0, 0]] * 2, [[0, 1]] * 2)):
            actions, state = policy.predict(observation, state, [step == 0] * 2, deterministic=True, action_masks=masks)
        assert actions.tolist() == [int(sign > 0) for sign in signs]
        states.append(state)
    np.testing.assert_array_equal(states[0], states[2])
    with pytest.raises(rollick.InputError, match="predict"):
        policy.act([0, 0], masks[0])
    with pytest.raises(rollick.InputError, match="state must be"):
        policy.predict([0, 0], state, action_masks=masks[0])


def test_an_images_shape_is_taken_from_the_space():
    policy = rollick.train("ppo", Brightest, 4000, layers=["conv(8, size=1)", "max"], **QUICK)
    assert rollick.evaluate(policy).mean_return == 1
    assert "shape = [6, 5, 3]" in (policy.run / "config.toml").read_text()


def test_a_python_env_follows_a_curriculum_and_is_demoted_when_it_fails():
    waits = []

    def make(wait=0):
        waits.append(wait)
        return Recall(wait)

    stages = [{"env.wait": 0}, {"env.wait": 3, "demote": 0.7}]
    policy = rollick.train("ppo", make, 4000, curriculum=stages, curriculum_window=100, **QUICK)
    rows = [json.loads(line) for line in (policy.run / "metrics.jsonl").read_text().splitlines()]
    assert "21" in "".join(str(int(row["curriculum/stage"])) for row in rows)  # With no memory, it can only guess.
    assert {0, 3} == set(waits)
    assert rollick.evaluate(policy).mean_length == 4
