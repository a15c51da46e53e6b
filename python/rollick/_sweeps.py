"""Training many settings by many seeds."""

import json
import re
import signal
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rollick import _native
from rollick._arguments import EnvLike, keyword_options, resolve_env, settings_for, toml_value
from rollick._checks import PathLike, as_dict, as_text, count, optional_path
from rollick._envs.user_code import is_env
from rollick._errors import Error, InputError
from rollick._policy import Policy


@dataclass(frozen=True)
class Sweep:
    """`ranking` has a dict for each setting, best first, with the keys of `rollick sweep --json`."""

    folder: Path
    best: Policy  # One seed's policy for the best setting.
    best_config: Path
    report: Path
    ranking: list[dict[str, Any]] = field(repr=False)


def word_for(name: Any, values: Any) -> str:
    """One axis of the search, as the command takes it."""
    if isinstance(values, str):
        return f"{name}={values}"
    if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
        raise InputError(
            f"search takes a list of values, or a range such as 'log:1e-4..1e-2', for {name}; got {values!r:.60}"
        )
    texts = (
        each if isinstance(each, str) and re.fullmatch(r"[A-Za-z_]+", each) else toml_value(each, name)
        for each in values
    )
    return f"{name}={','.join(texts)}"


def value_of(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def sweep(
    algorithm: str,
    env: EnvLike,
    search: Mapping[str, Any] | None = None,
    *,
    seeds: int = 3,
    seed: int = 1,
    samples: int | None = None,
    episodes: int = 100,
    stop_early: bool = False,
    threads: int = 0,
    out: PathLike | None = None,
    config: PathLike | None = None,
    quiet: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Sweep:
    """As `rollick sweep`: trains each setting with several seeds, and ranks the settings.

    Args:
        search: For each option that varies, a list of values, or a range as text: "0.9..0.999" or "log:1e-4..1e-2".
        seeds: The trials of each setting, whose seeds count from `seed`.
        samples: Searches this many settings at random, in place of the whole grid. A range needs it.
        episodes: The episodes that score each trial.
        stop_early: Trains in rounds, after each of which only the best third of the settings go on.
        threads: The trials that run at a time. Default: one for each core.
        out: The sweep's folder. The same call goes on from where it stopped.
        keywords: Options for every trial, as in `train`, such as steps=50_000.
    """
    if is_env(env):
        raise InputError("each trial needs envs of its own, so pass a function that makes the env")
    if isinstance(keywords.get("init"), Policy):
        raise InputError("a sweep can be resumed, so its init is a path; save the policy first")
    name, source = resolve_env(env)
    settings, _ = settings_for(name, source, options, env_kwargs, keyword_options(keywords))
    plan = {
        "words": [word_for(*axis) for axis in as_dict("search", search).items()],
        "seeds": count("seeds", seeds, 10_001, 1),
        "seed": count("seed", seed, 10**18),
        "samples": 0 if samples is None else count("samples", samples, 100_001, 1),
        "episodes": count("episodes", episodes, 10**7 + 1, 1),
        "threads": count("threads", threads, 1025),
        "out": optional_path("out", out),
        "config": optional_path("config", config),
        "quiet": bool(quiet),
        "stop_early": bool(stop_early),
        "source": source,
    }
    text, stop_signal = _native.sweep(as_text("algorithm", algorithm).lower(), name, settings, plan)
    result = json.loads(text)
    if stop_signal:
        signal.raise_signal(stop_signal)
        raise Error(f"the sweep was interrupted; the same call with out={result['sweep']!r} goes on")
    for point in result["ranking"]:
        point["settings"] = {option: value_of(value) for option, value in point["settings"].items()}
    best = Policy(result["best_run"])
    best._given_env = env if source else None
    return Sweep(Path(result["sweep"]), best, Path(result["best_config"]), Path(result["report"]), result["ranking"])
