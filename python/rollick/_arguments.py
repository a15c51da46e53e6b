"""Converts a call's arguments for the engine: options to TOML, and an env to its name and source."""

import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from rollick import _native
from rollick._envs.env_arguments import ADAPTER_OPTIONS, stored_form
from rollick._envs.env_file import names_file
from rollick._envs.source import EnvSource
from rollick._envs.user_code import is_env, is_game
from rollick._errors import InputError, suggest

EnvLike = Any

# Stable-Baselines3's names, where ours differ.
ALIASES = {
    "total_timesteps": "steps",
    "n_envs": "envs",
    "n_steps": "horizon",
    "n_epochs": "epochs",
    "batch_size": "minibatch",
    "gae_lambda": "lambda",
    "clip_range": "clip",
    "clip_range_vf": "value_clip",
    "ent_coef": "entropy_bonus",
    "vf_coef": "value_weight",
    "max_grad_norm": "max_gradient_norm",
    "net_arch": "hidden",
}
PREFIXED_SECTIONS = ("env.", "eval.", "curriculum.", "placement.")  # Their keywords read like eval_episodes.


def toml_value(value: Any, name: str) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(float(value) if isinstance(value, float) or abs(value) >= 2**63 else int(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(toml_value(item, name) for item in value)}]"
    if (
        isinstance(value, Mapping)
        and (value or name == "curriculum.stages")
        and all(isinstance(key, str) for key in value)
    ):
        return f"{{{', '.join(f'{toml_value(key, name)} = {toml_value(item, name)}' for key, item in value.items())}}}"
    raise InputError(f"{name} is {value!r:.60}, but a run stores only numbers, text, lists and tables")


def qualify_keywords(algorithm: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Gives keywords their options' full names. A keyword omits its section, unless that is in PREFIXED_SECTIONS."""
    if not keywords:
        return {}
    names = _native.option_names(algorithm)
    known = {name.partition(".")[2]: name for name in names if not name.startswith(PREFIXED_SECTIONS)}
    known |= {name.replace(".", "_"): name for name in names if name.startswith(PREFIXED_SECTIONS)}
    known |= {"curriculum": "curriculum.stages"} if "curriculum.stages" in names else {}
    known |= {alias: known[name] for alias, name in ALIASES.items() if name in known}
    for key in keywords:
        if key not in known:
            raise InputError(f"unknown option {key!r}; {suggest(key, known)}")
    return {known[key]: value for key, value in keywords.items()}


def to_toml(options: Mapping[str, Any] | None, env_kwargs: Mapping[str, Any] | None, named: Mapping[str, Any]) -> str:
    """An option whose value is None is omitted."""
    merged = {name: value for part in (options or {}, named) for name, value in part.items() if value is not None}
    merged |= {f"env.{name}": value for name, value in (env_kwargs or {}).items()}
    return "".join(f"{toml_value(str(name), name)} = {toml_value(value, name)}\n" for name, value in merged.items())


def in_python(env: str) -> bool:
    return env.startswith(("gym:", "game:", "python:"))


def argument_name(option: str) -> str | None:
    """The constructor's argument that an option of a Python env stands for, if any."""
    name = option.removeprefix("env.")
    return None if name == option or name in (*ADAPTER_OPTIONS, "kwargs") else name.removeprefix("kwargs.")


def stored_stage(stage: Any) -> Any:
    if not isinstance(stage, Mapping):
        return stage
    flat = {key: value for key, value in stage.items() if key != "env" or not isinstance(value, Mapping)}
    flat |= {} if "env" in flat else {f"env.{key}": value for key, value in stage.get("env", {}).items()}
    return {key: stored_form(value) if argument_name(str(key)) else value for key, value in flat.items()}


def settings_for(
    env: str,
    source: EnvSource | None,
    options: Mapping[str, Any] | None,
    env_kwargs: Mapping[str, Any] | None,
    named: Mapping[str, Any],
) -> tuple[str, dict[str, Any]]:
    """`to_toml` for this env, and the arguments of its constructor if it is written in Python."""
    if not in_python(env):
        return to_toml(options, env_kwargs, named), {}
    merged = {str(name): value for part in (options or {}, named) for name, value in part.items() if value is not None}
    for name, value in (env_kwargs or {}).items():
        is_own = name in ADAPTER_OPTIONS and (source or EnvSource(env)).constructor_names(name)
        merged[f"env.kwargs.{name}" if is_own else f"env.{name}"] = value
    if isinstance(merged.get("env.kwargs"), Mapping):
        merged |= {f"env.kwargs.{name}": value for name, value in merged.pop("env.kwargs").items()}
    if isinstance(merged.get("curriculum.stages"), list | tuple):
        merged["curriculum.stages"] = [stored_stage(stage) for stage in merged["curriculum.stages"]]
    arguments = {key: value for option, value in merged.items() if (key := argument_name(option))}
    stored = {option: stored_form(value) if argument_name(option) else value for option, value in merged.items()}
    return to_toml(stored, None, {}), arguments


def stored_name(given: Any) -> str:
    if is_env(given) or not callable(given):
        spec = getattr(given, "spec", None)
        return f"python:{getattr(spec, 'id', None) or type(getattr(given, 'unwrapped', given)).__name__}"
    module, name = getattr(given, "__module__", None) or "", getattr(given, "__name__", "factory")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is given:
        return f"{'game' if is_game(given) else 'gym'}:{module}:{name}"
    return f"python:{name if name.isidentifier() else 'factory'}"


def resolve_env(env: EnvLike) -> tuple[str, EnvSource | None]:
    """The env's name for the engine, and its source unless the name is enough."""
    if isinstance(env, str | os.PathLike) and names_file(text := os.fspath(env)):
        return f"gym:{os.path.abspath(text.removeprefix('gym:'))}", None
    if isinstance(env, os.PathLike):
        return os.path.abspath(env), None
    if isinstance(env, str):
        bare_id = not in_python(env) and (":" in env or re.search(r"-v\d+$", env))
        return (f"gym:{env}" if bare_id and env not in _native.env_names() and not os.path.isfile(env) else env), None
    if type(env).__module__ == "rollick.games":
        raise InputError("pass the game's name or class here, with its options as env_kwargs")
    if not (is_env(env) or is_game(env) or callable(env)):
        raise InputError(
            f"expected an env's name, a Gymnasium id, a function that makes an env, or an env: {env!r:.80}"
        )
    return stored_name(env), EnvSource(stored_name(env), env)
