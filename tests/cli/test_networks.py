"""Architectures, listed layers and curricula, from the command line."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

TINY = "network.width=8 network.blocks=1 network.hidden=[8] network.residual_blocks=0 eval.episodes=2"
MAZES = "train ppo maze env.size=9 curriculum.stages=[{env.size=5,learning_rate=0.004},{env.size=7},{}] eval.episodes=2"


@pytest.mark.parametrize(
    ("algorithm", "env", "architecture"),
    [
        ("ppo", "maze", "multiscale network.spatial_value=true"),
        ("ppo", "targets", "attention"),
        ("ppo", "connect-four", "conv ppo.horizon=8"),
        ("alphazero", "tic-tac-toe", "resnet network.spatial_value=true"),
        ("muzero", "tic-tac-toe", "resnet"),
        ("muzero", "targets", "attention"),
    ],
)
def test_each_algorithm_trains_an_architecture_and_resumes_it_exactly(rollick, algorithm, env, architecture):
    train = f"train {algorithm} {env} network.architecture={architecture} {TINY}"
    steps = rollick.json(f"{train} --steps 6000 --out whole")["steps"]
    rollick.run(f"{train} --steps 1 --threads 1 --out parts")
    first = load_file(rollick.folder / "parts/policy.safetensors")
    rollick.run(f"resume parts --steps {steps}")
    last = load_file(rollick.folder / "parts/policy.safetensors")
    np.testing.assert_equal(last, load_file(rollick.folder / "whole/policy.safetensors"))
    name = next(name for name in first if name.endswith("layer0.weight"))
    assert (first[name] != last[name]).any()
    assert rollick.json("eval whole --episodes 2")["episodes"] == 2


def test_layers_are_listed_in_toml(rollick):
    (rollick.folder / "mine.toml").write_text('[network]\nlayers = ["conv(6, size=2)", "max_pool", "mean", "gru(5)"]')
    rollick.run("train ppo maze --config mine.toml --steps 1 --out run eval.episodes=0")
    shapes = {name: array.shape for name, array in load_file(rollick.folder / "run/policy.safetensors").items()}
    assert (shapes["actor.layer0.weight"], shapes["actor.layer3.weight"]) == ((2 * 2 * 4, 6), (5, 15))


def test_a_curriculum_reaches_its_task_and_shows_its_stages(rollick):
    told = rollick.run(f"{MAZES} --steps 250k --out run ppo.minibatch=256").stderr
    rows = rollick.metrics("run")
    assert [rows[0]["curriculum/stage"], rows[-1]["curriculum/stage"]] == [1, 3]
    assert [rows[0]["train/learning_rate"], rows[-1]["train/learning_rate"]] == pytest.approx([0.004, 0.002])
    assert "stage 3/3" in told
    assert rollick.json("eval run --stochastic")["mean_return"] > 0.8


def test_a_curriculum_resumes_exactly_in_each_stage(rollick):
    rollick.run(f"{MAZES} --steps 80k --out whole")
    stages = {row["curriculum/stage"]: row["step"] for row in reversed(rollick.metrics("whole"))}
    assert len(stages) > 1
    rollick.run(f"{MAZES} --steps 1 --out parts")
    for steps in sorted([stages[2] - 4096, stages[2] + 4096, 80_000]):
        rollick.run(f"resume parts --steps {steps}")
    assert rollick.outcome("parts")[1][0] == rollick.outcome("whole")[1][0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ppo cartpole network.architecture=conv", "set network.shape"),
        ("ppo cartpole network.architecture=attention network.shape=[3,2]", "do not fit an observation of 4"),
        ("ppo cartpole network.spatial_value=true", "grid or entities"),
        ("ppo maze network.architecture=resnet network.layers=[mean]", "only one"),
        ("alphazero tic-tac-toe network.architecture=gru", "GRU"),
        ("muzero cartpole network.architecture=gru", "GRU"),
        ("ppo maze curriculum.stages=[{env.sise=5}]", "stage 1 of the curriculum"),
        ("ppo maze curriculum.stages=[{},{env.view=7}]", "stage 2 of the curriculum"),
        ("ppo maze curriculum.stages=[{gamma=0.5}]", "a stage takes"),
        ("ppo maze curriculum.demote=0.9", "not below promote"),
        ("q-learning lake curriculum.window=5", "follows no curriculum"),
        ("q-learning lake --device torch-cpu", "no network"),
    ],
)
def test_what_cannot_work_is_refused(rollick, command, message):
    assert message in rollick.refuses(f"train {command}")
    assert not (rollick.folder / "runs").exists()


def test_an_env_option_that_the_presets_stages_override_gets_a_notice(rollick):
    assert "stages set env.size too" in rollick.run("train ppo maze env.size=9 --steps 1 eval.episodes=0").stderr


def test_a_missing_module_says_how_to_get_it(rollick):
    if Path(rollick.launcher[0]).with_name("librollick_torch.so").exists():
        pytest.skip("this build has the torch module")
    assert "scripts/build-torch" in rollick.refuses("train ppo cartpole --device torch-cpu")


def test_a_version_1_run_with_memory_and_a_curriculum_plays_and_resumes(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/layers-run-v1", rollick.folder / "stored")
    assert rollick.json("eval stored --stochastic")["mean_return"] > 0.8
    steps = rollick.metrics("stored")[-1]["step"]
    assert rollick.json(f"resume stored --steps {steps + 1}")["mean_return"] > 0.8
    assert rollick.metrics("stored")[-1]["curriculum/stage"] == 2
