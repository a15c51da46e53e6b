"""Searching for the best policy that a budget allows."""

import json
import numbers
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rollick import _native
from rollick._arguments import EnvLike, keyword_options, resolve_env, settings_for
from rollick._checks import PathLike, as_dict, as_text, count, optional_path
from rollick._envs.env_arguments import giving
from rollick._envs.user_code import is_env
from rollick._errors import Error, InputError
from rollick._policy import Policy
from rollick._sweeps import value_of, word_for


class Solution(Policy):
    """The policy that `solve` found, with what is known of it. The names are the keys of `rollick solve --json`."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        super().__init__(result["run"])
        self._take_result(result)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"result": self._result}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._take_result(state["result"])

    def _take_result(self, result: Mapping[str, Any]) -> None:
        self._result = result
        self.mean_return: float | None = result["mean_return"]  # On episodes that played no part in choosing it.
        self.return_interval: tuple[float, ...] | None = tuple(result["return_interval"] or ()) or None
        self.episodes: int = result["episodes"]
        self.algorithm: str = result["algorithm"]
        self.settings: dict[str, Any] = values_of(result["settings"])
        self.config = Path(result["config"])
        self.report = Path(result["report"])
        self.trials: list[dict[str, Any]] = [
            trial | {"settings": values_of(trial["settings"])} for trial in result["trials"]
        ]
        self.importance: list[dict[str, Any]] = result["importance"]


def values_of(settings: Mapping[str, str]) -> dict[str, Any]:
    return {option: value_of(text) for option, text in settings.items()}


def solve(
    env: EnvLike,
    seconds: float | None = None,
    *,
    steps: float | None = None,
    search: Mapping[str, Any] | None = None,
    algorithms: str | Sequence[str] = (),
    seed: int = 0,
    threads: int = 0,
    out: PathLike | None = None,
    config: PathLike | None = None,
    quiet: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Solution:
    """As `rollick solve`: tries algorithms and settings that suit the env, and returns the best policy that it finds.

    Args:
        env: As in `train`, but not an env object, since each trial needs envs of its own.
        seconds: The time for all of it. Default: 300, unless `steps` is given.
        steps: The env steps for all of it, those of evaluations included.
        search: Values or ranges for options, as in `sweep`, in place of the built-in ones.
        algorithms: The ones to try. Default: those that suit the env.
        threads: The cores to use. Default: all.
        out: The run folder. The same call goes on from where it stopped.
        keywords: Options that are fixed in every trial, as in `train`, such as gamma=0.9.
    """
    if is_env(env):
        raise InputError("each trial needs envs of its own, so pass a function that makes the env")
    if isinstance(keywords.get("init"), Policy):
        raise InputError("solve can be resumed, so its init is a path; save the policy first")
    if seconds is not None and (not isinstance(seconds, numbers.Real) or isinstance(seconds, bool)):
        raise InputError(f"seconds takes a number, but got {seconds!r:.60}")
    name, source = resolve_env(env)
    settings, arguments = settings_for(name, source, options, env_kwargs, keyword_options(keywords))
    names = algorithms if isinstance(algorithms, list | tuple) else [algorithms]
    plan = {
        "words": [word_for(*axis) for axis in as_dict("search", search).items()],
        "algorithms": [as_text("algorithms", each).lower() for each in names],
        "seconds": None if seconds is None else float(seconds),
        "steps": None if steps is None else count("steps", steps, 10**15, 1),
        "seed": count("seed", seed, 10**12),
        "threads": count("threads", threads, 1025),
        "out": optional_path("out", out),
        "config": optional_path("config", config),
        "quiet": bool(quiet),
        "source": source,
    }
    with giving(arguments):
        text, stop_signal = _native.solve(name, settings, plan)
    result = json.loads(text)
    if stop_signal:
        advice = f"The search is saved; the same call with out={result['run']!r} goes on with it."
        try:
            signal.raise_signal(stop_signal)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(advice)
            raise
        raise Error(advice)
    solution = Solution(result)
    solution._given_env, solution._given_arguments = env if source else None, dict(arguments)
    return solution
