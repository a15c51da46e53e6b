"""The section of the report that compares `solve` with our defaults and with Stable-Baselines3 under Optuna."""

import functools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from default_workloads import HELD_OUT, SEEDS, number
from trials import Figures, alternate, run_pinned

SECONDS = 120
TASKS = HELD_OUT | {"MountainCar-v0": 100}  # Gymnasium's has no preset.
CONTENDERS = {
    "solve": ("default_training.py", "solve"),
    "Defaults": ("default_training.py", "rollick"),
    "SB3 with Optuna": ("sb3_optuna.py",),
}
RESAMPLES = 20_000

Scores = NDArray[np.float64]
Returns = Mapping[str, Mapping[str, Sequence[float]]]  # By task, contender and seed.


def run(words: Sequence[str], task: str, seed: int) -> Figures:
    command = [sys.executable, "-O", Path(__file__).with_name(words[0]), *words[1:], task, SECONDS, TASKS[task], seed]
    return run_pinned(command, 2, {"PYGAME_HIDE_SUPPORT_PROMPT": "1"})


def interquartile_mean(scores: Scores) -> Scores:
    """Over the last axis."""
    quarter = scores.shape[-1] // 4
    return np.asarray(np.sort(scores)[..., quarter : scores.shape[-1] - quarter].mean(-1))


def resampled(by_task: Sequence[Scores], random: np.random.Generator) -> Scores:
    """The interquartile means of a bootstrap that draws runs within each task."""
    return interquartile_mean(np.hstack([random.choice(runs, (RESAMPLES, len(runs))) for runs in by_task]))


def verdict(own: Scores, other: Scores, random: np.random.Generator) -> str:
    lead = interquartile_mean(own) - interquartile_mean(other)
    low, high = np.percentile(resampled([own], random) - resampled([other], random), [2.5, 97.5])
    if abs(lead) <= 0.01:
        return "level"
    is_clear = (low > 0 or high < 0) and min(len(own), len(other)) > 1  # One run has no spread to resample.
    return ("clearly " if is_clear else "") + ("ahead" if lead > 0 else "behind")


def comparison(returns: Returns, random_returns: Mapping[str, float]) -> str:
    random = np.random.default_rng(0)
    own, *others = CONTENDERS
    lines = [
        f"| Task | {' | '.join(CONTENDERS)} | Against the defaults | Against SB3 |",
        "|---|" + "---:|" * len(CONTENDERS) + "---|" * len(others),
    ]
    scores: dict[str, list[Scores]] = {name: [] for name in CONTENDERS}
    for task, runs in returns.items():
        best, least = max(map(max, runs.values())), random_returns[task]
        for name in CONTENDERS:
            scores[name].append((np.array(runs[name]) - least) / (best - least))
        cells = ["; ".join(map(number, runs[name])) for name in CONTENDERS]
        cells += [verdict(scores[own][-1], scores[name][-1], random) for name in others]
        lines.append(f"| {task} | {' | '.join(cells)} |")
    overall = []
    for by_task in scores.values():
        low, high = np.percentile(resampled(by_task, random), [2.5, 97.5])
        overall.append(f"{interquartile_mean(np.hstack(by_task)):.2f} ({low:.2f} to {high:.2f})")
    return "\n".join([*lines, f"| Interquartile mean | {' | '.join(overall)} | | |"])


def solve(repeats: int) -> str:
    """Two minutes on two cores, on the held-out envs of `defaults` and on MountainCar with no preset. The defaults are
    PPO's, with their last policy. A cell has each seed's mean return, on episodes that no contender saw. The last row
    scores a random policy as 0 and a task's best run as 1, and has 95% bootstrap intervals. Within 0.01 there is
    level, and a lead is clear if the bootstrap interval of the difference leaves out 0."""
    returns = {}
    for task in TASKS:
        contenders = {name: functools.partial(run, words, task) for name, words in CONTENDERS.items()}
        trials = alternate(contenders, min(repeats, SEEDS))
        returns[task] = {name: own.values("return") for name, own in trials.items()}
    return comparison(returns, {task: run(("default_training.py", "random"), task, 0)["return"] for task in TASKS})
