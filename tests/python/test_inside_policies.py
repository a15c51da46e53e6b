"""A policy's values, probabilities and weights; its copies; and the runners that serve it."""

import copy
import pickle

import numpy as np
import pytest
from user_envs import Doors, Lamps, Parts, Quiz, Wage

import rollick
from rollick.deploy import OnnxRunner, Runner, export

BRIEF = {"quiet": True, "threads": 1, "eval_episodes": 0}


@pytest.mark.parametrize(
    "algorithm, steps, keywords",
    [
        ("ppo", 20_000, {"horizon": 32}),
        ("ppo", 20_000, {"horizon": 32, "center_rewards": False}),
        (
            "dqn",
            6_000,
            {"hidden": [16], "warmup": 100, "target_every": 20, "learning_rate": 2e-3, "normalize_rewards": True},
        ),
    ],
)
def test_the_value_is_the_discounted_return_in_the_envs_units(algorithm, steps, keywords):
    policy = rollick.train(algorithm, Wage, steps, gamma=0.8, **BRIEF, **keywords)
    assert policy.value(0) == pytest.approx(50 / (1 - 0.8 * 0.75), rel=0.15)
    assert rollick.load(policy.run).value([0, 0]) == pytest.approx([policy.value(0)] * 2)


def test_the_value_in_episodes_of_one_length_depends_on_the_step():
    policy = rollick.train("ppo", Quiz, 5_000, env_kwargs={"length": 4, "prize": 0, "offset": 10}, gamma=0.5, **BRIEF)
    assert policy.value([1, 1], step=[0, 3]) == pytest.approx([18.75, 10], rel=0.05)
    with pytest.raises(rollick.InputError, match="pass step="):
        policy.value(1)


def test_probabilities_are_those_that_the_policy_and_the_runner_sample_from():
    policy = rollick.train("ppo", Doors, 1, env_kwargs={"mask_source": "method"}, **BRIEF)
    mask = np.array([1, 0, 1, 1], bool)
    chances = policy.probabilities(0, mask)
    assert chances[1] == 0
    runner, twin = (Runner(policy, threads=1, stochastic=True, seed=3) for _ in range(2))
    served = [runner.act(0, mask) for _ in range(4000)]
    assert served[:50] == [twin.act(0, mask) for _ in range(50)]
    for drawn in served, policy.act(np.zeros(4000, int), np.tile(mask, (4000, 1)), stochastic=True, seed=1):
        assert np.bincount(drawn, minlength=4) / 4000 == pytest.approx(chances, abs=0.03)


@pytest.mark.parametrize("algorithm, keywords", [("ppo", {"initial_std": 0.3}), ("sac", {"hidden": [16]})])
def test_the_mean_and_deviation_are_in_the_envs_units(algorithm, keywords):
    policy = rollick.train(algorithm, "pendulum", 1, **BRIEF, **keywords)
    mean, std = policy.probabilities([1, 0, 0.5])
    runner = Runner(policy, threads=1, stochastic=True, seed=0)
    drawn = [runner.act([1, 0, 0.5]) for _ in range(4000)]
    assert np.mean(drawn) == pytest.approx(mean[0], abs=0.07 * std[0])
    assert np.std(drawn) == pytest.approx(std[0], rel=0.05)
    assert policy.probabilities(np.zeros((5, 3))).mean.shape == (5, 1)


def test_probabilities_have_the_structure_of_the_action():
    policy = rollick.train("ppo", Parts, 1, **BRIEF)
    observation = Parts().reset(seed=0)[0]
    parts, action = policy.probabilities(observation), policy.act(observation)
    assert 5 + parts["tool"].argmax() == action["tool"]
    assert parts["force"].mean == pytest.approx(action["force"])


def test_weights_are_read_and_set_and_a_run_starts_from_them():
    policy = rollick.train("ppo", "cartpole", 1, hidden=[], normalize_observations=False, **BRIEF)
    run, twin, weights = policy.run, copy.deepcopy(policy), policy.get_weights()
    policy.set_weights({"policy.weight": [[0, 0], [0, 0], [0, 9], [0, 9]], "policy.bias": [0, 0]})
    assert policy.probabilities([0, 0, 0.1, 0.1])[1] == pytest.approx(1 / (1 + np.exp(-1.8)))
    assert rollick.evaluate(policy, episodes=5).mean_return > 400
    for untouched in twin, rollick.load(run):
        assert np.array_equal(untouched.get_weights()["policy.weight"], weights["policy.weight"])
    trained = rollick.train("ppo", "cartpole", 1, init=policy, **BRIEF)
    assert trained.get_weights()["policy.weight"][2, 1] == pytest.approx(9, abs=0.5)
    assert rollick.resume(trained, steps=trained.steps + 1, quiet=True).steps > trained.steps
    for bad, problem in [
        ({"policy.bas": 0}, "policy.bias"),
        ({"policy.bias": [1]}, "shape"),
        ({"policy.bias": [0, np.nan]}, "finite"),
    ]:
        with pytest.raises(rollick.InputError, match=problem):
            policy.set_weights(bad)


@pytest.mark.parametrize("env", ["pendulum", Parts, lambda: Parts()])
def test_a_policy_is_pickled_and_copied(env):
    policy = rollick.train("ppo", env, 1, **BRIEF)
    observation = [1, 0, 0] if env == "pendulum" else Parts().reset(seed=0)[0]
    for twin in copy.copy(policy), copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)):
        np.testing.assert_equal(twin.act(observation), policy.act(observation))
        assert (twin.run, twin.steps) == (policy.run, policy.steps)


@pytest.mark.parametrize("make", [Parts, lambda: Lamps(with_vector=True), lambda: Doors("observation")])
def test_the_runners_take_the_observations_that_the_policy_takes(make):
    policy = rollick.train("ppo", make, 1, envs=4, horizon=32, **BRIEF)
    export(policy, "policy.onnx")
    env, runners = make(), (Runner(policy), OnnxRunner("policy.onnx"))
    for seed in range(10):
        observation = env.reset(seed=seed)[0]
        wanted = policy.act(observation)
        for action in (runner.act(observation) for runner in runners):
            assert env.action_space.contains(action)
            pairs = [(action[key], wanted[key]) for key in wanted] if isinstance(wanted, dict) else [(action, wanted)]
            assert all(np.allclose(*pair, atol=1e-4) for pair in pairs)


@pytest.mark.parametrize(
    "activation", ["leaky_relu", "elu", "sigmoid", "silu", "gelu", "gelu_tanh", "softplus", "mish"]
)
def test_each_activation_learns_and_exports(activation):
    policy = rollick.train("ppo", "cartpole", 15_000, activation=activation, **BRIEF)
    assert rollick.evaluate(policy, episodes=5).mean_return > 40
    policy = rollick.train("ppo", "pendulum", 1, activation=activation, **BRIEF)
    export(policy, "policy.onnx")
    observation = np.float32([0.3, -0.9, 2])
    assert OnnxRunner("policy.onnx").act(observation) == pytest.approx(policy.act(observation), abs=1e-5)
