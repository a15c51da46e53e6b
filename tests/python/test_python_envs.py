import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from safetensors.numpy import load_file
from user_envs import Count, Doors, Echo, Relay

import rollick

QUICK = {"envs": 4, "horizon": 64, "minibatch": 64, "epochs": 4, "learning_rate": 0.01, "quiet": True}


def training_metrics(env, steps=1000, **keywords):
    rows = []
    rollick.train("ppo", env, steps, callback=rows.append, **QUICK | keywords)
    return rows


def vector(make, mode, kind=SyncVectorEnv):
    return lambda: kind([make] * 4, autoreset_mode=mode)


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_episodes_are_counted_exactly_in_every_autoreset_mode(mode, truncates):
    make = functools.partial(Count, 5, truncates)
    rows = training_metrics(vector(make, mode) if mode else make, horizon=60, eval_every=1)
    for row in rows:
        assert (row["rollout/ep_rew_mean"], row["rollout/ep_len_mean"], row["eval/mean_reward"]) == (15, 5, 15)
        assert (row["info/count"], row["info/deep/er"], row["rollout/success_rate"]) == (3, 2, 1)
        assert "info/word" not in row
    # In NEXT_STEP mode one call in six only resets, and does not count as a step.
    assert rows[0]["step"] == (200 if mode == AutoresetMode.NEXT_STEP else 240)


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_a_truncated_episode_bootstraps_from_its_final_observation(mode):
    class TwoStates(Count):
        """State 0 is truncated in state 1, which pays 1 and ends. Only bootstrapping makes state 0 worth gamma."""

        observation_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state = int(self.noise < 0.5)
            return self.state, {}

        def step(self, action):
            return 1, self.state, self.state == 1, self.state == 0, {}

    policy = rollick.train(
        "q-learning", vector(TwoStates, mode) if mode else TwoStates, 8000, gamma=0.5, epsilon=1, quiet=True
    )
    (table,) = load_file(policy.run / "policy.safetensors").values()
    np.testing.assert_allclose(table, [[0.5, 0.5], [1, 1]], atol=0.01)


def test_gymnasiums_other_vector_envs_learn():
    assert training_metrics(vector(Count, AutoresetMode.SAME_STEP, AsyncVectorEnv))[-1]["rollout/ep_rew_mean"] == 15
    policy = rollick.train("ppo", lambda: gymnasium.make_vec("CartPole-v1", 16), 50_000, quiet=True)
    assert rollick.evaluate(policy, episodes=5).mean_return > 150


SPACES = {
    "starts": lambda: Echo(spaces.Discrete(3, start=-1), spaces.Discrete(3, start=10), lambda obs: 11 + obs),
    "multi-discrete": lambda: Echo(
        spaces.MultiDiscrete([2, 3], start=[5, -9]), spaces.MultiDiscrete([2, 3], start=[6, -8]), lambda obs: obs + 1
    ),
    "multi-binary": lambda: Echo(spaces.MultiBinary((2, 1)), spaces.MultiBinary((2, 1)), lambda obs: 1 - obs),
    "whole-box": lambda: Echo(
        spaces.Box(0, 1, (1, 1), np.uint8), spaces.Box(4, 5, (1, 1), np.int32), lambda obs: 4 + 0 * obs
    ),
    "nested": lambda: Echo(
        spaces.Dict(z=spaces.Tuple([spaces.Box(0, 1, ()), spaces.Discrete(2)]), a=spaces.Box(0, 1, (2, 2), np.float64)),
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=3)]),
        lambda obs: (obs["z"][1], 4),
    ),
}


@pytest.mark.parametrize("name", SPACES)
def test_each_space_is_learnt_and_kept_in_the_policy_file(name):
    rollick.train("ppo", SPACES[name], 3000, **QUICK | {"learning_rate": 3e-3}).save("saved.safetensors")
    policy, env = rollick.load("saved.safetensors"), SPACES[name]()
    for seed in range(20):
        action = policy.act(env.reset(seed=seed)[0])
        assert env.step(action)[1] == 1
    envs = SyncVectorEnv([SPACES[name]] * 5)
    assert envs.step(policy.act(envs.reset(seed=0)[0]))[1].tolist() == [1] * 5


def test_a_box_of_doubles_gets_actions_within_its_bounds():
    make = functools.partial(Echo, spaces.Discrete(1), spaces.Box(-0.1, 0.1, (2,), np.float64), lambda _: None)
    actions = rollick.train("ppo", make, 1, **QUICK).act([0] * 100, stochastic=True, seed=0)
    assert -0.1 <= actions.min() < -0.0999 < 0.0999 < float(actions.max()) <= 0.1


def test_a_dict_is_read_by_key_and_another_one_is_refused():
    def keyed(*keys, start=0):
        space = spaces.Dict([(key, spaces.Discrete(2, start=start)) for key in keys])
        return lambda: Echo(space, spaces.Discrete(2), lambda obs: obs["b"])

    policy = rollick.train("ppo", keyed("b", "a"), 2000, **QUICK)
    assert rollick.evaluate(policy, keyed("a", "b")).mean_return == 1
    assert [policy.act({"a": 0, "b": 1}), policy.act({"b": 0, "a": 1})] == [1, 0]
    for other in (keyed("b", "c"), keyed("a", "b", start=1)):
        with pytest.raises(rollick.InputError, match="but python:factory"):
            rollick.evaluate(policy, other)
    with pytest.raises(rollick.InputError, match=r"no \['b'\]"):
        policy.act({"a": 0})


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Dict(name=spaces.Text(4)), spaces.Discrete(2), "observation_space is all text"),
        (spaces.Discrete(2), spaces.Sequence(spaces.Discrete(2)), "action_space is Sequence"),
        (spaces.Discrete(2), spaces.Tuple([spaces.Discrete(2), spaces.Text(4)]), r"action_space\[1\] is Text"),
    ],
)
def test_an_unsupported_space_is_named(observations, actions, message):
    with pytest.raises(rollick.InputError, match=message):
        rollick.train("ppo", lambda: Echo(observations, actions, None))


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize("mask_source", ["info", "method", "observation"])
def test_masks_are_obeyed(mask_source, mode):
    make = functools.partial(Doors, mask_source)
    policy = rollick.train("ppo", vector(make, mode) if mode else make, 2000, gamma=0, **QUICK)
    assert rollick.evaluate(policy, episodes=201).mean_return == pytest.approx(7 / 3, abs=0.2)
    if mask_source == "observation":
        assert policy.act({"observation": 0, "action_mask": [1, 0, 0, 0]}) == 0
        return
    assert policy.act(0, [1, 0, 0, 0]) == 0
    with pytest.raises(rollick.InputError, match="trained with action masks"):
        policy.act(0)


def test_agents_that_leave_at_different_times_share_a_policy():
    rows = []
    policy = rollick.train("ppo", Relay, 4000, callback=rows.append, **QUICK | {"horizon": 60})
    assert rows[0]["step"] == 4 * 10 * (2 + 4 + 6)
    evaluation = rollick.evaluate(policy, episodes=20)
    assert (evaluation.min_return, evaluation.mean_length) == (4, 4)


def test_q_learning_solves_taxi():
    policy = rollick.train("q-learning", "Taxi-v4", 150_000, quiet=True)
    assert rollick.evaluate(policy).mean_return > 6  # The best play averages 7.9.


def test_every_env_of_every_run_has_its_own_seed():
    def seeds_of(seed):
        seeds = []

        class SeedRecorder(Count):
            def reset(self, *, seed=None, options=None):
                seeds.extend([seed] if seed else [])
                return super().reset(seed=seed)

        policy = rollick.train("ppo", SeedRecorder, 1, seed=seed, **QUICK)
        rollick.evaluate(rollick.resume(policy, steps=300, quiet=True), episodes=3, seed=seed)
        return seeds

    first, second = seeds_of(1), seeds_of(2)
    assert seeds_of(1) == first
    assert not set(first) & set(second)
    assert len(set(first)) == 4 + 8 + 4 + 3  # Training, its evaluations, training after the resume, the evaluation.


@pytest.mark.parametrize("env", ["CartPole-v1", Relay])
def test_threads_and_workers_do_not_change_the_result(env):
    def weights(seed, threads, workers):
        policy = rollick.train("ppo", env, 600, seed=seed, threads=threads, options={"env.workers": workers}, **QUICK)
        return (policy.run / "best.safetensors").read_bytes()

    assert weights(1, 1, 0) == weights(1, 2, 3) != weights(2, 1, 0)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", r"an observation that has the shape \(3,\), not \(2,\)"),
        ("nan", r"an observation whose observation\[1\] is nan"),
        ("reward", "a reward of inf"),
        ("old", "4 values from step"),
    ],
)
def test_a_faulty_env_is_named(fault, message, workers):
    with pytest.raises(rollick.Error, match=f"^env 0 of gym:user_envs:Count gave {message}"):
        rollick.train("ppo", Count, env_kwargs={"fault": fault}, options={"env.workers": workers}, **QUICK)


def test_muzero_refuses_a_vector_env_that_skips_a_step(tmp_path):
    envs = gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="sync")
    with pytest.raises(rollick.InputError, match="an action at every step"):
        rollick.train("muzero", envs, steps=2000, out=tmp_path / "run", quiet=True)
