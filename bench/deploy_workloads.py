"""Deployment: the latency of one decision, and what int8 and distillation keep."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from rollick_program import bench
from tables import every_seed, median, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

EPISODES = 20
UNSATURATED = ("HalfCheetah-v5", "Swimmer-v5")


def from_python(network: str) -> Contender:
    def run(_seed: int) -> Figures:
        if find_spec("onnxruntime") is None:
            raise NotRunError("onnxruntime is not installed")
        times = run_pinned([sys.executable, Path(__file__).with_name("decisions.py"), network])
        return times | {precision: times["onnx fp32"] / times[f"rollick {precision}"] for precision in ("fp32", "int8")}

    return run


def latency(repeats: int) -> str:
    """Microseconds for one observation, on one core, through untrained ReLU networks: small is 4-64-64-2, medium
    200-128-128-300, large 109-256-256-256-90, and huge that with 512 for 256. Attention has 16 entities and two blocks
    of width 64. ONNX Runtime has IO binding, and each speed is over its fp32."""
    python = alternate({name: from_python(name) for name in ("small", "medium", "large")}, repeats)
    columns = {
        "rollick": median("rollick fp32", ".1f"),
        "rollick, int8": median("rollick int8", ".1f"),
        "ONNX Runtime": median("onnx fp32", ".1f"),
        "ONNX Runtime, int8": median("onnx int8", ".1f"),
        "Speed": median("fp32", ".2f"),
        "Speed, int8": median("int8", ".2f"),
    }
    runs = alternate({"C++": bench("latency")}, repeats)["C++"].runs
    native = {
        name: Trials([{"median": run[name], "p99": run[f"{name}/p99"]} for run in runs])
        for name in ("small", "medium", "large", "large-fp16", "large-int8", "huge", "huge-int8", "attention")
    }
    ends = {"Median": median("median", ".1f"), "p99": median("p99", ".1f")}
    return f"{table('From Python, median', python, columns)}\n\n{table('From C++', native, ends)}"


def rollick(*words: object) -> Figures:
    return run_pinned([sys.executable, "-m", "rollick", *words, "--json"], 2)


def gain_kept(env: str) -> Contender:
    def run(seed: int) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            trained, small, student, untrained = (Path(scratch) / name for name in "abcd")
            rollick("train", "ppo", env, "--steps", "150k", "eval.episodes=0", "--seed", seed, "--out", trained)
            rollick("train", "ppo", env, "ppo.learning_rate=0", "eval.episodes=0", "--steps", 1, "--out", untrained)
            agreement = rollick("export", trained, "--precision", "int8", "--out", small)["agreement"]
            rollick("distill", trained, "--steps", "50k", "eval.episodes=0", "--seed", seed, "--out", student)
            random = rollick("eval", untrained, "--stochastic", "--episodes", EPISODES)["mean_return"]
            whole, narrow, taught = (
                rollick("eval", each, "--episodes", EPISODES)["mean_return"] for each in (trained, small, student)
            )
        kept = {name: (value - random) / (whole - random) for name, value in (("int8", narrow), ("student", taught))}
        return kept | {"random": random, "return": whole, "agreement": agreement}

    return run


def compression(repeats: int) -> str:
    """PPO's defaults for 150,000 steps, which solve neither task. A figure is the share of the policy's gain over a
    random one that is kept, over 20 episodes: in int8, and by `distill`'s student of a quarter of the parameters."""
    columns = {
        "Random": median("random", ".0f"),
        "Trained": median("return", ".0f"),
        "int8 agrees": median("agreement", ".1%"),
        "int8 keeps": every_seed("int8", ".1%"),
        "The student keeps": every_seed("student", ".1%"),
    }
    return table("Env", alternate({env: gain_kept(f"gym:{env}") for env in UNSATURATED}, repeats), columns)
