"""Starting and resuming runs."""

import functools
import signal
import tempfile
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rollick import _native
from rollick._arguments import EnvLike, keyword_options, resolve_env, settings_for, to_toml, toml_value
from rollick._callbacks import Callback, Watchers
from rollick._checks import PathLike, as_dict, as_text, optional_path
from rollick._data import data_of
from rollick._envs.env_arguments import giving, is_stored_as
from rollick._envs.source import EnvSource
from rollick._envs.user_code import GAME_PREFIXES
from rollick._errors import InputError
from rollick._hub import HUB_PREFIX
from rollick._metrics import folder_of
from rollick._policy import Policy, as_policy
from rollick._triples import is_path, kept_in

Start = Callable[[dict[str, Any]], tuple[Path, int]]


def run_watched(
    start: Start, plan: dict[str, Any], watchers: Watchers, env: EnvLike, arguments: Mapping[str, Any]
) -> Policy:
    plan = plan | {"callback": watchers or None, "shows_progress": not plan["quiet"] and watchers.progress is None}
    run = None
    try:
        with giving(arguments):
            run, stop_signal = start(plan)
    finally:
        watchers.close(run)
    if stop_signal:
        try:
            signal.raise_signal(stop_signal)  # The engine deferred the signal while it saved.
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The run is saved; rollick.resume({str(run)!r}) goes on with it.")
            raise
    policy = Policy(run)
    policy._given_env, policy._given_arguments = env, dict(arguments)
    return policy


def is_quiet(quiet: bool, keywords: dict[str, Any]) -> bool:
    """Takes Stable-Baselines3's `verbose` out of the keywords."""
    return not keywords.pop("verbose", True) or bool(quiet)


def train(
    algorithm: str,
    env: EnvLike = None,
    steps: float | None = None,
    *,
    data: Any = None,
    seed: int | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    init: Policy | PathLike | None = None,
    callback: Callback | None = None,
    track: str | Sequence[str] | None = None,
    quiet: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    eval_env: EnvLike = None,
    eval_env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Policy:
    """Trains a policy in a run folder, `out` or a fresh one under runs/, and returns the final policy.

    Args:
        algorithm: "ppo", "sac", "td3", "dqn", "clone", "iql", "q-learning", "alphazero", "muzero" or "ranker".
        env: A native env's name, a Gymnasium id, the path of a Python file or a plug-in, or a function that makes a
            Gymnasium env, a vector env or a PettingZoo env. An env object works too, but cannot be duplicated. For a
            game, its name, a plug-in's path or a class. clone and iql need none.
        steps: When to stop. Default: the preset's rule.
        data: What clone or iql learns from, or what fills a replay: a dict of arrays, the path of an .npz file,
            "minari:ID", or a function from an observation to an action.
        config: A TOML file of options.
        init: A policy, or anything that `load` takes, whose network and weights the run starts from.
        callback: Gets an `Iteration`, which is a dict of metrics. If it returns False, the run saves and stops.
        track: "wandb", "mlflow" or both, which get the options, the metrics and the last policy.
        quiet: Prints nothing.
        env_kwargs: Arguments for the env's constructor, which gets them as they are. For the env "proof", `graph` may
            be triples, as in `rollick.graphs`; they are saved beside the run's folder.
        eval_env: Another env with the same spaces, such as one of held-out scenarios. It picks best.safetensors.
        eval_env_kwargs: Changes to the arguments of that env, or else of a second `env`: numbers, text and lists.
        options: Options by their full names, such as {"ppo.envs": 64, "env.workers": 2}.
        keywords: Options without their section, such as seconds=60, gamma=0.9 or hidden=[128, 128], or by
            Stable-Baselines3's names, such as n_steps=512.

    Ctrl-C saves the run, and then raises KeyboardInterrupt.
    """
    if not isinstance(algorithm, str):
        raise InputError(f"the algorithm comes first, as in train('ppo', env), but got {algorithm!r:.60}")
    quiet = is_quiet(quiet, keywords)
    name, source = ("none", None) if env is None else resolve_env(env)
    eval_name, eval_source = (None, None) if eval_env is None else resolve_env(eval_env)
    changes = [f"{key}={toml_value(value, key)}" for key, value in as_dict("eval_env_kwargs", eval_env_kwargs).items()]
    data_name, data_source = data_of(data)
    plan: dict[str, Any] = {"source": source, "eval_source": eval_source, "data": data_source, "quiet": quiet}
    plan |= {"config": optional_path("config", config), "out": optional_path("out", out)}
    if name == "proof" and not is_path(graph := as_dict("env_kwargs", env_kwargs).get("graph", "")):
        env_kwargs = {**(env_kwargs or {}), "graph": kept_in(plan["out"].parent if out else Path("runs"), graph)}
    with ExitStack() as stack:
        if isinstance(init, Policy) or (isinstance(init, str) and init.startswith(HUB_PREFIX)):
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "init.safetensors")
            as_policy(init).save(path)
            init = path
        named: dict[str, Any] = {"run.steps": steps, "run.seed": seed, "run.data": data_name, "run.init": init}
        named |= {"eval.env": eval_name, "eval.env_options": changes or None}
        settings, arguments = settings_for(name, source, options, env_kwargs, named | keyword_options(keywords))
        env = env if source else None
        watchers = Watchers(callback, track, quiet, env, arguments)
        policy = run_watched(
            functools.partial(_native.train, as_text("algorithm", algorithm).lower(), name, settings),
            plan,
            watchers,
            env,
            arguments,
        )
    policy._given_eval_env = eval_env if eval_source else None
    return policy


def check_same_arguments(run: PathLike, arguments: Mapping[str, Any]) -> None:
    try:
        stored = tomllib.loads(Path(run, "config.toml").read_text("utf-8-sig")).get("env", {}).get("kwargs", {})
    except (OSError, ValueError):
        return  # The engine says what is wrong with the run.
    for name, value in arguments.items():
        if name not in stored or not is_stored_as(value, stored[name]):
            raise InputError(f"resume cannot change the env's argument {name!r}; train(..., init=run) starts a new run")


def source_to_resume(env: EnvLike) -> EnvSource | None:
    name, source = ("", None) if env is None else resolve_env(env)
    if name.startswith(("gym:", *GAME_PREFIXES)):
        return source or EnvSource(name)
    if name and source is None:
        raise InputError(f"a run knows its native env, so leave out {name!r}")
    return source


def resume(
    run: Policy | PathLike,
    env: EnvLike = None,
    *,
    steps: float | None = None,
    seconds: float | None = None,
    out: PathLike | None = None,
    callback: Callback | None = None,
    track: str | Sequence[str] | None = None,
    quiet: bool = False,
    options: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    eval_env: EnvLike = None,
    **keywords: Any,
) -> Policy:
    """Continues a run from its newest checkpoint. `steps` and `seconds` are new totals.

    With `out`, the run stays as it is, and a branch goes on in that new folder. It keeps Adam's state, the normalisers,
    the replay and the step count, and `keywords` or `options` may change its hyperparameters.

    Pass `env` or `eval_env` if the run cannot rebuild it by name, as when it came from a lambda, and `env_kwargs` for
    those of the env's arguments that the run could not store.
    """
    quiet = is_quiet(quiet, keywords)
    arguments = as_dict("env_kwargs", env_kwargs)
    folder = folder_of(run)
    check_same_arguments(folder, arguments)
    if isinstance(run, Policy):
        env = run._given_env if env is None else env
        eval_env = run._given_eval_env if eval_env is None else eval_env
        arguments = run._given_arguments | arguments
    settings = to_toml(options, None, {"run.steps": steps, "run.seconds": seconds} | keyword_options(keywords))
    plan: dict[str, Any] = {"source": source_to_resume(env), "eval_source": source_to_resume(eval_env)}
    plan |= {"quiet": quiet, "out": optional_path("out", out)}
    watchers = Watchers(callback, track, quiet, env, arguments)
    policy = run_watched(functools.partial(_native.resume, folder, settings), plan, watchers, env, arguments)
    policy._given_eval_env = eval_env
    return policy
