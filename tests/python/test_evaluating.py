"""Scenarios, baselines and comparisons; held-out envs, callbacks and branches."""

import tomllib

import gymnasium
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy import stats
from user_envs import Doors, Orders

import rollick

BRIEF = {"quiet": True, "threads": 1}


def always(action):
    return lambda observation: action


@pytest.mark.parametrize("workers", [0, 2])
def test_each_episode_has_its_scenario_and_its_own_results(workers):
    seeds, lengths = list(range(100, 140)), [1 + index % 7 for index in range(40)]
    options = [{"length": length} for length in lengths]
    result = rollick.evaluate(always(1), Orders, seeds=seeds, reset_options=options, options={"env.workers": workers})
    assert result.returns.tolist() == result.lengths.tolist() == lengths
    assert result.infos == [{"seed": seed, "left": 0} for seed in seeds]
    assert result.mean_return == pytest.approx(np.mean(lengths))


def test_seeds_give_the_episodes_that_a_loop_of_ones_own_gives():
    policy = rollick.train("ppo", "CartPole-v1", 1, **BRIEF)
    env, returns = gymnasium.make("CartPole-v1"), []
    for seed in 5, 0, 77:
        observation, total, ended = env.reset(seed=seed)[0], 0, False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, ended = total + reward, terminated or truncated
        returns.append(total)
    assert rollick.evaluate(policy, seeds=[5, 0, 77]).returns.tolist() == returns


def test_a_function_plays_a_native_env_and_gets_the_mask():
    result = rollick.evaluate(lambda x: int(x[2] + x[3] > 0), "cartpole", seeds=[3, 4, 3])
    assert result.mean_return > 100
    assert result.returns[0] == result.returns[2]
    doors = {"env": Doors, "env_kwargs": {"mask_source": "method"}, "episodes": 300}
    assert rollick.evaluate(lambda _, mask: np.flatnonzero(mask)[-1], **doors).mean_return == pytest.approx(
        7 / 3, abs=0.15
    )
    with pytest.raises(rollick.InputError, match="mask forbids"):
        rollick.evaluate(always(3), **doors)


def test_a_comparison_pairs_the_episodes():
    result = rollick.compare(always(1), always(0), Orders, episodes=20)
    assert np.array_equal(result.first.lengths, result.second.lengths)
    wanted = stats.ttest_rel(result.first.returns, result.second.returns).confidence_interval()
    assert result.interval == pytest.approx(tuple(wanted), rel=1e-3)
    policy = rollick.train("ppo", "pendulum", 1, **BRIEF)
    assert rollick.compare(policy, policy.act, episodes=4).interval == pytest.approx((0, 0), abs=0.1)


@pytest.mark.parametrize(
    "keywords, problem",
    [
        ({"env": Orders, "seeds": [1, 2], "episodes": 3}, "different numbers"),
        ({"env": Orders, "seeds": []}, "an entry for each"),
        ({"env": Orders, "seeds": [-1]}, "seeds"),
        ({"env": "cartpole", "reset_options": {"a": 1}}, "Python env"),
        ({}, "needs an env"),
    ],
)
def test_scenarios_that_make_no_sense_are_refused(keywords, problem):
    with pytest.raises(rollick.InputError, match=problem):
        rollick.evaluate(always(0), **keywords)


@pytest.mark.parametrize("held_out", [{"eval_env": lambda: Orders(0)}, {"eval_env_kwargs": {"wanted": 0}}])
def test_the_best_policy_is_picked_on_the_held_out_env(held_out):
    start = rollick.train("ppo", Orders, 2_000, env_kwargs={"wanted": 0}, horizon=16, **BRIEF)
    policy = rollick.train(
        "ppo", Orders, 12_000, init=start, env_kwargs={"wanted": 1}, horizon=16, eval_every=1, **held_out, **BRIEF
    )
    assert (rollick.load(policy.run / "best.safetensors").act(0), policy.act(0)) == (0, 1)
    policy = rollick.resume(policy, steps=policy.steps + 1, quiet=True)
    assert rollick.read_metrics(policy)["eval/mean_reward"][-1] == 0
    with pytest.raises(rollick.InputError, match=r"eval\.env"):
        rollick.train("ppo", Orders, 1, eval_env="cartpole", **BRIEF)


def test_a_callback_reaches_the_present_policy_and_adds_metrics():
    seen = []

    def watch(iteration):
        seen.append(iteration)
        iteration.log("mine/return", rollick.evaluate(iteration.policy, episodes=2).mean_return)
        with pytest.raises(rollick.InputError, match="new name"):
            iteration.log("step", 1)

    policy = rollick.train("ppo", Orders, 768, horizon=16, callback=watch, **BRIEF)
    assert [each.policy.steps for each in seen] == [256, 512, 768]
    np.testing.assert_equal(seen[-1].policy.get_weights(), policy.get_weights())
    assert rollick.read_metrics(policy)["mine/return"].tolist() == [each["mine/return"] for each in seen]
    with pytest.raises(rollick.Error):
        seen[0].log("late", 1)


RUNS = {
    "ppo": (
        "pendulum",
        {"envs": 8, "horizon": 32, "normalize_observations": True, "learning_rate": 1e-3},
        {"n_steps": 16, "gamma": 0.8, "epochs": 1, "batch_size": 32},
    ),
    "sac": (
        "pendulum",
        {"hidden": [16], "warmup": 64, "learning_rate": 1e-3},
        {"tau": 0.1, "batch_size": 32, "updates_per_step": 0.5},
    ),
    "dqn": ("cartpole", {"hidden": [16], "warmup": 64, "learning_rate": 1e-3}, {"target_every": 3, "batch_size": 8}),
    "alphazero": (
        "tic-tac-toe",
        {"games": 8, "minibatch": 16, "simulations": 4, "learning_rate": 1e-3},
        {"simulations": 9, "minibatch": 32},
    ),
}


@pytest.mark.parametrize("algorithm", RUNS)
def test_a_branch_keeps_all_state_and_leaves_its_origin_alone(algorithm):
    env, keywords, changes = RUNS[algorithm]
    trunk = rollick.train(algorithm, env, 512, schedule_steps=1e6, eval_episodes=0, **keywords, **BRIEF)
    files, more = {path: path.read_bytes() for path in trunk.run.rglob("*") if path.is_file()}, 2 * trunk.steps
    same = rollick.resume(trunk, out="same", steps=more, quiet=True)
    slower = rollick.resume(trunk, out="slower", steps=more, learning_rate=1e-5, quiet=True)
    assert rollick.resume(trunk, out="other", steps=more, quiet=True, **changes).steps >= more
    assert files == {path: path.read_bytes() for path in trunk.run.rglob("*") if path.is_file()}
    assert tomllib.loads((slower.run / "config.toml").read_text())[algorithm]["learning_rate"] == 1e-5
    assert rollick.read_metrics(slower)["step"][0] == rollick.read_metrics(trunk)["step"][0]
    with pytest.raises(rollick.InputError, match="--out NEW"):
        rollick.resume(trunk, steps=more, learning_rate=1e-5)
    with pytest.raises(rollick.InputError, match=r"cannot change network\.hidden"):
        rollick.resume(trunk, out="wider", steps=more, hidden=[7])
    resumed = rollick.resume(trunk, steps=more, quiet=True)
    np.testing.assert_equal(load_file(same.run / "policy.safetensors"), load_file(resumed.run / "policy.safetensors"))
    before, fast, slow = (each.get_weights()["policy.weight"] for each in (trunk, same, slower))
    assert 0 < np.abs(slow - before).max() < np.abs(fast - before).max() / 5
    assert rollick.resume(slower, steps=slower.steps + 1, quiet=True).steps > slower.steps
