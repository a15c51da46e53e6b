import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import rollick
import rollick.gym
from rollick._renderer import GYMNASIUM_ENVS

IDS = [name for name in gymnasium.registry if name.startswith("rollick/")]


def test_every_native_env_is_registered(command):
    assert [f"rollick/{env['name']}-v0" for env in command.json("list")["envs"]] == IDS


@pytest.mark.filterwarnings("error", "ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize("name", IDS)
def test_each_passes_gymnasiums_checker(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("name", GYMNASIUM_ENVS)
def test_each_follows_gymnasiums_env_from_the_same_start(name):
    native = gymnasium.make(f"rollick/{name}-v0", render_mode="rgb_array")
    reference = gymnasium.make(GYMNASIUM_ENVS[name][0], render_mode="rgb_array")
    assert (native.observation_space, native.action_space) == (reference.observation_space, reference.action_space)
    assert native.spec.max_episode_steps == reference.spec.max_episode_steps
    for seed in range(5):
        reference.reset()
        reference.unwrapped.state = np.array(GYMNASIUM_ENVS[name][1](native.reset(seed=seed)[0].tolist()))
        assert np.array_equal(native.render(), reference.render())
        native.action_space.seed(seed)
        for _ in range(40):
            action = native.action_space.sample()
            got, expected = native.step(action), reference.step(action)
            np.testing.assert_allclose(got[0], expected[0], atol=1e-3)  # The start was rounded to a float.
            assert got[1:4] == pytest.approx(expected[1:4], abs=1e-3)
            if got[2]:
                break


class Reseeded(gymnasium.Wrapper):
    """One env of the vector class, as a single env."""

    def __init__(self, name):
        super().__init__(gymnasium.make(name))
        self.batch = gymnasium.make_vec(name, 1, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=15)

    def reset(self, *, seed=None, options=None):
        return self.batch.reset(seed=seed)[0][0], {}

    def step(self, action):
        return *(values[0] for values in self.batch.step([action])[:4]), {}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["rollick/cartpole-v0", "rollick/frozen-lake-v0", "rollick/pendulum-v0"])
def test_the_vector_env_resets_as_gymnasiums_does(name, mode):
    native = gymnasium.make_vec(name, 5, autoreset_mode=mode, max_episode_steps=15)
    reference = gymnasium.vector.SyncVectorEnv([lambda: Reseeded(name)] * 5, autoreset_mode=mode)
    assert isinstance(native, rollick.gym.VectorEnv)
    seeds = [3, 1, 4, 15, 9]
    np.testing.assert_array_equal(native.reset(seed=seeds)[0], reference.reset(seed=seeds)[0])
    native.action_space.seed(0)
    for _ in range(100):
        actions = native.action_space.sample()
        got, expected = native.step(actions), reference.step(actions)
        np.testing.assert_equal(got[:4], expected[:4])
        np.testing.assert_equal(list(got[4].get("final_obs", [])), list(expected[4].get("final_obs", [])))
        assert native.observation_space.contains(got[0])
        if mode == AutoresetMode.DISABLED and (ended := got[2] | got[3]).any():
            np.testing.assert_array_equal(
                *(envs.reset(options={"reset_mask": ended})[0] for envs in (native, reference))
            )


def test_neighbouring_seeds_share_no_env():
    envs = gymnasium.make_vec("rollick/cartpole-v0", 50)
    first, again, second = ({*map(tuple, envs.reset(seed=seed)[0])} for seed in (1, 1, 2))
    assert first == again
    assert len(first | second) == 100


def test_options_and_longer_time_limits_pass_through():
    assert gymnasium.make("rollick/frozen-lake-v0", map="8x8").observation_space.n == 64
    env = gymnasium.make("rollick/pendulum-v0", max_episode_steps=300)
    env.reset()
    assert [env.step([0.0])[3] for _ in range(300)] == [False] * 299 + [True]


def test_misuse_is_refused():
    envs = rollick.gym.VectorEnv("cartpole", 2, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=1)
    with pytest.raises(rollick.InputError, match="reset all"):
        envs.step([0, 0])
    envs.reset()
    for actions, message in [([0], "shape"), ([0, 2], "env 1 of cartpole got the action 2"), ([0.5, 0], "action 0.5")]:
        with pytest.raises(rollick.InputError, match=message):
            envs.step(actions)
    envs.step([0, 0])
    with pytest.raises(rollick.InputError, match="has ended"):
        envs.step([0, 0])
