"""The built-in envs against Gymnasium itself: each transition is replayed there from the same state."""

import json
import os
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest

IDS = {
    "cartpole": "CartPole-v1",
    "pendulum": "Pendulum-v1",
    "acrobot": "Acrobot-v1",
    "mountain-car": "MountainCar-v0",
    "mountain-car-continuous": "MountainCarContinuous-v0",
}


@pytest.fixture(scope="module")
def traces():
    output = subprocess.check_output(Path(os.environ["ROLLICK_BUILD"]) / "tests" / "env_trace")
    return {trace["name"]: trace for trace in map(json.loads, output.splitlines())}


@pytest.mark.parametrize("name", IDS)
def test_each_step_matches(traces, name):
    env = gymnasium.make(IDS[name]).unwrapped
    transitions = traces[name]["transitions"]
    for transition in transitions:
        env.reset(seed=0)
        env.state = np.array(transition["state"][: len(env.state)])
        action = transition["action"]
        observation, reward, terminated, _, _ = env.step(np.float32(action) if isinstance(action, list) else action)
        np.testing.assert_allclose(transition["observation"], observation, rtol=2e-7, atol=1e-8)
        assert transition["reward"] == pytest.approx(reward, rel=2e-7)
        assert transition["terminated"] == terminated
    assert name == "pendulum" or any(transition["terminated"] for transition in transitions)


@pytest.mark.parametrize("name", IDS)
def test_spaces_and_time_limit_match(traces, name):
    env, trace = gymnasium.make(IDS[name]), traces[name]
    bounds = [[-np.inf if low is None else low, np.inf if high is None else high] for low, high in trace["bounds"]]
    np.testing.assert_array_equal(np.float32(bounds).T, [env.observation_space.low, env.observation_space.high])
    actions = env.action_space
    discrete = isinstance(actions, gymnasium.spaces.Discrete)
    assert trace["actions"] == (
        f"discrete({actions.n})" if discrete else f"box({actions.low[0]:g}..{actions.high[0]:g})"
    )
    assert trace["max_steps"] == env.spec.max_episode_steps


@pytest.mark.parametrize("name", IDS)
def test_starts_have_the_same_distribution(traces, name):
    env = gymnasium.make(IDS[name]).unwrapped
    theirs = []
    for seed in range(1000):
        env.reset(seed=seed)
        theirs.append(np.array(env.state))
    ours = np.array(traces[name]["starts"])[:, : len(env.state)]
    for quantile, tolerance in [(0, 0.01), (0.5, 0.07), (1, 0.01)]:
        gap = np.abs(np.quantile(ours, quantile, axis=0) - np.quantile(theirs, quantile, axis=0))
        assert np.all(gap <= tolerance * np.ptp(theirs, axis=0))


@pytest.mark.parametrize(("name", "gym_id"), [("4x4", "FrozenLake-v1"), ("8x8", "FrozenLake8x8-v1")])
def test_frozen_lake_has_the_same_chances(traces, name, gym_id):
    env, trace = gymnasium.make(gym_id), traces[name]
    theirs = {}
    for cell, by_action in env.unwrapped.P.items():
        for action, outcomes in by_action.items():
            for chance, *end in outcomes if env.unwrapped.desc.flat[cell] not in b"HG" else []:
                theirs[cell, action, *end] = theirs.get((cell, action, *end), 0) + chance
    ours = {(cell, action, *end): share for cell, action, end, share in trace["transitions"]}
    assert ours == pytest.approx(theirs, abs=0.03)
    assert (trace["starts"], trace["max_steps"]) == ([0], env.spec.max_episode_steps)
