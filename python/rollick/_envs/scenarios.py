"""How the episodes of an evaluation start in a Python env, and what it says at their ends."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Scenarios:
    """Each list is empty, or has an entry for each episode."""

    seeds: list[int]
    reset_options: list[Any]
    last_infos: dict[int, Any] = field(default_factory=dict)  # The batches fill it, by episode.


PLAYED: ContextVar[Scenarios | None] = ContextVar("scenarios", default=None)


@contextmanager
def playing(scenarios: Scenarios) -> Iterator[None]:
    """Batches that are made meanwhile, but not for training, follow the scenarios."""
    token = PLAYED.set(scenarios)
    try:
        yield
    finally:
        PLAYED.reset(token)


def picklable_part(info: Any) -> dict[Any, Any]:
    """What a worker can send of an info."""
    kept = {}
    for key, value in info.items() if isinstance(info, Mapping) else ():
        with suppress(Exception):  # An object's own code decides what it raises.
            kept[key] = pickle.loads(pickle.dumps(value))
    return kept


def info_of_row(info: Mapping[Any, Any], row: int) -> dict[Any, Any]:
    """One env's part of a vector env's info."""
    own = {}
    for key, values in info.items():
        if str(key).startswith("_") or (f"_{key}" in info and not info[f"_{key}"][row]):
            continue
        with suppress(TypeError, IndexError):  # It is not an array over the envs.
            own[key] = info_of_row(values, row) if isinstance(values, Mapping) else values[row]
    return own
