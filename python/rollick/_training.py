"""Starting and resuming runs."""

import signal
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rollick import _native
from rollick._arguments import EnvLike, qualify_keywords, resolve_env, settings_for, to_toml
from rollick._data import data_of
from rollick._envs.env_arguments import giving, is_stored_as
from rollick._envs.source import EnvSource
from rollick._errors import InputError
from rollick._policy import PathLike, Policy

Callback = Callable[[dict[str, float]], bool | None]


def check_callback(callback: Callback | None) -> None:
    if callback is not None and not callable(callback):
        raise InputError(f"callback takes a function of the metrics, but got {callback!r:.60}")


def finish_run(run: Path, stop_signal: int, env: EnvLike, arguments: Mapping[str, Any]) -> Policy:
    if stop_signal:
        try:
            signal.raise_signal(stop_signal)  # The engine deferred the signal while it saved.
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The run is saved; rollick.resume({str(run)!r}) goes on with it.")
            raise
    policy = Policy(run)
    policy._given_env, policy._given_arguments = env, dict(arguments)
    return policy


def train(
    algorithm: str,
    env: EnvLike = None,
    steps: float | None = None,
    *,
    data: Any = None,
    seed: int | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Policy:
    """Trains a policy in a run folder, `out` or a fresh one under runs/, and returns the final policy.

    Args:
        algorithm: "ppo", "sac", "td3", "dqn", "clone", "iql", "q-learning", "alphazero" or "muzero".
        env: A native env's name, a Gymnasium id, the path of a Python file or a plug-in, or a function that makes a
            Gymnasium env, a vector env or a PettingZoo env. An env object works too, but cannot be duplicated. For a
            game, its name, a plug-in's path or a class. clone and iql need none.
        steps: When to stop. Default: the preset's rule.
        data: What clone or iql learns from, or what fills a replay: a dict of arrays, the path of an .npz file,
            "minari:ID", or a function from an observation to an action.
        config: A TOML file of options.
        callback: Gets each iteration's row of metrics.jsonl. If it returns False, the run saves and stops.
        quiet: Prints no progress.
        env_kwargs: Arguments for the env's constructor, which gets them as they are.
        options: Options by their full names, such as {"ppo.envs": 64, "env.workers": 2}.
        keywords: Options without their section, such as seconds=60, gamma=0.9 or hidden=[128, 128], or by
            Stable-Baselines3's names, such as n_steps=512.

    Ctrl-C saves the run, and then raises KeyboardInterrupt.
    """
    if not isinstance(algorithm, str):
        raise InputError(f"the algorithm comes first, as in train('ppo', env), but got {algorithm!r:.60}")
    check_callback(callback)
    algorithm = algorithm.lower()
    name, source = ("none", None) if env is None else resolve_env(env)
    data_name, data_source = data_of(data)
    named = {"run.steps": steps, "run.seed": seed, "run.data": data_name} | qualify_keywords(algorithm, keywords, steps)
    settings, arguments = settings_for(name, source, options, env_kwargs, named)
    with giving(arguments):
        run, stop_signal = _native.train(
            algorithm, name, source, settings, config, out, bool(quiet), callback, data_source
        )
    return finish_run(run, stop_signal, env if source else None, arguments)


def check_same_arguments(run: PathLike, arguments: Mapping[str, Any]) -> None:
    try:
        stored = tomllib.loads(Path(run, "config.toml").read_text("utf-8-sig")).get("env", {}).get("kwargs", {})
    except (OSError, ValueError):
        return  # The engine says what is wrong with the run.
    for name, value in arguments.items():
        if name not in stored or not is_stored_as(value, stored[name]):
            raise InputError(f"resume cannot change the env's argument {name!r}; train(..., init=run) starts a new run")


def resume(
    run: Policy | PathLike,
    env: EnvLike = None,
    *,
    steps: float | None = None,
    seconds: float | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    options: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Policy:
    """Continues a run from its newest checkpoint. `steps` and `seconds` are new totals.

    Pass `env` if the run cannot rebuild its Python env by name, as when it came from a lambda, and
    `env_kwargs` for those of its arguments that the run could not store.
    """
    check_callback(callback)
    arguments = dict(env_kwargs or {})
    if isinstance(run, Policy):
        if run.run is None:
            raise InputError("a bare policy file has no checkpoints; train(..., init=path) starts a run from it")
        env = run._given_env if env is None else env
        arguments = run._given_arguments | arguments
        run = run.run
    check_same_arguments(run, env_kwargs or {})
    name, source = ("", None) if env is None else resolve_env(env)
    if name.startswith(("gym:", "game:")):
        source = source or EnvSource(name)
    elif name and source is None:
        raise InputError(f"a run knows its native env, so leave out {name!r}")
    settings = to_toml(options, None, {"run.steps": steps, "run.seconds": seconds})
    with giving(arguments):
        folder, stop_signal = _native.resume(run, source, settings, bool(quiet), callback)
    return finish_run(folder, stop_signal, env, arguments)
