"""The parts of gpu-check. Each gives the rows of one table, one at a time."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpu_binaries import ROOT

Row = dict[str, Any]

# What to train, how to score it, and the least score that shows learning.
PRESETS = [
    ("ppo cartpole", "eval RUN", "mean_return", 475),
    ("ppo maze", "eval RUN --stochastic", "mean_return", 0.8),
    ("alphazero tic-tac-toe", "match tic-tac-toe RUN:0 random", "score", 0.8),
    ("muzero cartpole --until-return 100 --seconds 60", "eval RUN --episodes 10", "mean_return", 100),
]
EPOCHS, MINIBATCHES = 8, 4
SEARCH_AZUL = ROOT / "configs/bench/search-azul.toml"


class Check:
    """Runs commands, each within a time limit, and keeps their failures."""

    def __init__(self, folder: Path, torch: Path, device: str, quick: bool, scratch: Path) -> None:
        self.folder, self.device, self.quick, self.scratch = folder, device, quick, scratch
        libraries = [folder, torch / "lib", *torch.parent.glob("nvidia/*/lib"), os.environ.get("LD_LIBRARY_PATH")]
        self.variables = os.environ | {
            "LD_LIBRARY_PATH": ":".join(str(path) for path in libraries if path),
            "ROLLICK_CACHE": str(scratch),
        }
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.failures: list[str] = []
        self.runs = 0

    def fail(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED: {message}", file=sys.stderr, flush=True)

    def run(self, name: str, command: list[object], variables: dict[str, str] | None = None) -> str | None:
        """Its output; or None, and a failure."""
        try:
            return subprocess.run(
                [str(word) for word in command],
                env=self.variables | (variables or {}),
                capture_output=True,
                text=True,
                check=True,
                timeout=150,
            ).stdout
        except subprocess.CalledProcessError as error:
            self.fail(f"{name}: status {error.returncode}\n{error.stdout[-4000:]}{error.stderr[-1500:]}".strip())
        except (subprocess.TimeoutExpired, OSError) as error:
            self.fail(f"{name}: {error}")
        return None

    def output_of(self, name: str, command: list[object], variables: dict[str, str] | None = None) -> Row:
        return dict(json.loads(self.run(name, command, variables) or "{}"))

    def rollick(self, words: str, *paths: object) -> Row:
        return self.output_of(words, [self.folder / "rollick", *words.split(), *paths, "--json"])

    def train(self, task: str, config: Path | None = None, device: str | None = None) -> tuple[Row, str]:
        self.runs += 1
        out = self.scratch / f"run-{self.runs}"
        more = ["--config", config] if config else []
        return self.rollick(f"train {task} --device {device or self.device}", "--out", out, *more), str(out)

    def rates(self, task: str, config: Path | None = None, device: str | None = None) -> Row:
        """A run's speed in its second half, when its graphs are captured; and with its start."""
        trained, out = self.train(f"{task} eval.episodes=0", config, device)
        if not trained:
            return {}
        rows = [json.loads(line) for line in Path(out, "metrics.jsonl").read_text(encoding="utf-8").splitlines()]
        first = rows[len(rows) // 2 - 1] if len(rows) > 1 else {"step": 0, "seconds": 0}
        rate = (rows[-1]["step"] - first["step"]) / (rows[-1]["seconds"] - first["seconds"])
        return {"steps/s": rate, "with its start": trained["steps_per_second"], "return": trained.get("mean_return")}

    def tests(self, *patterns: str) -> list[object]:
        label = self.device.replace("-", "")
        chosen = ":".join(f"*{pattern}/{label}" for pattern in patterns)
        return [self.folder / "tests/torch_test", f"--gtest_filter={chosen}", "--gtest_brief=1"]


def kernels(check: Check) -> Iterator[Row]:
    """Every kernel, layer and device env against the CPU"""
    results = check.scratch / "tests.json"
    check.run("the tests", [*check.tests("AsTheCpuDoes" if check.quick else ""), f"--gtest_output=json:{results}"])
    suites = json.loads(results.read_text(encoding="utf-8"))["testsuites"] if results.exists() else []
    if not suites:
        check.fail("no test ran to its end")
    for suite in suites:
        skipped = [test["name"] for test in suite["testsuite"] if test["result"] == "SKIPPED"]
        if skipped and check.device != "mps":  # It has none of our kernels.
            check.fail(f"these tests were skipped: {', '.join(skipped)}")
        yield {"suite": suite["name"], "tests": suite["tests"], "failed": suite["failures"], "skipped": len(skipped)}


def ppo_gpu(check: Check) -> Iterator[Row]:
    """CartPole on the device, beside the same loop in JAX"""
    if check.device == "mps":
        return
    iterations, envs = (2, 64) if check.quick else (200, 16_384)
    task = f"ppo cartpole ppo.envs={envs} ppo.minibatch={4 * envs} --steps {iterations * envs * 32}"
    for precision in ("tf32", "bf16"):
        row = check.rates(f"{task} run.precision={precision}", ROOT / "bench/ppo-gpu.toml")
        if row and not check.quick and row["return"] < 400:
            check.fail(f"ppo-gpu in {precision} reached a return of only {row['return']}")
        yield {"library": f"rollick, {precision}"} | row
    if find_spec("jax") is None:
        yield {"library": "JAX is not installed"}
        return
    peer = check.output_of(
        "JAX",
        [sys.executable, ROOT / "bench/jax_ppo.py", ROOT / "bench/ppo-gpu.toml", iterations, envs, 0],
        {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
    )
    yield {"library": f"JAX, on its {peer.get('device')}", "steps/s": peer.get("rate"), "return": peer.get("return")}


def cpu_envs(check: Check) -> Iterator[Row]:
    """PPO with 4,096 CartPoles on the CPU, 64 steps and one epoch"""
    envs, iterations = (8, 2) if check.quick else (4096, 100)
    task = (
        f"ppo cartpole placement.envs=cpu ppo.envs={envs} ppo.horizon=64 ppo.epochs=1 --steps {envs * 64 * iterations}"
    )
    for device, minibatch in ((check.device, 2 * envs), (check.device, 16 * envs), ("cpu", 2 * envs)):
        row = check.rates(
            f"{task} ppo.minibatch={minibatch} --threads {check.cores}", ROOT / "bench/ppo-gpu.toml", device
        )
        yield {"network on": device, "minibatch": minibatch} | row


def steps(check: Check) -> Iterator[Row]:
    """A training step of a 3x512 network"""
    return (step(check, precision, recompute) for recompute in (False, True) for precision in ("tf32", "bf16"))


def step(check: Check, precision: str, recompute: bool) -> Row:
    """PPO's real epochs on a shared 3x512 network, with their shuffling and their one reading of the results."""
    batch = 64 if check.quick else 50_000
    trained, out = check.train(
        f"ppo cartpole network.hidden=[512,512,512] network.shared=true network.activation=relu eval.episodes=0 "
        f"ppo.envs={batch // 2} ppo.horizon={2 * MINIBATCHES} ppo.minibatch={batch} ppo.epochs={EPOCHS} "
        f"run.precision={precision} run.recompute={str(recompute).lower()} "
        f"--steps {batch * MINIBATCHES * (1 if check.quick else 20)}"
    )
    row: Row = {"precision": precision, "recompute": recompute}
    if trained:
        profile = json.loads(Path(out, "profile.json").read_text(encoding="utf-8"))
        (iteration,) = (zone for zone in profile["zones"] if zone["name"] == "iteration")
        (epoch,) = (zone for zone in iteration["children"] if zone["name"] == "epoch")
        row["ms"] = 1000 * epoch["latency"]["p50"] / MINIBATCHES
        if device := profile.get("device"):
            row["MB"] = device["peak_memory_bytes"] / 1e6
            row["busy while learning (%)"] = (
                100 * device["seconds"]["learning"] / (epoch["latency"]["mean"] * epoch["calls"])
            )
    if find_spec("torch") is not None and not check.quick:
        peer = [sys.executable, ROOT / "bench/torch_gpu_step.py", check.device, batch, precision, int(recompute)]
        row |= {f"PyTorch's {key}": value for key, value in check.output_of("PyTorch", peer).items()}
    return row


def presets(check: Check) -> Iterator[Row]:
    """Presets"""
    for task, scoring, key, least in PRESETS:
        trained, out = check.train(f"{task} --steps 1 eval.episodes=0" if check.quick else task)
        score = check.rollick(scoring.replace("RUN", out)).get(key) if trained else None
        if score is not None and score < least and not check.quick:
            check.fail(f"{task} scored {score}, which is below {least}")
        yield {"task": task, "steps/s": trained.get("steps_per_second"), "score": score}


def self_play(check: Check) -> Iterator[Row]:
    """Self-play alone, with 256 games for each thread"""
    games = 2 if check.quick else 256 * check.cores
    for task, count, config in (
        ("alphazero azul", "alphazero.games", SEARCH_AZUL),
        ("muzero narde", "muzero.envs", ROOT / "src/domains/narde/configs/bench/muzero-narde.toml"),
    ):
        algorithm = task.split()[0]
        sizes = f"{count}={games} run.precision=tf32 {algorithm}.horizon=16 {algorithm}.replay={games * 64}"
        sizes += f" --steps {games * (1 if check.quick else 128)}"
        for device in (check.device, "cpu"):
            row = check.rates(f"{task} {sizes} --threads {check.cores}", config, device)
            yield {"task": task, "device": device, "moves/s": row.get("steps/s")}


def crossovers(check: Check) -> Iterator[Row]:
    """tune's crossovers"""
    task = "ppo cartpole network.hidden=[4] ppo.horizon=2 --threads 1" if check.quick else ""
    for each in check.rollick(f"tune {task}").get("operations", []):
        changes = ", ".join(f"{change['device']} from {change['batch']:,}" for change in each["crossovers"])
        yield {"operation": each["operation"], "subject": each["subject"], "fastest": changes}


def sanitizer(check: Check) -> Iterator[Row]:
    """compute-sanitizer on rollick's kernels"""
    if check.device != "cuda":
        return
    program = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    # These tests capture no graph, so each tensor can be an allocation of its own, whose bounds are then checked.
    tests = check.tests(
        "EstimatesAdvantagesAsTheCpuDoes",
        "RunsNardesOperationsAsTheCpuDoes",
        "StepAsTheCpuDoes",
        "LossScalingKeepsAGradientThatWouldUnderflow",
    )
    for tool in ("memcheck", "racecheck"):
        command = [program, "--tool", tool, "--kernel-name", "kns=rollick", "--error-exitcode", 1, *tests]
        yield {"tool": tool, "clean": check.run(tool, command, {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}) is not None}


def scaling(check: Check) -> Iterator[Row]:
    """The CPU alone, by threads"""
    workloads = {
        "ppo-wide": ("ppo cartpole", ROOT / "configs/bench/ppo-wide.toml", 1_000_000),
        "with 4,096 envs": (
            "ppo cartpole ppo.envs=4096 ppo.horizon=32 ppo.minibatch=16384",
            ROOT / "configs/bench/ppo-wide.toml",
            1_000_000,
        ),
        "search-azul, 1,024 games": ("alphazero azul alphazero.games=1024 alphazero.horizon=8", SEARCH_AZUL, 32_768),
    }
    for threads in (count for count in (1, 2, 4, 8, 16) if count <= (1 if check.quick else check.cores)):
        row: Row = {"threads": threads}
        for name, (task, config, length) in workloads.items():
            limit = 1 if check.quick else length * threads
            row[f"{name} (steps/s)"] = check.rates(f"{task} --threads {threads} --steps {limit}", config, "cpu").get(
                "steps/s"
            )
        yield row


def has_nvinfer(variables: dict[str, str]) -> bool:
    folders = variables["LD_LIBRARY_PATH"].split(":")
    return find_library("nvinfer") is not None or any(any(Path(each).glob("libnvinfer.so*")) for each in folders)


def graphs(check: Check) -> Iterator[Row]:
    """A 3x256 CartPole policy under ONNX Runtime"""
    if find_spec("onnxruntime") is None:
        return
    import onnxruntime

    has_tensorrt = "TensorrtExecutionProvider" in onnxruntime.get_available_providers() and check.device == "cuda"
    has_tensorrt = has_tensorrt and has_nvinfer(check.variables)  # onnxruntime-gpu offers it even without.
    length = 1 if check.quick else 50_000
    _, run = check.train(f"ppo cartpole network.hidden=[256,256,256] ppo.learning_rate=3e-4 --steps {length}")
    for precision in ("fp32", "fp16", "int8"):
        check.rollick(f"export {run} --precision {precision} --out {run}.onnx")
        for provider in ("cpu", "tensorrt")[: 1 + has_tensorrt]:
            row = check.output_of(provider, [sys.executable, ROOT / "bench/onnx_providers.py", f"{run}.onnx", provider])
            if row.get("agrees with the CPU (%)", 100) < 97:
                check.fail(f"{provider} in {precision} does not act as the CPU does")
            yield {"provider": provider, "precision": precision} | row
    if not has_tensorrt:
        print("TensorRT was not run: it needs a GPU, and onnxruntime-gpu with TensorRT's libraries", file=sys.stderr)


# The most important come first.
PARTS: dict[str, Callable[[Check], Iterator[Row]]] = {
    part.__name__.replace("_", "-"): part
    for part in (kernels, ppo_gpu, cpu_envs, steps, presets, self_play, crossovers, sanitizer, scaling, graphs)
}
