"""Reading what runs have logged."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rollick import _native
from rollick._checks import PathLike, as_path, optional_path
from rollick._errors import InputError
from rollick._policy import Policy


def folder_of(run: Policy | PathLike) -> Path:
    if not isinstance(run, Policy):
        return as_path("a run", run)
    if run.run is None:
        raise InputError(
            "this policy has no run folder, so no checkpoints or metrics; train(..., init=policy) starts a run from it"
        )
    return run.run


def read_rows(run: Path) -> list[dict[str, float]]:
    """A last line that is still being written is left out, as is a line of the user's with no step."""
    path = run / "metrics.jsonl"
    try:
        lines = path.read_bytes().split(b"\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; is {run} a run folder?") from None
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line) if b'"step"' in line else {}
            rows += [{key: math.nan if value is None else float(value) for key, value in row.items()}] if row else []
        except (ValueError, TypeError, AttributeError):
            if number < len(lines):
                raise InputError(f"{path}:{number}: expected a JSON object of numbers") from None
    return rows


def read_metrics(run: Policy | PathLike) -> dict[str, NDArray[np.float64]]:
    """A run's metrics as columns, with an entry for each iteration, and NaN where it has none. The run may be going on.

    `pandas.DataFrame` takes the result as it is.
    """
    rows = read_rows(folder_of(run))
    names = dict.fromkeys(["step", "seconds", *(name for row in rows for name in row)])
    return {name: np.array([row.get(name, math.nan) for row in rows], np.float64) for name in names}


def report(*runs: Policy | PathLike, out: PathLike | None = None) -> Path:
    """Writes one HTML page about the runs, and returns its path: by default report.html, in a lone run's folder."""
    if not runs:
        raise InputError("report takes one or more runs")
    return _native.report([folder_of(run) for run in runs], optional_path("out", out))
