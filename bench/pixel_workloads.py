"""The sections of the report on images and convolutions."""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from python_workloads import script
from rollick_program import by_name, micro_program, program
from tables import Column, median, median_and_range, ratio, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

PASSES = {"forward": "Forward", "input": "Input gradient", "weights": "Weight gradient"}


def pong(precision: str) -> Contender:
    def run(seed: int) -> Figures:
        if find_spec("ale_py") is None:
            raise NotRunError("ale-py is not installed")
        peak = by_name(run_pinned([program(), "bench", "fma-peak", "--repeats", 1, "--json"])["results"])["fma-peak"]
        with tempfile.TemporaryDirectory() as out:
            task = f"ppo gym:ALE/Pong-v5 --steps 4096 --threads 1 eval.episodes=0 run.precision={precision}".split()
            task += ["ppo.envs=8", "ppo.horizon=128", "ppo.epochs=4", "ppo.minibatch=256"]
            run_pinned([sys.executable, "-m", "rollick", "train", *task, "--seed", seed, "--out", out, "--json"])
            first, *_, last = map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines())
            profile = json.loads(Path(out, "profile.json").read_text())
        return {
            "rate": (last["step"] - first["step"]) / (last["seconds"] - first["seconds"]),
            "share": profile["counters"]["learning_flop"] / profile["breakdown"]["learning"] / peak / 1e7,
            "memory": profile["peak_memory_bytes"] / 1e6,
        }

    return run


def ppo_pixels(repeats: int) -> str:
    """Pong at 4x84x84 bytes on one core, with the Nature network; 8 envs x 128 steps, 4 epochs, minibatch 256. Both
    libraries step ale-py's vector env, and their first iteration is not timed."""
    contenders = {"Stable-Baselines3": script("sb3_pixels.py"), "rollick": pong("fp32"), "rollick, auto": pong("auto")}
    rows = alternate(contenders, repeats)
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over SB3's": ratio("rate", rows["Stable-Baselines3"]),
        "Learning's share of FMA peak (%)": median("share", ".0f"),
        "Peak resident memory (MB)": median("memory", ".0f"),
    }
    return table("Library", rows, columns)


def both_convolutions(micro: str, precision: str) -> Contender:
    def run(_seed: int) -> Figures:
        if find_spec("torch") is None:
            raise NotRunError("torch is not installed")
        flags = [f"--benchmark_filter=^convolution/.*/{precision}$", "--benchmark_min_time=0.1"]
        try:
            ours = run_pinned([micro, *flags, "--benchmark_format=json"])["benchmarks"]
        except RuntimeError:
            if precision == "fp32":
                raise
            raise NotRunError("this processor lacks the instructions") from None
        theirs = run_pinned([sys.executable, Path(__file__).with_name("torch_convolutions.py"), precision])
        figures: Figures = {}
        for each in ours:
            key = each["name"].removeprefix("convolution/").removesuffix(f"/{precision}")
            figures |= {key: each["flop"] / 1e9, f"{key}/gain": theirs[key] / (each["real_time"] / 1e9)}
        return figures

    return run


def convolutions(repeats: int) -> str:
    """Each pass of one layer, on one core: our GFLOP/s, and in brackets our speed over oneDNN's through PyTorch.
    Padding counts for no FLOP. The boards have 3x3 windows, and 32, 64 and 128 channels. We start from bytes in
    `nature-1`, and from fp32 elsewhere; PyTorch gets its operands in their precision and its best layout."""
    micro = micro_program()
    measured = alternate({each: both_convolutions(micro, each) for each in ("fp32", "bf16")}, repeats)

    def column(key: str) -> Column:
        def cell(trials: Trials) -> str:
            known = key in trials.runs[0]
            return f"{trials.median(key):.0f} ({trials.median(f'{key}/gain'):.2f}x)" if known else "n/a"

        return cell

    rows: dict[str, Trials] = {}
    for precision, trials in measured.items():
        for run in trials.runs:
            for key, value in run.items():
                layer, batch, which = key.split("/", 2)
                own = rows.setdefault(f"{layer}, batch {batch}", Trials([{} for _ in trials.runs]))
                own.runs[trials.runs.index(run)][f"{precision}/{which}"] = value
    columns = {f"{name}, {each}": column(f"{each}/{key}") for each in measured for key, name in PASSES.items()}
    return table("Layer", rows, columns) if rows else f"not run: {measured['fp32'].reason_not_run}"
