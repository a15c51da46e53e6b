"""Whole runs on the torch backend. `scripts/test --optional` builds the module and runs these."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from rollick import InputError, narde


def policy_of(rollick, run):
    return load_file(rollick.folder / run / "policy.safetensors")


def test_ppo_learns_and_its_policy_plays_alike_on_both_backends(rollick):
    rollick.run("train ppo cartpole --device torch-cpu --until-return 200 --out run")
    native, torch = (rollick.json(f"eval run --device {name}")["mean_return"] for name in ("cpu", "torch-cpu"))
    assert native > 200
    assert torch == pytest.approx(native, rel=0.02)


ON_DEVICE = "--device torch-cpu placement.envs=device"


@pytest.mark.parametrize(("env", "goal"), [("cartpole", 475), ("pendulum", -250)])
def test_ppo_learns_with_its_envs_on_the_device(rollick, env, goal):
    assert (
        "with its envs on torch-cpu"
        in rollick.run(f"train ppo {env} {ON_DEVICE} --until-return {goal} --out run").stderr
    )
    assert rollick.json("eval run")["mean_return"] > goal


def test_envs_on_the_device_resume_exactly_through_a_curriculum(rollick, small):
    stages = "[{env.max_steps=10,success=-1000},{env.max_steps=20}]"
    task = f"{small} {ON_DEVICE} curriculum.stages={stages}"
    rollick.run(f"{task} --steps 4096 --threads 1 --out whole")
    rollick.run(f"{task} --steps 1024 --threads 2 --out parts")
    rollick.run("resume parts --steps 4096")
    assert rollick.outcome("parts")[1][0] == rollick.outcome("whole")[1][0]
    assert rollick.metrics("parts")[-1]["curriculum/stage"] == 2


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        (f"ppo maze {ON_DEVICE}", "maze has no step for a device"),
        (f"ppo cartpole-hidden {ON_DEVICE}", "GRU"),
        (f"alphazero tic-tac-toe {ON_DEVICE}", "ppo"),
        ("ppo cartpole --device cpu placement.envs=device", "add --device cuda"),
    ],
)
def test_envs_that_cannot_be_on_the_device_say_why(rollick, task, reason):
    assert reason in rollick.refuses(f"train {task}")


def test_a_users_env_builds_with_nvcc_and_learns_on_the_device(rollick, repository):
    (nvcc,) = repository.glob("build/libtorch/lib/*/site-packages/nvidia/cu13/bin/nvcc")
    build = Path(rollick.launcher[0]).parent
    source = (repository / "examples/custom_env/busker.cpp").read_text()
    settings = '"run.steps=30000", "run.device=torch-cpu", "placement.envs=device"'
    (rollick.folder / "busker.cu").write_text(source.replace('"run.steps=200000"', settings))
    flags = ["-std=c++20", "--expt-relaxed-constexpr", "-Werror", "all-warnings", f"-I{repository}/include"]
    libraries = [
        f"-L{nvcc.parents[1]}/lib",
        f"-L{build}",
        "-lrollick",
        "-lrollick_runtime",
        "-Xlinker",
        f"-rpath={build}",
    ]
    subprocess.run([nvcc, *flags, "busker.cu", *libraries, "-o", "busker"], cwd=rollick.folder, check=True)
    assert b"advance_rowsI6Busker" in (rollick.folder / "busker").read_bytes()
    said = subprocess.check_output(["./busker"], cwd=rollick.folder, text=True)
    assert float(said.split()[2]) > 5
    assert 'envs = "device"' in next(rollick.folder.glob("runs/*/config.toml")).read_text()


def test_alphazero_learns(rollick):
    rollick.run("train alphazero tic-tac-toe --device torch-cpu --steps 40k --out run")
    assert rollick.json("match tic-tac-toe run:0 random --games 200")["score"] > 0.8


def test_muzero_learns(rollick):
    rollick.run("train muzero cartpole --device torch-cpu --until-return 40 --out run")
    assert rollick.json("eval run --episodes 10")["mean_return"] > 40


def test_td3_learns(rollick):
    rollick.run("train td3 pendulum --device torch-cpu --steps 4k --threads 1 --out run")
    assert rollick.json("eval run")["mean_return"] > -500


@pytest.mark.parametrize(
    "task",
    [
        "ppo pendulum",
        "sac pendulum sac.updates_per_step=0.02",
        "dqn cartpole dqn.updates_per_step=0.02 dqn.priority_exponent=0.5 run.schedule_steps=1M",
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


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_ppo_learns_in_low_precision_and_resumes_exactly(rollick, small, precision):
    low = f"--device torch-cpu run.precision={precision}"
    rollick.run(f"train ppo cartpole {low} ppo.minibatch=256 --until-return 100 --out run")
    assert rollick.json("eval run")["mean_return"] > 100
    rollick.run(f"{small} {low} --steps 2048 --out whole")
    rollick.run(f"{small} {low} --steps 512 --out parts")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("parts")[1][0] == rollick.outcome("whole")[1][0]


def placement_of(rollick, run):
    return tomllib.loads((rollick.folder / run / "config.toml").read_text())["placement"]


def test_resume_follows_the_recorded_placement_until_a_device_is_named(rollick, small):
    split = "acting on cpu, learning on torch-cpu, advantages on cpu"
    assert split in rollick.run(f"{small} placement.learning=torch-cpu --steps 1 --out run").stderr
    assert split in rollick.run("resume run --steps 300").stderr
    assert ", on cpu," in rollick.run("resume run --steps 600 --device auto").stderr
    assert placement_of(rollick, "run")["learning"] == "cpu"


def test_with_no_gpu_and_no_timings_auto_loads_no_module(rollick, small):
    loaded = rollick.run(
        f"{small} --steps 1", env=os.environ | {"LD_DEBUG": "files", "CUDA_VISIBLE_DEVICES": ""}
    ).stderr
    assert "librollick_runtime" in loaded
    assert "torch" not in loaded.replace(str(rollick.folder), "")


def test_auto_follows_tune_and_measures_again_what_is_corrupt_or_stale(rollick, small, timings, tmp_path):
    tuned = rollick.json(small.replace("train", "tune"))["operations"]
    assert all({"cpu", "torch-cpu"} <= set(each["seconds"]) for each in tuned)
    assert "timed again" not in rollick.run(f"{small} --steps 1 --out run").stderr
    fastest = {each["operation"]: each["device"] for each in tuned}
    assert set(fastest) == {"acting", "learning", "advantages", "envs"}
    assert placement_of(rollick, "run") == fastest | {
        "envs": "cpu" if "cpu" in (fastest["envs"], fastest["learning"]) else "device"
    }

    (cached,) = timings.glob("advantages-*")
    cached.write_bytes(cached.read_bytes()[:-1] + b"x")
    assert "timings of advantages are stale or corrupt" in rollick.run(f"{small} --steps 1").stderr
    assert "timed again" not in rollick.run(f"{small} --steps 1").stderr

    for library in Path(rollick.launcher[0]).parent.glob("librollick*"):  # Another build.
        shutil.copy(library, tmp_path, follow_symlinks=False)
    with (tmp_path / "librollick_torch.so").open("ab") as library:
        library.write(b"\0")
    pinned = f"{small} --steps 1 placement.acting=cpu placement.learning=cpu"
    assert "timed again" in rollick.run(pinned, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}).stderr


def test_nardes_operations_take_a_device():
    boards = np.zeros((2, 3, 24), np.int8)
    boards[..., 23], boards[..., 11], boards[0, :, :6] = 9, -15, 1
    for device in ("torch-cpu", "auto"):
        np.testing.assert_equal(narde.rotate(boards, device=device), -np.roll(boards, 12, -1))
        assert narde.illegal_blocks(boards, device=device).tolist() == [[True] * 3, [False] * 3]
        np.testing.assert_equal(*(narde.valid_actions(boards, [6, 5], device=name) for name in (device, "cpu")))
        with pytest.raises(InputError, match="dice 7-5"):
            narde.valid_actions(boards, [7, 5], device=device)
    with pytest.raises(InputError, match="cuda:99"):
        narde.rotate(boards, device="cuda:99")


def test_the_gpu_check_runs_from_packed_binaries(rollick, repository):
    packed, check = rollick.folder / "packed", repository / "scripts/gpu-check"
    torch = next(repository.glob("build/libtorch/lib/*/site-packages/torch"))
    pack = [check, "--build", Path(rollick.launcher[0]).parent, "--pack", packed]
    subprocess.run(pack, check=True)
    assert "; 0 files copied" in subprocess.check_output(pack, text=True)
    assert (packed / "librollick_cuda.so").exists()
    assert sum(path.lstat().st_size for path in packed.rglob("*")) < 60e6
    command = [check, "--build", packed, "--torch", torch, "--quick", "--json", "report.json"]
    tables = subprocess.check_output([*command, "--device", "torch-cpu"], cwd=rollick.folder, text=True)
    assert "| Task | Device | Moves/s |\n|---|---:|---:|\n| alphazero azul | torch-cpu | " in tables
    report = json.loads((rollick.folder / "report.json").read_text())
    assert [row["task"].split()[0] for row in report["presets"]] == ["ppo", "ppo", "alphazero", "muzero"]
    assert len(report["steps"]) == 4
    assert all(report[part][0]["steps/s"] > 0 for part in ("ppo-gpu", "cpu-envs"))
    assert report["crossovers"][-1]["operation"] == "envs"

    without_gpu = subprocess.run(
        [*command, "--only", "kernels", "scaling"],
        cwd=rollick.folder,
        capture_output=True,
        text=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert without_gpu.returncode == 1
    assert "FAILED: these tests were skipped" in without_gpu.stdout
    assert json.loads((rollick.folder / "report.json").read_text())["scaling"][0]["ppo-wide (steps/s)"] > 0
