"""rollick as a contender, through its command line."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from trials import Contender, Figures, NotRunError, physical_cores, run_pinned


def program() -> str:
    return os.environ["ROLLICK_PROGRAM"]


def unprofiled_program() -> str:
    root = Path(__file__).parents[1]
    for command in (["cmake", "--preset", "unprofiled"], ["cmake", "--build", "--preset", "unprofiled"]):
        subprocess.run(command, cwd=root, stdout=sys.stderr, check=True)
    return str(root / "build/unprofiled/rollick")


def micro_program() -> str:
    if "ROLLICK_MICRO" in os.environ:
        return os.environ["ROLLICK_MICRO"]
    return str(Path(__file__).with_name("micro") / "run")


def describe() -> str:
    """The version, the instruction set in use and the FMA peak."""
    version = subprocess.run([program(), "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout
    output = run_pinned([program(), "bench", "fma-peak", "--repeats", 1, "--json"])
    peak = by_name(output["results"])["fma-peak"]
    return f"{version.splitlines()[0]}; {output['instruction_set']}; FMA peak {peak:.0f} GFLOP/s a core"


def by_name(results: list[dict[str, Any]]) -> Figures:
    return {result["name"]: result["value"] for result in results}


def bench(workload: str, *settings: str, threads: int = 1, executable: str = "") -> Contender:
    """`rollick bench`. The result `WORKLOAD/x` becomes the figure `x`; `WORKLOAD` itself, `time` or `rate`."""
    headline = "time" if workload == "cartpole-solve" else "rate"

    def run(seed: int) -> Figures:
        if len(physical_cores()) < threads:
            raise NotRunError(f"needs {threads} cores")
        command = [
            executable or program(),
            "bench",
            workload,
            *settings,
            "--threads",
            threads,
            "--seed",
            seed,
            "--json",
        ]
        command += ["--repeats", 1]
        try:
            figures = by_name(run_pinned(command, cores=threads)["results"])
        except RuntimeError as error:
            if "has no instructions for" in str(error):
                raise NotRunError("this processor lacks the instructions") from None
            raise
        return {headline: figures[workload]} | {name.removeprefix(f"{workload}/"): figures[name] for name in figures}

    return run


def preset(env: str, threshold: float, threads: int) -> Contender:
    """`rollick train ppo ENV` as a user runs it, timed from launch to exit, then evaluated on 100 episodes."""

    def run(seed: int) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "run"
            command = [program(), "train", "ppo", env, "--seed", seed, "--threads", threads, "--out", out, "--json"]
            start = time.perf_counter()
            steps = run_pinned(command, cores=threads)["steps"]
            elapsed = time.perf_counter() - start
            mean_return = run_pinned([program(), "eval", out, "--episodes", 100, "--json"])["mean_return"]
        return {"time": elapsed, "steps": steps, "return": mean_return, "threshold": threshold}

    return run
