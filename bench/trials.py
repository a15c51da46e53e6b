"""Runs contenders in turn, each in a fresh process pinned to its cores."""

import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Figures = dict[str, float]
Contender = Callable[[int], Figures]  # From a seed to the figures of one run.

SINGLE_THREADED_LIBRARIES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class NotRunError(Exception):
    """A contender cannot be measured on this machine. The message, one line, goes into its row."""


@dataclass
class Trials:
    """One contender's runs, in the order of their seeds; or none, and the reason."""

    runs: list[Figures] = field(default_factory=list)
    reason_not_run: str = ""

    def values(self, figure: str) -> list[float]:
        return [run[figure] for run in self.runs]

    def median(self, figure: str) -> float:
        return statistics.median(self.values(figure))


def physical_cores() -> list[int]:
    """One CPU for each core this process may use, last first, since the first tends to serve interrupts."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0), reverse=True):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values())


def run_pinned(
    command: Sequence[object], cores: int = 1, variables: Mapping[str, str] | None = None, first_core: int = 0
) -> dict[str, Any]:
    """The JSON object that `command` prints. Raises RuntimeError if it fails."""
    words = [str(word) for word in command]
    cpus = physical_cores()[first_core:][:cores]
    done = subprocess.run(
        words,
        env={**os.environ, **SINGLE_THREADED_LIBRARIES, **(variables or {})},
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(f"`{shlex.join(words)}` ended with status {done.returncode}:\n{done.stderr}")
    return dict(json.loads(done.stdout))


def alternate(contenders: Mapping[str, Contender], repeats: int) -> dict[str, Trials]:
    """Runs all contenders on seed 1, then all on seed 2, and so on, so that a slow spell falls on each of them."""
    trials = {name: Trials() for name in contenders}
    for seed in range(1, repeats + 1):
        for name, contender in contenders.items():
            if trials[name].reason_not_run:
                continue
            print(f"  {seed}/{repeats} {name}", file=sys.stderr)
            try:
                trials[name].runs.append(contender(seed))
            except NotRunError as reason:
                trials[name] = Trials(reason_not_run=str(reason))
    return trials
