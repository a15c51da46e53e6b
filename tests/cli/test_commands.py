"""What each command does when all goes well."""

import os
import pty
import re
import shlex
import subprocess
import tomllib

import numpy as np
import pytest
from safetensors.numpy import load_file

GOALS = {
    "ppo cartpole": 475,
    "ppo pendulum": -200,
    "ppo acrobot": -100,
    "ppo mountain-car": -120,
    "ppo mountain-car-continuous": 90,
    "ppo cartpole-hidden": 475,
    "ppo grid": 0.88,
    "ppo frozen-lake": 0.6,
    "ppo lake": -7,
    "q-learning grid": 0.88,
    "q-learning frozen-lake": 0.6,
    "q-learning lake": -7,
}


# These take too long for five seeds.
SLOW_GOALS = {"muzero cartpole": 475, "muzero frozen-lake": 0.5, "ppo targets": 4, "ppo maze": 0.4}
SLOW_GOALS |= {"sac pendulum": -200, "td3 pendulum": -200, "dqn cartpole": 475, "ppo catch": 0.85}


def config_of(rollick, run):
    return tomllib.loads((rollick.folder / run / "config.toml").read_text())


@pytest.mark.parametrize("pair", GOALS)
def test_preset_learns_on_four_of_five_seeds(rollick, pair):
    returns = []
    for seed in range(1, 6):
        run = rollick.json(f"train {pair} --seed {seed}")["run"]
        returns.append(rollick.json(f"eval {run} --episodes 100")["mean_return"])
    assert sum(value >= GOALS[pair] for value in returns) >= 4, returns


@pytest.mark.parametrize("pair", SLOW_GOALS)
def test_slow_preset_learns_on_one_of_two_seeds(rollick, pair):
    """Each instruction set rounds differently, so no one seed is sure. About one in five ends in a slump for MuZero."""
    runs = (rollick.json(f"train {pair} --seed {seed}")["run"] for seed in (1, 2))
    assert any(rollick.json(f"eval {run} --episodes 100")["mean_return"] >= SLOW_GOALS[pair] for run in runs)


def test_every_listed_env_has_a_preset_and_a_goal(rollick, repository):
    listed = {env["name"] for env in rollick.json("list")["envs"]}
    presets = {
        f"{path.parent.name} {path.stem}"
        for path in [*repository.glob("configs/*/*.toml"), *repository.glob("src/domains/*/configs/*/*.toml")]
        if path.parent.name not in ("bench", "named")
    }
    games = rollick.json("list")["games"]
    for_games = {f"{algorithm} {game}" for algorithm in ("ppo", "alphazero", "muzero") for game in games}
    assert set(GOALS) | for_games | set(SLOW_GOALS) | {"ppo proof", "ranker proof", "ppo rocket-league"} == {
        preset for preset in presets if not preset.endswith(" default")
    }
    assert set(GOALS | SLOW_GOALS) >= {f"ppo {env}" for env in listed}


def test_each_command_prints_a_next_one_that_works(rollick, small):
    done = rollick.run(f"{small} --steps 512 --out", "it's a rün")
    for expected in ("eval", "resume", "eval"):
        words = shlex.split(done.stdout.splitlines()[-1])
        assert words[:3] == ["Next:", "rollick", expected]
        done = rollick.run("", *words[2:])
    assert rollick.metrics("it's a rün")[-1]["step"] == 1024


def test_runs_get_fresh_folders(rollick, small):
    assert [rollick.json(f"{small} --steps 1")["run"] for _ in range(2)] == [
        "runs/ppo-pendulum-1",
        "runs/ppo-pendulum-2",
    ]


def test_json_result_agrees_with_the_metrics(rollick, small):
    result = rollick.json(f"{small} --steps 2k --out a")
    rows = rollick.metrics("a")
    assert [row["step"] for row in rows] == list(range(256, 2049, 256))
    assert (result["steps"], result["seconds"]) == (2048, rows[-1]["seconds"])
    assert result["steps_per_second"] == pytest.approx(2048 / result["seconds"])
    assert result["mean_return"] == rows[-1]["rollout/ep_rew_mean"]
    assert [row["step"] for row in rows if "eval/mean_reward" in row] == [1024, 2048]


def test_mean_return_is_null_until_an_episode_ends(rollick, small):
    assert rollick.json(f"{small} --steps 256")["mean_return"] is None


def test_same_result_on_one_two_and_three_threads_and_another_for_another_seed(rollick, small):
    for threads in (1, 2, 3):
        rollick.run(f"{small} --steps 8k --threads {threads} --out {threads}")
    rollick.run(f"{small} --steps 8k --seed 1 --out other")
    assert rollick.outcome("1") == rollick.outcome("2") == rollick.outcome("3") != rollick.outcome("other")


def test_default_threads_follow_the_affinity(rollick, small):
    core = min(os.sched_getaffinity(0))
    assert ", 1 thread " in rollick.run(f"{small} --steps 1", preexec_fn=lambda: os.sched_setaffinity(0, {core})).stderr


@pytest.mark.parametrize("pair", GOALS)
def test_resuming_a_preset_equals_one_run(rollick, pair):
    rollick.run(f"train {pair} --steps 30k --out whole")
    rollick.run(f"train {pair} --steps 10k --out parts")
    rollick.run("resume parts --steps 30k --threads 1")
    assert rollick.outcome("parts") == rollick.outcome("whole")


def test_resuming_a_finished_run_changes_nothing(rollick, small):
    rollick.run(f"{small} --steps 1500 --out a")
    before = rollick.files("a")
    for command in ("resume a", "resume a --steps 10"):
        assert "has met its stopping rule" in rollick.run(command).stderr
        assert rollick.files("a") == before


def test_the_stored_config_repeats_the_run(rollick, small):
    rollick.run(f"{small} --steps 2k --seed 9007199254740993 --out a")
    rollick.run("train ppo pendulum --config a/config.toml --out b")
    assert rollick.outcome("a") == rollick.outcome("b")
    assert config_of(rollick, "a") == config_of(rollick, "b")


def test_key_value_overrides_config_which_overrides_preset(rollick, repository):
    (rollick.folder / "c.toml").write_bytes(b"\xef\xbb\xbf[ppo]\r\n\r\ngamma = 0.5\r\nlambda = 0.25 # d\xc3\xa9cay")
    rollick.run("train ppo acrobot ppo.lambda=0.75 --config c.toml run.seed=3 --seed 4 --steps 1 --out a")
    config = config_of(rollick, "a")
    preset = tomllib.loads((repository / "configs/ppo/acrobot.toml").read_text())
    assert (config["ppo"]["gamma"], config["ppo"]["lambda"], config["run"]["seed"]) == (0.5, 0.75, 4)
    assert config["network"]["normalize_observations"] is preset["network"]["normalize_observations"] is True


def test_seconds_replaces_the_presets_steps(rollick):
    assert rollick.json("train ppo cartpole --seconds 0.05 --out a")["seconds"] >= 0.05
    assert "steps" not in config_of(rollick, "a")["run"]


def test_until_return_stops_at_the_first_full_window_that_reaches_it(rollick):
    rollick.run("train ppo cartpole --until-return 100 --out a")
    *earlier, last = [row["rollout/ep_rew_mean"] for row in rollick.metrics("a") if "rollout/ep_rew_mean" in row]
    assert max(earlier) < 100 <= last
    assert rollick.json("resume a --steps 60k")["steps"] >= 60_000


def test_until_return_takes_a_negative_number_and_says_when_it_is_missed(rollick, small):
    assert "before 100 episodes averaged -200" in rollick.run(f"{small} --steps 1k --until-return -200").stderr


def test_the_best_policy_outlives_a_collapse(rollick):
    result = rollick.json(
        "train ppo cartpole ppo.learning_rate=[1e-3,1e-3,1e-3,1] ppo.entropy_bonus=[0,0,0,100] "
        "eval.every=10k --steps 120k --out a"
    )
    assert result["best_return"] == max(row.get("eval/mean_reward", 0) for row in rollick.metrics("a"))
    assert rollick.json("eval a/best.safetensors")["mean_return"] > 400 > rollick.json("eval a")["mean_return"]


def test_init_takes_weights_network_and_normaliser_but_new_options(rollick, small):
    rollick.run(f"{small} --steps 1k --out a")
    rollick.run("train ppo pendulum --init a ppo.learning_rate=0 ppo.envs=1 ppo.horizon=64 --steps 64 --out b")
    first, second = (load_file(rollick.folder / run / "policy.safetensors") for run in "ab")
    assert second.pop("normalizer.moments")[0, 0] == first.pop("normalizer.moments")[0, 0] + 64
    np.testing.assert_equal(second, first)
    (rollick.folder / "a").rename(rollick.folder / "moved")
    rollick.run("train ppo pendulum --config b/config.toml --out again")
    assert rollick.outcome("again") == rollick.outcome("b")
    assert rollick.json("resume b --steps 128")["steps"] == 128


def test_a_better_policy_from_before_a_pause_is_not_lost(rollick):
    rollick.run(
        "train ppo cartpole ppo.learning_rate=[1e-3,1e-3,1e-3,1] ppo.entropy_bonus=[0,0,0,100] "
        "run.schedule_steps=120k eval.every=0 --steps 5120 --out a"
    )
    rollick.run("resume a --steps 76800")
    good = (rollick.folder / "a/best.safetensors").read_bytes()
    assert "is kept as a/best-before-76800.safetensors" in rollick.run("resume a --steps 120k").stderr
    assert [path.read_bytes() for path in rollick.folder.glob("a/best-*")] == [good]


def test_a_new_schedule_lasts_the_run_whatever_length_came_before(rollick, small):
    rollick.run(f"{small} --steps 1 --out a")
    rollick.run("train ppo pendulum --config a/config.toml ppo.learning_rate=[0.004,0] --steps 1024 --out b")
    assert [row["train/learning_rate"] for row in rollick.metrics("b")] == pytest.approx([0.004, 0.003, 0.002, 0.001])


def test_eval_uses_the_envs_stored_options_and_reports_its_mode(rollick, small):
    rollick.run(f"{small} env.max_steps=7 --steps 1 --out a")
    result = rollick.json("eval a --episodes 5")
    assert (result["episodes"], result["mean_length"], result["actions"]) == (5, 7, "deterministic")
    assert rollick.json("eval a/policy.safetensors --episodes 5 --threads 1 --device cpu") == result
    for flag in ("--seed 1", "--stochastic"):
        assert rollick.json(f"eval a --episodes 5 {flag}")["mean_return"] != result["mean_return"]


def test_progress_is_one_live_line_on_a_terminal_and_plain_lines_elsewhere(rollick, small):
    ours, theirs = pty.openpty()
    assert rollick.start(f"{small} --steps 1k", stderr=theirs).wait() == 0
    assert b"\r\x1b[K256 of 1k steps" in os.read(ours, 10_000)
    plain = subprocess.run(rollick.arguments(f"{small} --steps 1k"), cwd=rollick.folder, capture_output=True).stderr
    assert b"\n256 of 1k steps" in plain
    assert b"\r" not in plain
    assert b"\x1b" not in plain


def test_help_shows_the_presets_values(rollick):
    assert "network.normalize_observations = false" in rollick.run("train ppo pendulum --help").stdout
    assert "network.normalize_observations = true" in rollick.run("train ppo acrobot --help").stdout


def test_help_is_a_screenful_and_then_only_the_options_that_apply(rollick):
    assert rollick.run("train --help").stdout.count("\n") < 35
    names = re.findall(r"^  (\w+\.[\w.]+)", rollick.run("train ppo cartpole --help").stdout, re.M)
    assert names[:3] == ["ppo.learning_rate", "ppo.gamma", "network.hidden"]
    assert not [name for name in names if name.startswith(("sac.", "search.", "selfplay.", "network.initial_std"))]
    assert "network.initial_std" in rollick.run("train ppo pendulum --help").stdout


def test_options_go_by_their_last_part_and_by_the_names_of_stable_baselines3(rollick):
    rollick.run("train ppo cartpole --steps 1 --out a n_steps=64 n_envs=2 gamma=0.9 net_arch=[8] eval_episodes=0")
    config = tomllib.loads((rollick.folder / "a/config.toml").read_text())
    assert (config["ppo"]["horizon"], config["ppo"]["envs"], config["ppo"]["gamma"]) == (64, 2, 0.9)
    assert config["network"]["hidden"] == [8]
    rollick.run("train sac pendulum --steps 1 --out b n_envs=1 train_freq=4 gradient_steps=2 ent_coef=0.3 n_steps=2")
    config = tomllib.loads((rollick.folder / "b/config.toml").read_text())["sac"]
    assert [config[key] for key in ("updates_per_step", "temperature", "learn_temperature", "n_step")] == [
        0.5,
        0.3,
        False,
        2,
    ]
    assert "'n_steps'" in rollick.refuses("train ppo cartpole n_stps=64")
    for name, hint in {"policy_kwargs": "network.hidden", "verbose": "quiet", "tensorboard_log": "--out"}.items():
        assert hint in rollick.refuses(f"train ppo cartpole {name}=1")


@pytest.mark.parametrize("seed", range(3))
def test_ppo_crosses_the_lake_and_a_version_1_config_keeps_its_preset(rollick, seed):
    rollick.run(f"train ppo lake --seed {seed} --out a")
    for policy in ("a", "a/best.safetensors"):
        assert rollick.json(f"eval {policy}")["mean_length"] == 9
    (rollick.folder / "old.toml").write_text("version = 1")
    rollick.run("train ppo lake --config old.toml --steps 1 --out old")
    assert "gamma = 0.99" in (rollick.folder / "old/config.toml").read_text()
