"""Who watches a run: the user's callback, trackers, and a notebook."""

import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rollick import _native
from rollick._arguments import EnvLike
from rollick._envs.user_code import is_env
from rollick._errors import InputError
from rollick._metrics import read_rows
from rollick._notebook import LiveProgress, in_notebook
from rollick._policy import Policy
from rollick._tracking import Tracking


class Iteration(dict[str, float]):
    """What a callback gets: a dict of the iteration's metrics, which also reaches the run while the callback lasts."""

    def _attach(self, native: _native.Iteration, env: EnvLike, arguments: Mapping[str, Any]) -> None:
        self._native, self._env, self._arguments = native, env, arguments
        self._logged = dict(self)
        self._policy: Policy | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    @property
    def policy(self) -> Policy:
        """A copy of the present policy."""
        if self._policy is None:
            self._policy = Policy._of(
                _native.Policy.from_bytes(self._native.policy(), True), self._env, self._arguments
            )
        return self._policy

    def log(self, name: str, value: float) -> None:
        """Adds a metric to this iteration's row, in the run's files and its trackers."""
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_./-]+", name) or name in self._logged:
            raise InputError(f"a metric needs a new name of letters, digits and _./-, but got {name!r:.60}")
        if not isinstance(value, numbers.Real) and getattr(value, "shape", None) != ():
            raise InputError(f"the metric {name} takes one number, but got {value!r:.60}")
        self._native.add_metric(name, float(value))
        self[name] = self._logged[name] = float(value)


Callback = Callable[[Iteration], bool | None]


class Watchers:
    """The engine calls this after each iteration."""

    def __init__(
        self,
        callback: Callback | None,
        track: str | Sequence[str] | None,
        quiet: bool,
        env: EnvLike,
        arguments: Mapping[str, Any],
    ) -> None:
        if callback is not None and not callable(callback):
            raise InputError(f"callback takes a function of the metrics, but got {callback!r:.60}")
        self.callback = callback
        self.env = None if is_env(env) else env  # To evaluate in the object itself would break its episode.
        self.arguments = arguments
        names = [] if track is None else track if isinstance(track, list | tuple) else [track]
        self.trackings = [Tracking(name, quiet) for name in names]
        self.progress = LiveProgress() if not quiet and in_notebook() else None
        self.has_started = False

    def __bool__(self) -> bool:
        return bool(self.callback is not None or self.trackings or self.progress)

    def __call__(self, row: dict[str, float], native: _native.Iteration) -> bool:
        iteration = Iteration(row)
        iteration._attach(native, self.env, self.arguments)
        answer = None if self.callback is None else self.callback(iteration)
        if (self.trackings or self.progress) and (run := native.run) is not None:  # Only the first rank has the folder.
            for tracking in self.trackings:
                tracking.add(run, iteration._logged)
            if self.progress:
                for each in [row] if self.has_started else [*read_rows(run), row]:
                    self.progress.add_row(each)
                self.progress.update(native.status, row["seconds"], native.seconds_left)
        self.has_started = True
        return answer is None or bool(answer)

    def close(self, run: Path | None) -> None:
        """`run` is None if the training has failed."""
        if self.progress and run is not None:
            self.progress.finish(run)
        for tracking in self.trackings:
            tracking.close(run is not None)
