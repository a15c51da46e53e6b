"""Converts a call's arguments for the engine: options to TOML, and an env to its name and source."""

import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from rollick import _native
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
    advice = "; for any other, pass a function that makes the env" if name.startswith("env.") else ""
    raise InputError(f"{name} is {value!r:.60}, but a run stores only numbers, text, lists and tables{advice}")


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
    if isinstance(env, os.PathLike):
        return os.path.abspath(env), None
    if isinstance(env, str):
        bare_id = not env.startswith(("gym:", "game:", "python:")) and (":" in env or re.search(r"-v\d+$", env))
        return (f"gym:{env}" if bare_id and env not in _native.env_names() and not os.path.isfile(env) else env), None
    if type(env).__module__ == "rollick.games":
        raise InputError("pass the game's name or class here, with its options as env_kwargs")
    if not (is_env(env) or is_game(env) or callable(env)):
        raise InputError(
            f"expected an env's name, a Gymnasium id, a function that makes an env, or an env: {env!r:.80}"
        )
    return stored_name(env), EnvSource(stored_name(env), env)
