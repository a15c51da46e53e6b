"""SAC, TD3 and DQN as their users meet them."""

import shutil
import tomllib

import gymnasium
import numpy as np
import pytest

import rollick as package
from rollick import deploy

BRIEF = "network.hidden=[8] eval.episodes=2"


def test_dqn_obeys_masks_and_learns_a_game(rollick):
    rollick.run("train dqn tic-tac-toe --steps 30k dqn.n_step=1 network.hidden=[64] --threads 1 --out run")
    assert rollick.json("match tic-tac-toe run:0 random --games 400")["score"] > 0.75
    assert "no value to search with" in rollick.refuses("match tic-tac-toe run:8 random")


class Dial(gymnasium.Env):
    """One step, whose reward is in millions and best at 700 of 100 to 900."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Box(100, 900, (1,))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 1, -100 * (float(action[0]) - 700) ** 2, True, False, {}


@pytest.mark.parametrize("algorithm", ["sac", "td3"])
def test_any_units_are_learnt_and_every_reader_acts_alike(algorithm):
    policy = package.train(algorithm, Dial, 8000, hidden=[64], batch_size=64, learning_rate=3e-3, quiet=True, threads=1)
    action = policy.act(0)
    assert action[0] == pytest.approx(700, abs=40)
    deploy.export(policy, "policy.onnx", env=Dial)
    deploy.export(policy, "small.safetensors", precision="int8", env=Dial)
    assert deploy.Runner(policy.run).act(0) == pytest.approx(action, rel=1e-5)
    assert deploy.OnnxRunner("policy.onnx").act(0) == pytest.approx(action, rel=1e-5)
    assert deploy.Runner("small.safetensors").act(0) == pytest.approx(action, abs=8)


def test_a_python_env_gives_the_same_result_whether_or_not_learning_goes_on_beside_it(command):
    for threads in (1, 2):
        command.run(
            f"train dqn gym:CartPole-v1 {BRIEF} dqn.warmup=50 --steps 1k --threads {threads} --out run{threads}"
        )
    assert command.outcome("run1") == command.outcome("run2")


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("sac cartpole", "use dqn or ppo"),
        ("dqn pendulum", "use sac, td3 or ppo"),
        ("dqn cartpole network.architecture=gru", "no GRU"),
        ("sac", "ENV is required"),
        ("sac none", "only for clone and iql"),
        ("ppo cartpole --data steps.npz", "ppo takes no data"),
        ("clone cartpole", "give it --data"),
        ("clone --data steps.npz", "needs Python"),
        ("ppo cartpole network.squash_actions=true", "two bounds"),
    ],
)
def test_what_does_not_fit_is_named(rollick, task, cause):
    assert cause in rollick.refuses(f"train {task}")


def test_a_policy_of_values_is_not_sampled(rollick):
    rollick.run(f"train dqn cartpole {BRIEF} --steps 100 --out run")
    assert "values, not probabilities" in rollick.refuses("eval run --stochastic")
    with pytest.raises(package.InputError, match="values, not probabilities"):
        package.load("run").act([0, 0, 0, 0], stochastic=True)


@pytest.mark.parametrize(
    ("algorithm", "keywords", "expected"),
    [
        (
            "sac",
            {"buffer_size": 500, "learning_starts": 7, "ent_coef": "auto_0.1", "gradient_steps": 2, "n_steps": 3},
            {"replay": 500, "warmup": 7, "temperature": 0.1, "updates_per_step": 2, "n_step": 3},
        ),
        ("sac", {"ent_coef": 0.3, "target_entropy": "auto"}, {"temperature": 0.3, "learn_temperature": False}),
        (
            "td3",
            {"train_freq": 8, "gradient_steps": -1, "n_envs": 2, "target_policy_noise": 0.1},
            {"updates_per_step": 1, "envs": 2, "target_noise": 0.1},
        ),
        (
            "dqn",
            {"train_freq": 256, "gradient_steps": 128, "target_update_interval": 10, "exploration_fraction": 0.16},
            {"updates_per_step": 0.5, "target_every": 128, "exploration_steps": 16},
        ),
    ],
)
def test_stable_baselines3s_keywords_work(algorithm, keywords, expected):
    env = "cartpole" if algorithm == "dqn" else "pendulum"
    run = package.train(algorithm, env, 100, net_arch=[8], quiet=True, **keywords).run
    assert tomllib.loads((run / "config.toml").read_text())[algorithm].items() >= expected.items()


WIDE = f"train dqn cartpole {BRIEF} dqn.envs=1000 dqn.n_step=1 dqn.updates_per_step=1e-4 dqn.replay=400k eval.every=0"


def segments(rollick, run):
    return {path.name: path.stat().st_mtime_ns for path in (rollick.folder / run / "checkpoints").glob("*.replay")}


def test_a_checkpoint_writes_only_the_new_part_of_a_replay_and_drops_the_old(rollick):
    rollick.run(f"{WIDE} --steps 300k --out run")
    before = segments(rollick, "run")
    assert len(before) == 3
    assert rollick.checkpoints("run")[-1].stat().st_size < 5e6
    rollick.run("resume run --steps 390k")
    assert segments(rollick, "run").items() > before.items()
    for steps in ("810k", "811k", "812k"):
        rollick.run(f"resume run --steps {steps}")
    assert not segments(rollick, "run").keys() & before.keys()
    rollick.run(f"{WIDE} --steps 812k --out whole")
    assert rollick.outcome("run")[1][0] == rollick.outcome("whole")[1][0]


def test_a_kill_while_a_segment_is_written_loses_nothing(rollick):
    rollick.run(f"{WIDE} run.checkpoint_seconds=0 run.schedule_steps=1e9 --steps 450k --out run")
    rollick.kill_while_writing(rollick.start("resume run --steps 1e9"), "run/checkpoints/*.replay.*.tmp")
    steps = int(rollick.checkpoints("run")[-1].stem.removeprefix("step-")) + 5000
    assert "note" not in rollick.run(f"resume run --steps {steps}").stderr
    assert not any(rollick.folder.glob("run/**/*.tmp"))
    rollick.run(f"{WIDE} run.schedule_steps=1e9 --steps {steps} --out whole")
    assert rollick.outcome("run")[1][0] == rollick.outcome("whole")[1][0]


def test_a_damaged_segment_falls_back_to_an_earlier_checkpoint_and_is_written_anew(rollick):
    rollick.run(f"{WIDE} --steps 100k --out run")
    before = segments(rollick, "run")
    rollick.run("resume run --steps 200k")
    (newest,) = segments(rollick, "run").keys() - before.keys()
    whole = rollick.outcome("run")[1][0]
    (rollick.folder / "run/checkpoints" / newest).write_bytes(b"torn")
    assert "using the earlier checkpoint" in rollick.run("resume run").stderr
    assert rollick.outcome("run")[1][0] == whole
    assert "earlier checkpoint" not in rollick.run("resume run --steps 201k").stderr


def test_a_stored_run_of_version_2_acts_and_resumes(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/sac-run-v2", rollick.folder / "run")
    assert package.load(rollick.folder / "run").act(np.float32([1, 0, 0.5]))[0] == pytest.approx(-0.09063, abs=1e-5)
    assert rollick.json("resume run --steps 400")["steps"] == 400
    assert rollick.metrics("run")[-1]["train/critic_loss"] == pytest.approx(0.0868, rel=1e-2)
