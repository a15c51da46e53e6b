"""Stored runs of Python envs keep their meaning, whatever today's defaults are."""

import shutil
import tomllib
from pathlib import Path

import pytest
from user_envs import Dealer, Lamps

import rollick
import rollick.deploy


@pytest.fixture(autouse=True)
def stored(repository, tmp_path):
    for name in ("thermostat-run-v1", "dealer-run-v1", "workshop-run-v2", "guides-run-v2", "lamps-run-v1"):
        shutil.copytree(repository / "tests/fixtures" / name, tmp_path / name.split("-")[0])


def test_a_version_1_box_stays_in_the_envs_units(command):
    """The box is from 0 to 5, and 3 is best."""
    assert rollick.load("thermostat").act(0)[0] == pytest.approx(2.80444, abs=1e-5)
    assert rollick.deploy.Runner("thermostat").act(0)[0] == pytest.approx(2.80444, abs=1e-5)
    command.run("resume thermostat --steps 22528")
    assert command.metrics("thermostat")[-1]["rollout/ep_rew_mean"] == pytest.approx(-0.3593, rel=1e-2)


def test_a_version_1_config_keeps_its_defaults(command):
    command.run("train ppo gym:user_envs:Thermostat --config thermostat/config.toml --out again")
    then, now = (command.metrics(run)[-1] for run in ("thermostat", "again"))
    assert now["train/std"] == pytest.approx(then["train/std"], rel=1e-3)
    config = tomllib.loads(Path("again/config.toml").read_text())
    assert (config["network"]["scale_actions"], config["ppo"]["center_rewards"]) == (False, False)


def test_a_version_1_flat_mask_stays_in_sorted_order(command):
    for player in (rollick.load("dealer"), rollick.deploy.Runner("dealer")):
        assert player.act(0, Dealer().mask) == {"pile": 0, "card": 2}
    assert command.json("eval dealer")["mean_return"] == 0  # The env refuses every other action.
    assert command.json("resume dealer --steps 256")["steps"] == 256


def test_a_version_1_image_stays_floats_in_a_dense_network(command):
    env = Lamps([(16, 16)])
    for seed in range(8):
        observation = env.reset(seed=seed)[0]
        assert rollick.load("lamps").act(observation) == env.answer
    assert command.json("eval lamps/policy.safetensors --env gym:user_envs:Lamps")["mean_return"] == 1
    command.run("train ppo gym:user_envs:Lamps --init lamps env.shapes=[[16,16]] --steps 1")
    command.run("resume lamps --steps 3k")
    assert command.json("eval lamps")["mean_return"] == 1


def test_a_version_2_run_with_mixed_actions_acts_and_resumes(command):
    for job in range(3):
        action = rollick.load("workshop").act(job, [True] * 3)
        assert (action["tool"], action["force"][0]) == (job + 1, pytest.approx(100 * (job + 1), abs=20))
    command.run("resume workshop --steps 70k")
    assert command.json("eval workshop")["mean_return"] > 0.85


def test_a_version_2_run_with_roles_acts_and_resumes(command):
    assert command.json("eval guides")["role_returns"] == {"walker": 1, "guide": 1}
    command.run("resume guides --steps 65k")
    assert command.json("eval guides")["role_returns"] == {"walker": 1, "guide": 1}
