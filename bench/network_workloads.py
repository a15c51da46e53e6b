"""Networks: the speed of a training step, where it is placed, and tasks that need each kind of layer."""

import json
import math
import struct
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from rollick_program import micro_program, program
from tables import every_seed, median, median_and_range, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

SEEDS = 3
STEPS = [
    *((name, 64) for name in ("dense", "conv", "attention", "gru")),
    *((name, 1024) for name in ("dense", "conv", "resnet", "multiscale", "attention", "gru")),
]


def both_steps(micro: str, name: str, batch: int) -> Contender:
    def run(_seed: int) -> Figures:
        if find_spec("torch") is None:
            raise NotRunError("torch is not installed")
        report = run_pinned([micro, f"--benchmark_filter=^step/{name}/{batch}$", "--benchmark_format=json"])
        (ours,) = report["benchmarks"]
        peer = [sys.executable, Path(__file__).with_name("torch_step.py"), name, batch]
        theirs = run_pinned(peer)
        if ours["parameters"] != theirs["parameters"]:
            raise RuntimeError(f"{name} has {ours['parameters']} parameters, but {theirs['parameters']} in PyTorch")
        figures = {"parameters": ours["parameters"], "ours": ours["real_time"] / 1e6, "theirs": theirs["time"]}
        figures["share"] = ours["flop"] / float(report["context"]["peak_gflops"]) / 1e7
        return figures | {"compiled": run_pinned([*peer, "compiled"])["time"]}

    return run


def speed_over_best(trials: Trials) -> str:
    best = min(trials.median(figure) for figure in ("theirs", "compiled"))
    return f"{best / trials.median('ours'):.2f}x"


def training_step(repeats: int) -> str:
    """One step on one core: forward, PPO's losses, backward, clipping and Adam. PyTorch has fused Adam and the
    faster of its two image layouts, and runs both eagerly and with its network and loss compiled. No entity is padding
    and no episode ends, so it needs no masks."""
    micro = micro_program()
    rows = alternate({f"{name}, batch {batch}": both_steps(micro, name, batch) for name, batch in STEPS}, repeats)
    columns = {
        "Parameters": median("parameters", ",.0f"),
        "rollick (ms)": median("ours", ".3f"),
        "Share of FMA peak (%)": median("share", ".0f"),
        "PyTorch (ms)": median("theirs", ".3f"),
        "Compiled (ms)": median("compiled", ".3f"),
        "Speed over PyTorch's best": speed_over_best,
    }
    return table("Network", rows, columns)


def parameter_count(policy: Path) -> int:
    with policy.open("rb") as file:
        header = json.loads(file.read(*struct.unpack("<Q", file.read(8))))
    return sum(math.prod(array["shape"]) for name, array in header.items() if name.endswith((".weight", ".bias")))


def learner(env: str, *settings: str) -> Contender:
    def run(seed: int) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "run"
            start = time.perf_counter()
            trained = run_pinned([program(), "train", "ppo", env, *settings, "--seed", seed, "--out", out, "--json"], 2)
            figures = {"time": time.perf_counter() - start, "steps": trained["steps"]}
            for name, flags in (("likeliest", []), ("sampled", ["--stochastic"])):
                figures[name] = run_pinned([program(), "eval", out, "--episodes", 500, *flags, "--json"], 2)[
                    "mean_return"
                ]
            return figures | {"parameters": parameter_count(out / "policy.safetensors")}

    return run


def compare(heading: str, rows: dict[str, Trials], style: str) -> str:
    columns = {
        "Parameters": median("parameters", ",.0f"),
        "Steps": median("steps", ",.0f"),
        "Time (s)": median("time", ".1f"),
        "Return by seed": every_seed("likeliest", style),
        "With sampled actions": every_seed("sampled", style),
    }
    return table(heading, rows, columns)


def architectures(_repeats: int) -> str:
    """Each env's PPO preset on 2 cores, beside the same without what it is meant to need. A return is the last
    policy's mean over 500 new episodes; in a maze, it is the share solved."""
    dense = "network.architecture=dense"
    memory = {"GRU": learner("cartpole-hidden"), "Dense": learner("cartpole-hidden", dense, "network.hidden=[64,64]")}
    entities = {"Attention": learner("targets"), "Dense": learner("targets", dense, "network.hidden=[86,86]")}
    mazes = {"Curriculum": learner("maze"), "None": learner("maze", "curriculum.stages=[]", "run.steps=2M")}
    return "\n\n".join(
        compare(heading, alternate(contenders, SEEDS), style)
        for heading, contenders, style in (
            ("cartpole-hidden", memory, ".0f"),
            ("targets", entities, ".2f"),
            ("maze", mazes, ".2f"),
        )
    )


def on_device(device: str, hidden: str, batch: int) -> Contender:
    def run(seed: int) -> Figures:
        if not Path(program()).with_name("librollick_torch.so").exists():
            raise NotRunError("the torch module is not built")
        task = f"ppo cartpole network.hidden={hidden} network.shared=true eval.episodes=0 ppo.horizon=1 ppo.epochs=1"
        task += f" ppo.envs={batch} ppo.minibatch={batch} run.precision=fp32 --seconds 1 --device {device}"
        with tempfile.TemporaryDirectory() as out:
            result = run_pinned([program(), "train", *task.split(), "--seed", seed, "--out", out, "--json"])
        return {"rate": result["steps_per_second"]}

    return run


def torch_backend(repeats: int) -> str:
    """Whole PPO iterations on one core in fp32, on the native backend and on LibTorch's CPU device."""
    tables = []
    for hidden, batch in (("[64,64]", 64), ("[512,512,512]", 4096)):
        rows = alternate({device: on_device(device, hidden, batch) for device in ("torch-cpu", "cpu")}, repeats)
        tables.append(table(f"{hidden}, batch {batch}", rows, {"Steps/s": median_and_range("rate", ",.0f")}))
    return "\n\n".join(tables)
