"""Checks the arguments of public functions, so that a wrong type gets an InputError that names it."""

import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rollick._errors import InputError

PathLike = str | os.PathLike[str]


def count(name: str, value: Any, limit: int = 2**31, least: int = 0) -> int:
    if not isinstance(value, int | float | np.integer) or value % 1 or not least <= value < limit:
        raise InputError(f"{name} takes a whole number from {least} to {limit - 1:,}, but got {value!r:.60}")
    return int(value)


def as_path(name: str, value: Any) -> Path:
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{name} takes a path, but got {value!r:.60}")
    return Path(text)


def optional_path(name: str, value: Any) -> Path | str:
    """The engine takes empty text for no path."""
    return "" if value is None or (isinstance(value, str) and not value) else as_path(name, value)


def as_dict(name: str, value: Any) -> dict[Any, Any]:
    """None counts as empty."""
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{name} takes a dict, but got {value!r:.60}")
    return dict(value or {})


def as_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} takes text, but got {value!r:.60}")
    if re.search("[\ud800-\udfff]", value):
        raise InputError(f"{name} has bytes that are not UTF-8: {value!r:.60}")
    return value


def sampling_seed(stochastic: bool, seed: Any) -> int | None:
    """None for the likeliest action."""
    try:
        return (secrets.randbits(64) if seed is None else int(seed) % 2**64) if stochastic else None
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"seed takes a whole number, but got {seed!r:.60}") from None
