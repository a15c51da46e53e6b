import json
import shutil

import gymnasium
import numpy as np
import pytest
from safetensors.numpy import load_file

LAKE = [
    [-5.2649, -4.7387, -4.1541, -3.5046, -2.7829],
    [-5, -4.1541, -3.5046, -5, -1.981],
    [-4.1541, -3.5046, -2.7829, -1.981, -1.09],
    [-4.7387, -5, -1.981, -1.09, -0.1],
    [-5.2649, -5.5, -5, -0.1, 1],
]


def test_the_lake_is_solved_and_shown(rollick):
    shown = rollick.run("train q-learning lake --out a").stdout
    assert shown.splitlines()[1].split()[0] == "-5.2649"
    assert shown.splitlines()[1].split()[5] == "→"
    result = rollick.json("resume a")
    assert result["values"][0][0] == pytest.approx(LAKE[0][0], abs=0.01)
    assert result["policy_start_value"] == pytest.approx(result["optimal_start_value"])
    played = rollick.json("eval a")
    assert (played["mean_return"], played["mean_length"]) == (-7, 9)
    assert "no stochastic actions" in rollick.refuses("eval a --stochastic")


@pytest.mark.parametrize("mode", ["q.agents=1", "q.agents=512", "q.envs=512"])
def test_with_random_starts_every_cell_agrees(rollick, mode):
    result = rollick.json(f"train q-learning lake env.random_starts=true {mode}")
    np.testing.assert_allclose(result["values"], LAKE, atol=1e-3)
    assert result["max_value_error"] < 1e-3


def test_agents_report_each_settings_mean_and_spread(rollick):
    result = rollick.json("train q-learning lake q.agents=16 q.epsilons=[0.05,0.5] q.learning_rates=[0,0.5] --out a")
    by_setting = {(each["epsilon"][0], each["learning_rate"][0]): each for each in result["settings"]}
    assert by_setting[0.05, 0]["start_value"] == {"mean": 0, "std": 0}
    assert by_setting[0.5, 0.5]["start_value"]["mean"] == pytest.approx(LAKE[0][0], abs=1e-3)
    assert by_setting[0.05, 0.5]["return"]["mean"] > by_setting[0.5, 0.5]["return"]["mean"] + 1
    assert by_setting[0.5, 0.5]["return"]["std"] > 0
    assert result["mean_return"] == pytest.approx(np.mean([each["return"]["mean"] for each in by_setting.values()]))
    assert result["saved_agent"] in range(16, 32)


def test_frozen_lake_8x8_is_within_five_percent_by_gymnasiums_own_model(rollick):
    chances, rewards = np.zeros((64, 4, 64)), np.zeros((64, 4))
    for cell, by_action in gymnasium.make("FrozenLake8x8-v1").unwrapped.P.items():
        for action, outcomes in by_action.items():
            for chance, following, reward, ended in outcomes:
                chances[cell, action, following] += chance * (not ended)
                rewards[cell, action] += chance * reward
    optimum = np.zeros(64)
    for _ in range(3000):
        optimum = (rewards + 0.99 * chances @ optimum).max(axis=1)
    for seed in (1, 2, 3):
        result = rollick.json(f"train q-learning frozen-lake env.map=8x8 --seed {seed}")
        chosen = (
            np.arange(64),
            load_file(rollick.folder / result["run"] / "policy.safetensors")["q.weight"].argmax(axis=1),
        )
        value = np.linalg.solve(np.eye(64) - 0.99 * chances[chosen], rewards[chosen])[0]
        assert value >= 0.95 * optimum[0]
        assert (result["policy_start_value"], result["optimal_start_value"]) == pytest.approx((value, optimum[0]))


def test_the_grid_preset_gives_each_agent_its_steps_and_copes_with_slip(rollick):
    result = rollick.json("train q-learning grid env.slip=0.1 q.agents=2")
    assert result["steps"] == 20_000_000
    assert result["policy_start_value"] >= 0.9 * result["optimal_start_value"]


def test_a_policy_keeps_its_map_and_resume_notices_a_changed_one(rollick):
    (rollick.folder / "in").mkdir()
    (rollick.folder / "in/c.toml").write_text('env.map = "my mäp.txt"')
    path = rollick.folder / "in/my mäp.txt"
    path.write_text("S.#\nH.G\n")
    result = rollick.json("train q-learning grid --config in/c.toml --steps 10k --out a")
    assert result["values"][0][2] is None
    path.write_bytes(b"s . #\r\nh . g")
    assert rollick.json("resume a --steps 20k")["steps"] == 20_000
    path.write_text("S..\nH.G\n")
    assert "grid has changed" in rollick.refuses("resume a --steps 30k")
    path.write_text("S.#\nH?G\n")
    assert "my mäp.txt:2:2: '?' is not a cell" in rollick.refuses("train q-learning grid --config in/c.toml")
    path.unlink()
    assert rollick.json("eval a")["mean_return"] == pytest.approx(0.97)


def test_an_unreachable_goal_gets_a_notice_and_the_run_ends(rollick):
    (rollick.folder / "m").write_text("S#G")
    done = rollick.run("train q-learning grid env.map=m q.gamma=1 --steps 1k")
    assert "no goal can be reached" in done.stderr
    assert "no optimum" in done.stdout


def test_init_goes_on_from_a_table_of_the_same_size(rollick):
    trained = rollick.json("train q-learning lake --out a")
    assert rollick.json("train q-learning lake --init a q.learning_rate=0 --steps 1")["values"] == trained["values"]
    assert "(cell of 25), but frozen-lake gives (cell of 16)" in rollick.refuses(
        "train q-learning frozen-lake --init a"
    )
    assert "ppo cannot start from it" in rollick.refuses("train ppo lake --init a")


def test_a_million_cells_take_under_100_mb(rollick):
    (rollick.folder / "m").write_text("S" + "\n".join(["F" * 1000] * 1000)[1:-1] + "G")
    result = rollick.json("train q-learning grid env.map=m env.random_starts=true eval.every=10M --steps 30M --out a")
    assert np.shape(result["values"]) == (1000, 1000)
    assert json.loads((rollick.folder / "a/profile.json").read_text())["peak_memory_bytes"] < 100e6
    rollick.run("report a")
    assert (rollick.folder / "a/report.html").stat().st_size < 500e3


def test_a_version_1_table_and_checkpoint_still_load(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/q-run-v1", rollick.folder / "old")
    assert rollick.json("eval old")["mean_return"] == -7
    rollick.run("resume old --steps 8k")
    rollick.run("train q-learning lake --config old/config.toml --out new")
    tables = [load_file(rollick.folder / run / "policy.safetensors") for run in ("old", "new")]
    np.testing.assert_equal(*tables)
