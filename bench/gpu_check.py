"""Checks every kernel and backend of a device against the CPU, trains on it, and times it beside PyTorch."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Row = dict[str, Any]

# What to train, how to score it, and the least score that shows learning.
PRESETS = [
    ("ppo cartpole", "eval RUN", "mean_return", 475),
    ("ppo maze", "eval RUN --stochastic", "mean_return", 0.8),
    ("alphazero tic-tac-toe", "match tic-tac-toe RUN:0 random", "score", 0.8),
    ("muzero cartpole --until-return 100 --seconds 120", "eval RUN --episodes 10", "mean_return", 100),
]
EPOCHS, MINIBATCHES = 8, 4


def build() -> Path:
    """Without the libraries to build with, CMake would fetch them; so a machine with no network takes --build."""
    folder = ROOT / "build/gpu-check"
    options = [f"-DROLLICK_TORCH={sys.executable}", "-DROLLICK_TESTS=ON", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
    for command in (
        ["-S", ROOT, "-B", folder, "-GNinja", *options],
        ["--build", folder, "-t", "rollick_cli", "torch_test"],
    ):
        if shutil.which("cmake") is None or subprocess.run(["cmake", *map(str, command)], check=False).returncode:
            sys.exit(
                "gpu-check: cannot build here. Run 'scripts/gpu-check --pack FOLDER' elsewhere, then --build FOLDER"
            )
    return folder


def build_as_tested() -> Path:
    script = (
        'source scripts/setup.sh; need "${toolchain[@]}" "${test_libraries[@]}"; need_libtorch; need_rocket_league; '
        'need "${mpi[@]}"; build optional "$@"'
    )
    subprocess.run(["bash", "-ec", script, "gpu-check", "rollick_cli", "torch_test"], cwd=ROOT, check=True)
    return ROOT / "build/optional"


def pack(folder: Path, to: Path) -> None:
    """All that runs, but torch and the C and C++ runtimes."""
    (to / "tests").mkdir(parents=True, exist_ok=True)
    linked = subprocess.check_output(["ldd", folder / "rollick"], text=True)
    for path in [
        folder / "rollick",
        *folder.glob("librollick_[tc]*.so"),
        *re.findall(r"=> (\S*/lib(?:rollick|hwy)\S*)", linked),
    ]:
        shutil.copy(path, to)
    shutil.copy(folder / "tests/torch_test", to / "tests")
    size = sum(path.stat().st_size for path in to.rglob("*"))
    print(f"{size / 1e6:.1f} MB in {to}. Run: scripts/gpu-check --build {to}")


def has_nvinfer(variables: dict[str, str]) -> bool:
    folders = variables["LD_LIBRARY_PATH"].split(":")
    return find_library("nvinfer") is not None or any(any(Path(each).glob("libnvinfer.so*")) for each in folders)


class Check:
    def __init__(self, folder: Path, torch: Path, device: str, quick: bool, scratch: Path) -> None:
        self.folder, self.device, self.quick, self.scratch = folder, device, quick, scratch
        libraries = [folder, torch / "lib", *torch.parent.glob("nvidia/*/lib"), os.environ.get("LD_LIBRARY_PATH")]
        self.variables = os.environ | {
            "LD_LIBRARY_PATH": ":".join(str(path) for path in libraries if path),
            "ROLLICK_CACHE": str(scratch),
        }
        self.failures: list[str] = []
        self.runs = 0

    def output_of(self, name: str, command: list[object]) -> Row:
        """Its JSON; or nothing, and a failure."""
        done = subprocess.run(
            [str(word) for word in command], env=self.variables, capture_output=True, text=True, check=False
        )
        if done.returncode == 0:
            return dict(json.loads(done.stdout))
        self.failures.append(f"{name}: {done.stderr[-1000:].strip()}")
        return {}

    def rollick(self, words: str) -> Row:
        return self.output_of(words, [self.folder / "rollick", *words.split(), "--json"])

    def train(self, task: str) -> tuple[Row, str]:
        self.runs += 1
        out = self.scratch / f"run-{self.runs}"
        return self.rollick(f"train {task} --device {self.device} --out {out}"), str(out)

    def kernels(self) -> None:
        label = self.device.replace("-", "")
        tests = f"*{'AsTheCpuDoes' if self.quick else ''}/{label}"
        command = [str(self.folder / "tests/torch_test"), f"--gtest_filter={tests}", "--gtest_brief=1"]
        done = subprocess.run(command, env=self.variables, capture_output=True, text=True, check=False)
        print(done.stdout[-6000:], done.stderr[-2000:], sep="")
        if done.returncode != 0 or not re.search(r"PASSED +\] [1-9]", done.stdout):
            self.failures.append("the kernels and the backend against the CPU")

    def preset(self, task: str, scoring: str, key: str, least: float) -> Row:
        trained, out = self.train(f"{task} --steps 1 eval.episodes=0" if self.quick else task)
        score = self.rollick(scoring.replace("RUN", out)).get(key) if trained else None
        if score is not None and score < least and not self.quick:
            self.failures.append(f"{task} scored {score}, which is below {least}")
        return {"task": task, "steps/s": trained.get("steps_per_second"), "score": score}

    def step(self, precision: str, recompute: bool) -> Row:
        """PPO's real epochs on a shared 3x512 network, with their shuffling and their one reading of the results."""
        batch = 64 if self.quick else 50_000
        trained, out = self.train(
            f"ppo cartpole network.hidden=[512,512,512] network.shared=true network.activation=relu eval.episodes=0 "
            f"ppo.envs={batch // 2} ppo.horizon={2 * MINIBATCHES} ppo.minibatch={batch} ppo.epochs={EPOCHS} "
            f"run.precision={precision} run.recompute={str(recompute).lower()} "
            f"--steps {batch * MINIBATCHES * (1 if self.quick else 20)}"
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
        if find_spec("torch") is not None and not self.quick:
            peer = [sys.executable, ROOT / "bench/torch_gpu_step.py", self.device, batch, precision, int(recompute)]
            row |= {f"PyTorch's {key}": value for key, value in self.output_of("PyTorch", peer).items()}
        return row

    def graphs(self) -> list[Row]:
        """A 3x256 CartPole policy in each precision: on TensorRT if it is installed, or else on the CPU alone."""
        if find_spec("onnxruntime") is None:
            return []
        import onnxruntime

        has_tensorrt = "TensorrtExecutionProvider" in onnxruntime.get_available_providers() and self.device == "cuda"
        has_tensorrt = has_tensorrt and has_nvinfer(self.variables)  # onnxruntime-gpu offers it even without.
        steps = 1 if self.quick else 50_000
        _, run = self.train(f"ppo cartpole network.hidden=[256,256,256] ppo.learning_rate=3e-4 --steps {steps}")
        rows: list[Row] = []
        for precision in ("fp32", "fp16", "int8"):
            self.rollick(f"export {run} --precision {precision} --out {run}.onnx")
            for provider in ("cpu", "tensorrt")[: 1 + has_tensorrt]:
                timing = [sys.executable, ROOT / "bench/onnx_providers.py", f"{run}.onnx", provider]
                rows.append({"provider": provider, "precision": precision} | self.output_of(provider, timing))
                if rows[-1].get("agrees with the CPU (%)", 100) < 97:
                    self.failures.append(f"{provider} in {precision} does not act as the CPU does")
        return rows


def show(title: str, rows: list[Row]) -> None:
    names = list({name: None for row in rows for name in row})
    cells = [
        names,
        *(
            [f"{row[name]:,.2f}" if isinstance(row.get(name), float) else str(row.get(name, "-")) for name in names]
            for row in rows
        ),
    ]
    print(f"\n{title}")
    for line in cells:
        print("".join(f"  {cell:<{max(len(each[i]) for each in cells)}}" for i, cell in enumerate(line)), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument(
        "--device", default="cuda", choices=["cuda", "mps", "torch-cpu"], help="CUDA_VISIBLE_DEVICES picks a GPU"
    )
    parser.add_argument("--build", type=Path, metavar="FOLDER", help="binaries that are built or packed already")
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="only gather the binaries, for another machine")
    parser.add_argument("--torch", type=Path, metavar="FOLDER", help="the torch package (default: this Python's)")
    parser.add_argument("--quick", action="store_true", help="only see that each part runs")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
    arguments = parser.parse_args()
    if arguments.pack:
        pack(arguments.build or build_as_tested(), arguments.pack)
        return 0
    found = find_spec("torch")
    torch = arguments.torch or (found and found.origin and Path(found.origin).parent)
    if not torch:
        parser.error(f"{sys.executable} has no torch")
    with tempfile.TemporaryDirectory() as scratch:
        check = Check((arguments.build or build()).resolve(), torch, arguments.device, arguments.quick, Path(scratch))
        if not check.train("ppo cartpole --steps 1 eval.episodes=0")[0]:
            sys.exit(check.failures[0])
        check.kernels()
        report = {"presets": [check.preset(*preset) for preset in PRESETS]}
        show(f"Presets on {check.device}", report["presets"])
        report["steps"] = [
            check.step(precision, recompute) for precision in ("tf32", "bf16") for recompute in (False, True)
        ]
        show("A training step of a 3x512 network", report["steps"])
        report["graphs"] = check.graphs()
        show("Exported graphs under ONNX Runtime", report["graphs"])
        if all(row["provider"] != "tensorrt" for row in report["graphs"]):
            print("  TensorRT was not run: it needs a GPU, and onnxruntime-gpu with TensorRT's libraries")
        if not arguments.quick:
            subprocess.run([check.folder / "rollick", "tune"], env=check.variables, check=False)
    if arguments.json:
        arguments.json.write_text(json.dumps(report), encoding="utf-8")
    for failure in check.failures:
        print(f"FAILED: {failure}")
    return 1 if check.failures else 0
