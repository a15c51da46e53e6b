"""Devices, as far as they go with no module."""

import os
import subprocess
import tomllib

import pytest

DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return flags; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetName(char* name, int length, int device) { strcpy(name, device ? "Second" : "First"); return 0; }
int cuDeviceGetPCIBusId(char* bus, int length, int device) { strcpy(bus, device ? "B" : "A"); return 0; }
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, long* device) { *device = bus[0]; return bus[0] == 'B'; }
int nvmlDeviceGetUtilizationRates(long device, unsigned* percent) { percent[0] = device; return 0; }
"""


@pytest.fixture
def with_gpus(tmp_path):
    """An environment with a mock of NVIDIA's driver and of NVML."""
    (tmp_path / "driver.c").write_text(DRIVER)
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", name], cwd=tmp_path, check=True)
    return os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}


def test_bf16_in_a_config_of_version_1_stays_fp32_on_the_cpu(rollick):
    task = "train ppo cartpole network.hidden=[32,32] --steps 1k --device cpu"
    (rollick.folder / "old.toml").write_text('version = 1\n[run]\nprecision = "bf16"\n')
    (rollick.folder / "plain.toml").write_text("version = 1\n")
    assert "computes in fp32, not bf16" in rollick.run(f"{task} --config old.toml --out old").stderr
    rollick.run(f"{task} --config plain.toml --out plain")
    assert rollick.outcome("old") == rollick.outcome("plain")
    assert "version 1" not in rollick.run(f"{task} --config old.toml run.precision=bf16").stderr


def test_with_no_gpu_auto_is_native_and_says_and_records_so(rollick, small, timings):
    assert ", on cpu, in run" in rollick.run(f"{small} --steps 1 --out run").stderr
    config = tomllib.loads((rollick.folder / "run/config.toml").read_text())
    assert config["run"]["device"] == "auto"
    assert config["placement"] == dict.fromkeys(["acting", "learning", "advantages", "envs"], "cpu")
    assert not timings.exists()


@pytest.mark.parametrize(("version", "place"), [(1, "cpu"), (2, "auto")])
def test_a_version_1_config_keeps_its_envs_on_the_cpu(rollick, small, version, place):
    (rollick.folder / "old.toml").write_text(f'version = {version}\n[run]\ndevice = "cpu"\n')
    rollick.run(f"{small} --config old.toml --steps 1 --out run")
    assert tomllib.loads((rollick.folder / "run/config.toml").read_text())["placement"]["envs"] == place


def test_an_absent_device_is_named(rollick, small):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    rollick.run(f"{small} --steps 1 --out run")
    for command in (small, "resume run", "eval run"):
        assert "cuda:0 is an NVIDIA GPU" in rollick.refuses(f"{command} --device cuda", env=hidden)
        assert "Apple GPU" in rollick.refuses(f"{command} --device mps")


def test_gpus_are_counted_and_nvml_is_read(rollick, small, with_gpus):
    assert "the last GPU is cuda:1" in rollick.refuses(f"{small} --device cuda:2", env=with_gpus)
    assert "needs rollick's cuda module" in rollick.refuses(f"{small} --device cuda:1", env=with_gpus)
    told = rollick.run("tune ppo cartpole --json", env=with_gpus).stdout
    assert '"gpus":[{"name":"First","utilization":0.65},{"name":"Second","utilization":null}]' in told


@pytest.mark.parametrize("task", ["ppo cartpole-hidden", "ppo proof", "alphazero tic-tac-toe", "muzero tic-tac-toe"])
def test_tune_times_each_operation_of_a_run(rollick, task, timings):
    operations = rollick.json(f"tune {task} --threads 1")["operations"]
    assert [each["operation"] for each in operations] == ["acting", "learning", "advantages"][: 2 + ("ppo" in task)]
    assert all(each["seconds"]["cpu"][-1] > each["seconds"]["cpu"][0] > 0 for each in operations)
    assert len(list(timings.iterdir())) == len(operations)
