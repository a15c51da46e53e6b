"""Networks: the speed of a training step, where it is placed, and tasks that need each kind of layer."""

import json
import math
import struct
import sys
import tempfile
import time
import tomllib
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from rollick_program import micro_program, program
from tables import every_seed, median, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

SEEDS = 3
DEVICES = ("cpu", "torch-cpu", "auto")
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
        return figures | ({"compiled": run_pinned([*peer, "compiled"])["time"]} if name == "resnet" else {})

    return run


def speed_over_best(trials: Trials) -> str:
    best = min(trials.median(figure) for figure in ("theirs", "compiled") if figure in trials.runs[0])
    return f"{best / trials.median('ours'):.2f}x"


def training_step(repeats: int) -> str:
    """One step on one core: forward, PPO's losses, backward, clipping and Adam. PyTorch is eager, with fused Adam and
    the faster of its two image layouts; no entity is padding and no episode ends, so it needs no masks. For the
    ResNet, its network and loss are also compiled."""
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


def placed_run(settings: list[object], device: str, cache: str) -> Figures:
    """The rate of the fastest iteration, and how many operations auto took off the native device."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        command = [program(), "train", *settings, "--device", device, "--seconds", 0.2, "--out", out, "--json"]
        run_pinned(command, 2, {"ROLLICK_CACHE": cache})
        rows = [{"step": 0, "seconds": 0}, *map(json.loads, (out / "metrics.jsonl").read_text().splitlines())]
        placement = tomllib.loads((out / "config.toml").read_text())["placement"]
    rate = max((row["step"] - last["step"]) / (row["seconds"] - last["seconds"]) for last, row in pairwise(rows))
    return {"rate": rate, "moved": list(placement.values()).count("torch-cpu")}


def compare_devices(settings: list[object], cache: str, repeats: int) -> Trials:
    runs: dict[str, list[Figures]] = {name: [] for name in DEVICES}
    for name in ("cpu", "auto", "torch-cpu", "auto", "cpu") * repeats:
        runs[name].append(placed_run(settings, name, cache))
    best = {name: max(run["rate"] for run in runs[name]) for name in DEVICES}
    share = best["auto"] / max(best["cpu"], best["torch-cpu"])
    return Trials([best | {"share": share, "moved": runs["auto"][0]["moved"]}])


def auto_device(repeats: int) -> str:
    """Whole PPO iterations on 2 cores, after `rollick tune`, with a shared network. Each thread acts on the batch, and
    the minibatch is the batch too. A rate is of the fastest iteration, in steps/s. It needs the torch module."""
    if not Path(program()).with_name("librollick_torch.so").exists():
        return "not run: the torch module is not built"
    columns = {f"`{name}`": median(name, ",.0f") for name in DEVICES}
    columns |= {
        "`auto` over the better": median("share", ".2f"),
        "Operations that it put on torch": median("moved", ".0f"),
    }
    tables = []
    with tempfile.TemporaryDirectory() as cache:
        for hidden in ("[64,64]", "[512,512,512]"):
            task = f"ppo cartpole network.hidden={hidden} network.shared=true eval.episodes=0 ppo.horizon=1"
            task += " ppo.epochs=1"
            run_pinned([program(), "tune", *task.split(), "ppo.minibatch=1", "--json"], 2, {"ROLLICK_CACHE": cache})
            rows = {
                f"{batch:,}": compare_devices(
                    [*task.split(), f"ppo.envs={2 * batch}", f"ppo.minibatch={batch}"], cache, repeats
                )
                for batch in (2**power for power in range(14))
            }
            tables.append(table(f"Batch, {hidden}", rows, columns))
    return "\n\n".join(tables)
