import itertools
import json
import os
import signal
import threading
import traceback

import gymnasium
import numpy as np
import pytest
from user_envs import Count

import rollick

SHORT = {"envs": 2, "horizon": 20, "minibatch": 20, "epochs": 1, "quiet": True}


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    return rollick.train("ppo", "cartpole", out=tmp_path_factory.mktemp("api") / "run", quiet=True)


def test_a_saved_policy_plays_gymnasiums_env(cartpole):
    cartpole.save("deep/saved.safetensors")
    policy, env = rollick.load("deep/saved.safetensors"), gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=1)
    for _ in range(400):
        observation, _, terminated, _, _ = env.step(policy.act(observation))
        assert not terminated
    assert rollick.evaluate(policy, "CartPole-v1", episodes=3).mean_return > 475
    assert (policy.steps, policy.run) == (cartpole.steps, None)


def test_evaluation_equals_the_commands(cartpole, command):
    from_python = rollick.evaluate(cartpole, episodes=7, seed=3, stochastic=True, options={"env.max_steps": 5000})
    from_command = command.json("eval --episodes 7 --seed 3 --stochastic", cartpole.run, "env.max_steps=5000")
    assert (from_python.mean_return, from_python.std_return) == (
        from_command["mean_return"],
        from_command["std_return"],
    )


def test_a_batch_gets_the_actions_of_its_rows(cartpole):
    observations = np.random.default_rng(0).normal(0, 0.1, (150, 4))
    actions = cartpole.act(observations)
    assert actions.tolist() == [cartpole.act(list(row)) for row in observations]
    assert set(actions) == {0, 1}
    assert cartpole.act(observations[:0]).shape == (0,)
    assert np.array_equal(cartpole.predict(observations, deterministic=True)[0], actions)
    sampled = [cartpole.act(observations / 100, stochastic=True, seed=seed).tolist() for seed in (1, 1, 2)]
    assert sampled[0] == sampled[1] != sampled[2]


@pytest.mark.parametrize(
    ("observation", "mask", "message"),
    [
        ([0, 0, 0], None, r"shape \(3,\), not \(4,\)"),
        ([0, 0, np.nan, 0], None, "angle is nan"),
        ((np.zeros(4), {}), None, "ragged"),
        ("left", None, "not numbers"),
        ([0, 0, 0, 0], [0, 0], "no legal action"),
        ([0, 0, 0, 0], [1, 1, 1], "action mask"),
    ],
)
def test_a_bad_observation_is_refused(cartpole, observation, mask, message):
    with pytest.raises(rollick.InputError, match=message):
        cartpole.act(observation, mask)


def test_keywords_are_options():
    policy = rollick.train("PPO", "pendulum", total_timesteps=1e3, n_steps=64, hidden=(8,), eval_episodes=0, quiet=True)
    config = (policy.run / "config.toml").read_text()
    assert all(line in config for line in ("horizon = 64", "hidden = [8]", "steps = 1000", "episodes = 0"))


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        ("cartpole", {"gama": 1}, "did you mean 'gamma'"),
        ("cartpole", {"gamma": 2}, "^ppo.gamma takes"),
        ("cartpole", {"learning_rate": abs}, "only numbers, text"),
        ("cartpole", {"callback": 3}, "callback takes"),
        ("CartPol-v1", {}, "Did you mean: `CartPole`"),
        ("gym:nowhere:Count-v0", {}, "no module 'nowhere'"),
        (3, {}, "expected an env's name"),
        (dict, {}, "not a Gymnasium env"),
        (Count, {"env_kwargs": {"lenght": 3}}, "did you mean 'env.length'"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(env, keywords, message):
    with pytest.raises(rollick.InputError, match=message):
        rollick.train("ppo", env, **keywords)
    assert not os.path.exists("runs")


def test_a_callback_sees_the_metrics_and_stops_the_run():
    rows = []
    policy = rollick.train("ppo", "cartpole", callback=lambda row: rows.append(row) or len(rows) < 3, **SHORT)
    assert policy.steps == 120
    assert rows == [json.loads(line) for line in (policy.run / "metrics.jsonl").read_text().splitlines()]


def test_an_exception_in_a_callback_arrives_and_loses_nothing():
    def fail(row):
        return 1 / (row["step"] - 80) != 0

    with pytest.raises(ZeroDivisionError) as caught:
        rollick.train("ppo", "cartpole", out="run", callback=fail, **SHORT)
    assert caught.traceback[-1].name == "fail"
    assert rollick.load("run").steps == 80


@pytest.mark.parametrize("workers", [0, 2])
def test_an_exception_in_an_env_arrives_with_its_traceback(workers):
    with pytest.raises(KeyError) as caught:
        rollick.train("ppo", lambda: Count(fault="raise"), options={"env.workers": workers}, **SHORT)
    printed = "".join(traceback.format_exception(caught.value))
    assert 'return {}["missing key"]' in printed
    assert "in env 0 of python:factory" in printed


def test_other_threads_run_meanwhile_and_ctrl_c_saves():
    def interrupt():
        while not os.path.exists("run/policy.safetensors"):
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rollick.train("ppo", "cartpole", seconds=100, out="run", quiet=True)
    steps = rollick.load("run").steps
    assert rollick.resume("run", steps=steps + 1, quiet=True).steps > steps > 0


def test_ctrl_c_ends_an_evaluation(cartpole):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        rollick.evaluate(cartpole, episodes=10_000_000)


def test_a_run_from_a_lambda_needs_the_lambda_again():
    policy = rollick.train("ppo", lambda: Count(4), 40, out="run", **SHORT)
    assert rollick.evaluate(policy, episodes=2).mean_return == 10
    with pytest.raises(rollick.InputError, match="pass it again"):
        rollick.evaluate("run")
    assert rollick.evaluate("run", lambda: Count(3), episodes=2).mean_return == 6
    assert rollick.resume("run", lambda: Count(4), steps=80, quiet=True).steps == 80


def test_a_run_from_an_importable_class_rebuilds_it(command):
    rollick.train("ppo", Count, 40, out="run", env_kwargs={"length": 3}, **SHORT)
    assert command.json("eval run --episodes 2")["mean_return"] == 6


def test_an_env_object_is_the_only_env():
    policy = rollick.train("ppo", gymnasium.make("CartPole-v1"), 20_000, quiet=True)
    assert rollick.evaluate(policy, episodes=5).mean_return > 60
    with pytest.raises(rollick.InputError, match="pass a function"):
        rollick.train("ppo", Count(), envs=4)


def test_a_policy_takes_valid_batches_after_one_row_overflowed():
    policy = rollick.train(
        "ppo",
        "cartpole",
        steps=1,
        quiet=True,
        options={"network.activation": "relu", "network.hidden": [4], "network.normalize_observations": False},
    )
    observations = np.random.default_rng(0).normal(0, 0.1, (19, 4)).astype(np.float32)
    expected = policy.act(observations[:3])
    observations[3:] = np.array(list(itertools.product([-1, 1], repeat=4))) * np.finfo(np.float32).max
    with pytest.raises(rollick.Error, match=r"not finite|diverged"):
        policy.act(observations)
    np.testing.assert_equal(policy.act(observations[:3]), expected)
