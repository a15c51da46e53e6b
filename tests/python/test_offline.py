"""Learning from logs and from functions: collect, clone, iql, and starting another algorithm from the result."""

import tomllib
from pathlib import Path

import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from user_envs import Parts

import rollick

SMALL = {"hidden": [32, 32], "batch_size": 64, "threads": 1}


def balance(observation):
    return int(observation[2] + 0.3 * observation[3] + 0.02 * observation[0] + 0.05 * observation[1] > 0)


def choices(count=2000):
    """Episodes of one step with random actions. The one that has the observation's sign pays."""
    random = np.random.default_rng(0)
    observations, actions = random.normal(size=(count, 2)), random.integers(2, size=count)
    rewards = 1000.0 * (actions == (observations[:, 0] > 0))
    return {"observations": observations, "actions": actions, "rewards": rewards, "terminations": np.ones(count, bool)}


def test_a_function_is_cloned_and_ppo_goes_on_from_it():
    cloned = rollick.train("clone", "cartpole", 2000, data=balance, data_episodes=10, **SMALL)
    assert rollick.evaluate(cloned).mean_return > 450
    returns = []
    improved = rollick.train(
        "ppo", "cartpole", 40_000, init=cloned.run, quiet=True, callback=lambda row: returns.append(row)
    )
    assert returns[0]["train/approx_kl"] == pytest.approx(0, abs=1e-6)
    assert returns[-1]["train/approx_kl"] > 1e-6
    assert rollick.evaluate(improved).mean_return > 450


@pytest.mark.parametrize(("algorithm", "steps"), [("ppo", 700_000), ("sac", 20_000)])
def test_the_clone_of_a_poor_rule_is_improved(algorithm, steps):
    def swing(observation):  # It never learns to stop at the top.
        return [1.5 * np.sign(observation[2])]

    cloned = rollick.train("clone", "pendulum", 1000, data=swing, data_episodes=20, **SMALL | {"hidden": [64, 64]})
    before = rollick.evaluate(cloned).mean_return
    improved = rollick.train(algorithm, "pendulum", steps, init=cloned.run, quiet=True, threads=1)
    assert before < -1000
    assert rollick.evaluate(improved).mean_return > 0.5 * before


def test_a_collected_policy_is_cloned_and_others_start_from_the_clone_unharmed(command):
    command.run("train sac pendulum --threads 1 --out teacher")
    collected = command.json("collect teacher --episodes 30 --stochastic --out steps.npz")
    assert collected["steps"] == 6000
    with np.load("steps.npz") as steps:
        assert steps["rewards"].sum() / 30 == pytest.approx(collected["mean_return"], rel=1e-4)
        assert np.flatnonzero(steps["truncations"]).tolist() == list(range(199, 6000, 200))
    command.run("train clone --data steps.npz network.hidden=[64,64] --steps 3k --threads 1 --out clone")
    assert "--env" in command.refuses("eval clone")
    score = command.json("eval clone --env pendulum")["mean_return"]
    assert score > 1.3 * command.json("eval teacher")["mean_return"]
    for task in ("sac pendulum --steps 6500", "td3 pendulum --steps 6500", "ppo pendulum --steps 30k"):
        run = command.json(f"train {task} --init clone --threads 1")["run"]
        assert command.json(f"eval {run}")["mean_return"] > 1.2 * score


def test_a_policy_that_clips_does_not_start_one_that_squashes(command):
    command.run("train ppo pendulum --steps 1 --out ppo")
    assert "clips its actions" in command.refuses("train sac pendulum --init ppo")


def test_iql_beats_the_data_with_no_env(capfd):
    policy = rollick.train("iql", data=choices(), steps=1500, **SMALL)
    assert "env.observation_size=2 env.action_choices=[2]" in capfd.readouterr().err
    assert policy.act(np.float32([[1, 0], [-1, 0], [0.5, 1], [-0.5, 1]])).tolist() == [1, 0, 1, 0]


def test_with_no_env_the_best_policy_has_the_least_held_out_loss():
    rows = []
    run = rollick.train("clone", data=choices(200), steps=2000, callback=lambda row: rows.append(row), **SMALL).run
    least = min(rows, key=lambda row: row["eval/held_out_loss"])
    assert rollick.load(run / "best.safetensors").steps == least["step"] < 2000
    assert rows[-1]["train/loss"] < rows[-1]["eval/held_out_loss"]


def test_a_run_on_data_resumes_exactly_without_its_file(command):
    np.savez("steps.npz", **choices())
    task = "train iql network.hidden=[8] --data steps.npz"
    command.run(f"{task} --steps 750 --threads 1 --out whole")
    command.run(f"{task} --steps 250 --threads 2 --out parts")
    Path("steps.npz").unlink()
    command.run("resume parts --steps 750")
    assert command.outcome("parts") == command.outcome("whole")


def test_nested_spaces_go_through_a_function_a_file_and_arrays(command):
    def expert(observation):
        return {"tool": observation["job"] + 4, "force": [10.0 * observation["job"]]}

    cloned = rollick.train("clone", Parts, 1000, data=expert, **SMALL)
    assert rollick.evaluate(cloned, Parts).mean_return > 0.97
    command.run(f"collect {cloned.run} --env gym:user_envs:Parts --out steps.npz")
    with np.load("steps.npz") as steps:
        assert (steps["actions/tool"] == steps["observations/job"] + 4).all()
        nested = {
            name: {key: steps[f"{name}/{key}"] for key in space}
            for name, space in [("observations", Parts.observation_space), ("actions", Parts.action_space)]
        }
        nested["terminations"] = steps["terminations"]
    first, second = (rollick.train("clone", Parts, 1000, data=data, **SMALL) for data in ("steps.npz", nested))
    assert rollick.evaluate(first, Parts).mean_return == rollick.evaluate(second, Parts).mean_return > 0.95


def test_random_games_with_masks_fill_a_replay(command):
    command.run("collect random --env tic-tac-toe --episodes 4000 --out games.npz")
    assert "already exists" in command.refuses("collect random --env tic-tac-toe --out games.npz")
    task = "train dqn tic-tac-toe --data games.npz network.hidden=[64] dqn.n_step=1 dqn.warmup=0 --threads 1"
    command.run(f"{task} dqn.updates_per_step=30 --steps 100 --out run")
    assert command.json("match tic-tac-toe run:0 random --games 400")["score"] > 0.75
    assert "more than dqn.replay" in command.refuses(f"{task} dqn.replay=10")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_data_set_is_the_same_as_its_arrays(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    random = np.random.default_rng(0)
    seen, acted = random.normal(size=(6, 11, 3)).astype("f"), random.uniform(-2, 2, (6, 10, 1)).astype("f")
    rewards, never, last = random.normal(size=(6, 10)), np.zeros(10, bool), np.arange(10) == 9
    episodes = [
        EpisodeBuffer(observations=seen[i], actions=acted[i], rewards=rewards[i], terminations=never, truncations=last)
        for i in range(6)
    ]
    minari.create_dataset_from_buffers(
        "swings/few-v0", episodes, observation_space=spaces.Box(-9, 9, (3,)), action_space=spaces.Box(-2, 2, (1,))
    )
    arrays = {
        "observations": seen[:, :-1].reshape(-1, 3),
        "next_observations": seen[:, 1:].reshape(-1, 3),
        "actions": acted.ravel(),
        "rewards": rewards.ravel(),
        "timeouts": np.tile(last, 6),
    }
    bounds = {"env.action_low": [-2], "env.action_high": [2]}
    first = rollick.train("iql", data="minari:swings/few-v0", steps=1, **SMALL)
    second = rollick.train("iql", data=arrays, options=bounds, steps=1, **SMALL)
    assert first.act(seen[0]).tolist() == second.act(seen[0]).tolist()
    assert tomllib.loads((first.run / "config.toml").read_text())["run"]["data"] == "minari:swings/few-v0"
    with pytest.raises(rollick.InputError, match="minari:swings/none-v0"):
        rollick.train("iql", data="minari:swings/none-v0")


GOOD = {
    "observations": np.float32([[0, 0, 0], [1, 1, 1], [2, 2, 2]]),
    "actions": [0.5, -1, 2],
    "rewards": [1, 2, 3],
    "terminations": [0, 0, 1],
}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rewards": [1, 2]}, "one entry for each step"),
        ({"observations": [[0, 0, 0], [1, 1], [2, 2, 2]]}, "observations is ragged"),
        ({"observations": np.zeros((3, 4))}, r"has the shape \(3, 4\)"),
        ({"observations": [[0, 0, 0], [1, 1, np.nan], [2, 2, 2]]}, "observations has nan at step 1, in number 2"),
        ({"rewards": [1, 1e300, 3]}, "rewards has inf at step 1"),
        ({"actions": [0.5, -1, 2.5]}, r"actions has 2.5 at step 2; expected bounds of \[-2.0\] to \[2.0\]"),
        ({"actions": ["left", "right", "left"]}, "not an array of numbers"),
        ({"actions": None}, "it has no actions, only observations"),
        ({"rewards": None}, "use clone"),
        ({"terminations": None}, "last step ends no episode"),
        ({"terminations": None, "dones": [0, 0, 1]}, "'dones' does not tell"),
        ({"terminals": [0, 1, 1]}, "both terminations and terminals"),
        ({"terminations": [0, 0.5, 1]}, "expected 0 or 1"),
        ({"next_observations": np.ones((3, 3))}, "step 2 does not start where step 1 led"),
    ],
)
def test_bad_data_is_named_before_any_work(changes, cause):
    data = {name: value for name, value in (GOOD | changes).items() if value is not None}
    with pytest.raises(rollick.InputError, match=cause):
        rollick.train("iql", "pendulum", data=data)
    assert not Path("runs").exists()


def test_what_cannot_be_read_or_inferred_is_named(command):
    Path("text.npz").write_text("observations,actions")
    assert "not a whole .npz" in command.refuses("train clone --data text.npz")
    np.savez_compressed("torn.npz", **GOOD)
    whole = Path("torn.npz").read_bytes()
    Path("torn.npz").write_bytes(whole[:66] + b"\xff" * 20 + whole[86:])
    assert "not a whole .npz" in command.refuses("train clone --data torn.npz")
    assert "cannot read" in command.refuses("train clone --data absent.npz")
    with pytest.raises(rollick.InputError, match="could be choices or amounts"):
        rollick.train("clone", data=GOOD | {"actions": [0.0, 1.0, 1.0]})
    with pytest.raises(rollick.InputError, match="gave 7, which is not an action"):
        rollick.train("clone", "cartpole", data=lambda observation: 7)


def test_a_step_before_a_time_limit_is_left_out_if_nothing_says_where_it_led(command):
    np.savez("steps.npz", **GOOD | {"terminations": [0, 0, 0], "truncations": [0, 0, 1]})
    task = "train iql pendulum --data steps.npz network.hidden=[4] iql.held_out=0 --steps 1"
    assert command.json(task)["transitions"] == 2
