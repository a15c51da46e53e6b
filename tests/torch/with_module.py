"""Whole runs on the torch backend. `scripts/test --optional` builds the module and runs these."""

import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file


def policy_of(rollick, run):
    return load_file(rollick.folder / run / "policy.safetensors")


def test_ppo_learns_and_its_policy_plays_alike_on_both_backends(rollick):
    rollick.run("train ppo cartpole --device torch-cpu --until-return 200 --out run")
    native, torch = (rollick.json(f"eval run --device {name}")["mean_return"] for name in ("cpu", "torch-cpu"))
    assert native > 200
    assert torch == pytest.approx(native, rel=0.02)


def test_alphazero_learns(rollick):
    rollick.run("train alphazero tic-tac-toe --device torch-cpu --steps 40k --out run")
    assert rollick.json("match tic-tac-toe run:0 random --games 200")["score"] > 0.8


def test_muzero_learns(rollick):
    rollick.run("train muzero cartpole --device torch-cpu --until-return 40 --out run")
    assert rollick.json("eval run --episodes 10")["mean_return"] > 40


@pytest.mark.parametrize(
    "task",
    [
        "ppo pendulum",
        "ppo cartpole-hidden",
        "ppo targets",
        "ppo maze",
        "ppo proof env.graph={repository}/examples/family",
        "alphazero tic-tac-toe network.architecture=resnet network.width=8",
        "muzero tic-tac-toe network.batch_norm=true",
    ],
)
def test_a_checkpoint_moves_whole_between_backends(rollick, repository, task):
    steps = rollick.json(f"train {task.format(repository=repository)} eval.episodes=2 --steps 5k --out run")["steps"]
    for device in ("torch-cpu", "cpu"):
        before = policy_of(rollick, "run")
        (rollick.folder / "run/policy.safetensors").unlink()
        rollick.run(f"resume run --device {device}")
        np.testing.assert_equal(policy_of(rollick, "run"), before)
        steps = rollick.json(f"resume run --device {device} --steps {steps + 1}")["steps"]
        assert f'device = "{device}"' in (rollick.folder / "run/config.toml").read_text()
        assert any((array != before[name]).any() for name, array in policy_of(rollick, "run").items())


def test_threads_and_pauses_do_not_change_the_result(rollick, small):
    rollick.run(f"{small} --device torch-cpu --steps 2048 --threads 1 --out whole")
    rollick.run(f"{small} --device torch-cpu --steps 1024 --threads 2 --out parts")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("parts")[1][0] == rollick.outcome("whole")[1][0]


def test_recomputing_learns_the_same(rollick, small):
    for name in ("true", "false"):
        rollick.run(f"{small} --device torch-cpu run.recompute={name} network.residual_blocks=3 --steps 1 --out {name}")
    for name, array in policy_of(rollick, "true").items():
        np.testing.assert_allclose(array, policy_of(rollick, "false")[name], atol=1e-5)


def test_the_python_package_finds_the_module(tmp_path):
    program = (
        "import rollick; policy = rollick.train('ppo', 'cartpole', until_return=100, device='torch-cpu');"
        "print(rollick.evaluate(policy, device='torch-cpu').mean_return)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)) > 100
