"""Means of the numbers that envs put in `info`."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

MAX_NAMES = 200
NUMBERS = (int, float, np.integer, np.floating, np.bool_)
InfoSums = dict[str, list[float]]  # For each name, a total and a count.


def accumulate(sums: InfoSums, name: str, total: float, count: float = 1) -> None:
    if name in sums:
        entry = sums[name]
        entry[0] += total
        entry[1] += count
    elif len(sums) < MAX_NAMES:
        sums[name] = [total, count]


def add_info(sums: InfoSums, info: Mapping[Any, Any], ended: bool, prefix: str = "info/") -> None:
    for key, value in info.items():
        if isinstance(value, NUMBERS):
            if math.isfinite(value):
                accumulate(sums, f"{prefix}{key}", float(value))
        elif isinstance(value, dict) and prefix.count("/") < 4:
            add_info(sums, value, False, f"{prefix}{key}/")
    if ended and isinstance(info.get("is_success"), NUMBERS):
        accumulate(sums, "rollout/success_rate", bool(info["is_success"]))


def add_vector_info(sums: InfoSums, info: Mapping[Any, Any], rows: Any, ended: Any, prefix: str = "info/") -> None:
    """`rows` flags the envs that count. A vector env's info has an array for each key, and flags under `_key`."""
    for key, values in info.items():
        if str(key).startswith("_") or key in ("final_info", "final_obs"):
            continue
        present = rows & info.get(f"_{key}", True)
        if isinstance(values, dict) and prefix.count("/") < 4:
            add_vector_info(sums, values, present, False, f"{prefix}{key}/")
        elif isinstance(values, np.ndarray) and values.shape == rows.shape and values.dtype.kind in "fiub":
            chosen = values[present & np.isfinite(values)]
            accumulate(sums, f"{prefix}{key}", float(chosen.sum()), chosen.size)
            if key == "is_success":
                finals = values[present & ended]
                accumulate(sums, "rollout/success_rate", float(np.count_nonzero(finals)), finals.size)


def merge(parts: Iterable[InfoSums]) -> InfoSums:
    merged: InfoSums = {}
    for sums in parts:
        for name, (total, count) in sums.items():
            accumulate(merged, name, total, count)
    return merged


def means(sums: InfoSums) -> dict[str, float]:
    return {
        re.sub(r"[^A-Za-z0-9_./-]", "_", name): float(total / count) for name, (total, count) in sums.items() if count
    }
