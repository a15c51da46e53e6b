"""Checks integer arguments."""

from typing import Any

import numpy as np

from rollick._errors import InputError


def count(name: str, value: Any, limit: int = 2**31, least: int = 0) -> int:
    if not isinstance(value, int | float | np.integer) or value % 1 or not least <= value < limit:
        raise InputError(f"{name} takes a whole number from {least} to {limit - 1:,}, but got {value!r:.60}")
    return int(value)
