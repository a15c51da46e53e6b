"""Stored files: each version still opens, and another library reads the same policy from them."""

import json
import shutil
import tomllib

import gymnasium
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file


@pytest.fixture
def stored(rollick, repository):
    """A trained CartPole run whose config, policies and checkpoint are all version 1."""
    return shutil.copytree(repository / "tests/fixtures/run-v1", rollick.folder / "stored")


def test_version_1_policies_still_play(rollick, stored):
    for name in ("policy", "best"):
        assert rollick.json(f"eval stored/{name}.safetensors")["mean_return"] > 475


def test_a_version_1_checkpoint_restores_the_whole_run(rollick, stored):
    policy, rows = load_file(stored / "policy.safetensors"), rollick.metrics("stored")
    (stored / "policy.safetensors").unlink()
    assert rollick.json("resume stored")["mean_return"] == rows[-1]["rollout/ep_rew_mean"]
    np.testing.assert_equal(load_file(stored / "policy.safetensors"), policy)
    assert (
        rollick.json(f"resume stored --steps {rows[-1]['step'] + 1}")["mean_return"]
        >= rows[-1]["rollout/ep_rew_mean"] - 25
    )
    *old, new = rollick.metrics("stored")
    assert old == rows
    assert new["time/iterations"] == rows[-1]["time/iterations"] + 1


def test_a_version_1_config_keeps_every_value(rollick, stored):
    rollick.run("train ppo cartpole --config stored/config.toml --out again")
    then, now = (tomllib.loads((rollick.folder / run / "config.toml").read_text()) for run in ("stored", "again"))
    for table in ("run", "eval", "env", "ppo", "network"):
        assert then[table].items() <= now[table].items()


def test_numpy_plays_gymnasiums_cartpole_from_the_documented_format(stored):
    arrays = load_file(stored / "policy.safetensors")
    with safe_open(stored / "policy.safetensors", "np") as file:
        network = json.loads(file.metadata()["policy"])["network"]
    count, mean, squares = arrays["normalizer.moments"].T
    activations = {"none": lambda x: x, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}

    def act(observation):
        clip = arrays["normalizer.clip"]
        values = [np.clip((observation - mean) / np.sqrt(squares / count + 1e-8), -clip, clip)]
        for layer in network["layers"][1:]:
            product = values[layer["inputs"][0]] @ arrays[layer["name"] + ".weight"] + arrays[layer["name"] + ".bias"]
            values.append(activations[layer["activation"]](product))
        return int(np.argmax(values[network["outputs"]["policy"]]))

    env = gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=1)
    for _ in range(500):
        observation, _, terminated, _, _ = env.step(act(observation))
        assert not terminated
