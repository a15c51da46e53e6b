"""The section of the report that compares default settings."""

import queue
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trials import Figures, physical_cores, run_pinned

SECONDS = 30
SEEDS = 3

# Each env, with the episodes that score a policy in it.
TUNED_ON = {
    "HalfCheetah-v5": 10,
    "Reacher-v5": 100,
    "InvertedDoublePendulum-v5": 20,
    "LunarLanderContinuous-v3": 30,
    "Taxi-v4": 100,
    "MiniGrid-DoorKey-5x5-v0": 50,
    "inventory": 50,
}
HELD_OUT = {
    "Walker2d-v5": 20,
    "Ant-v5": 10,
    "BipedalWalker-v3": 10,
    "FrozenLake8x8-v1": 200,
    "Blackjack-v1": 10_000,
    "MiniGrid-LavaGapS6-v0": 50,
    "pricing": 200,
    "battery": 30,
}

Pair = tuple[Figures, Figures]  # rollick's run, and Stable-Baselines3's.


def run_pair(env: str, episodes: int, seed: int, free_cores: "queue.Queue[int]") -> Pair:
    core = free_cores.get()

    def run(library: str, seconds: float) -> Figures:
        command = [sys.executable, "-O", Path(__file__).with_name("default_training.py"), library, env, seconds]
        return run_pinned([*command, episodes, seed], 1, {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}, first_core=core)

    try:
        own = run("rollick", SECONDS)
        peer = run("sb3", own["cpu"])
        print(f"  {seed}/{SEEDS} {env}: rollick {own}, SB3 {peer}", file=sys.stderr)
        return own, peer
    finally:
        free_cores.put(core)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def comparison(heading: str, pairs: dict[str, list[Pair]]) -> str:
    lines = [
        f"| {heading} | rollick | By seed | Steps | Stable-Baselines3 | By seed | Steps | Ahead |",
        "|---|---:|---:|---:|---:|---:|---:|---|",
    ]
    for env, runs in pairs.items():
        cells, means = [env], []
        for side in zip(*runs, strict=True):
            means.append(statistics.mean(run["return"] for run in side))
            steps = statistics.median(run["steps"] for run in side)
            cells += [number(means[-1]), "; ".join(number(run["return"]) for run in side), f"{steps / 1000:,.0f}k"]
        is_level = abs(means[0] - means[1]) <= 0.01 * abs(means[1])
        lines.append(
            f"| {' | '.join(cells)} | {'level' if is_level else 'rollick' if means[0] > means[1] else 'SB3'} |"
        )
    return "\n".join(lines)


def defaults(repeats: int) -> str:
    """PPO with no settings, on envs that have no preset. rollick trains for 30 s on one core, and Stable-Baselines3,
    with VecNormalize, gets the CPU time that rollick took. Each core runs one such pair at a time. A figure is the mean
    return with deterministic actions; within 1% is level. rollick obeys Taxi's action masks, which SB3's PPO cannot."""
    cores = range(len(physical_cores()))
    free_cores: queue.Queue[int] = queue.Queue()
    for core in cores:
        free_cores.put(core)
    seeds = range(1, min(repeats, SEEDS) + 1)
    with ThreadPoolExecutor(len(cores)) as pool:
        jobs = {
            env: [pool.submit(run_pair, env, episodes, seed, free_cores) for seed in seeds]
            for env, episodes in (TUNED_ON | HELD_OUT).items()
        }
    halves = {"Tuned on": TUNED_ON, "Held out": HELD_OUT}
    return "\n\n".join(
        comparison(heading, {env: [job.result() for job in jobs[env]] for env in envs})
        for heading, envs in halves.items()
    )
