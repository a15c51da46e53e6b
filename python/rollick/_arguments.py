"""Converts a call's arguments for the engine: options to TOML, and an env to its name and source."""

import json
import math
import numbers
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from rollick import _native
from rollick._checks import as_dict, as_text
from rollick._envs.env_arguments import ADAPTER_OPTIONS, stored_form
from rollick._envs.env_file import names_file
from rollick._envs.source import EnvSource
from rollick._envs.user_code import GAME_PREFIXES, is_env, is_game
from rollick._errors import InputError

EnvLike = Any

# The classes of torch.nn that network.activation has, as they are made with no arguments.
ACTIVATIONS = {
    "Tanh": "tanh",
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
    "Sigmoid": "sigmoid",
    "SiLU": "silu",
    "GELU": "gelu",
    "Softplus": "softplus",
    "Mish": "mish",
}


def toml_value(value: Any, name: str) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | bool):
        return as_text(name, json.dumps(value, ensure_ascii=False))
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
    is_schedule = callable(value) and name.endswith(("learning_rate", "clip_range"))
    hint = "; a schedule is a list, such as [3e-4, 0]" if is_schedule else ""
    raise InputError(f"{name} is {value!r:.60}, but a run stores only numbers, text, lists and tables{hint}")


def from_policy_kwargs(given: Any) -> dict[str, Any]:
    """Stable-Baselines3's policy_kwargs as keywords."""
    keywords = as_dict("policy_kwargs", given)
    if isinstance(sizes := keywords.get("net_arch"), Mapping):
        if "vf" in sizes and list(sizes["vf"]) != list(sizes.get("pi", ())):
            raise InputError("here the actor and the critic have the same net_arch; rollick.from_sb3 takes any model")
        keywords |= {"net_arch": sizes.get("pi", []), "critic_hidden": sizes.get("qf")}
    if "activation_fn" in keywords:
        name = getattr(keywords["activation_fn"], "__name__", "")
        if name not in ACTIVATIONS:
            raise InputError(f"activation_fn takes one of torch.nn's {', '.join(ACTIVATIONS)}; or use activation=")
        keywords |= {"activation_fn": None, "activation": ACTIVATIONS[name]}
    if isinstance(keywords.get("log_std_init"), numbers.Real):
        keywords["initial_std"] = math.exp(keywords.pop("log_std_init"))
    for name in as_dict("policy_kwargs", given).keys() - {"net_arch", "activation_fn", "log_std_init"}:
        raise InputError(
            f"policy_kwargs takes no {name!r} here; rollick.from_sb3 imports a model that was made with it"
        )
    return keywords


def keyword_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The engine finds each keyword's option. These few hold Python objects, so they are converted here."""
    options = dict(keywords)
    options |= from_policy_kwargs(options.pop("policy_kwargs", None))
    for name in ("curriculum", "curriculum_stages"):
        if name in options:
            options["curriculum.stages"] = options.pop(name)
    return options


def to_toml(options: Mapping[str, Any] | None, env_kwargs: Mapping[str, Any] | None, named: Mapping[str, Any]) -> str:
    """An option whose value is None is omitted."""
    merged = {
        name: value
        for part in (as_dict("options", options), named)
        for name, value in part.items()
        if value is not None
    }
    merged |= {f"env.{name}": value for name, value in as_dict("env_kwargs", env_kwargs).items()}
    return "".join(f"{toml_value(str(name), name)} = {toml_value(value, name)}\n" for name, value in merged.items())


def in_python(env: str) -> bool:
    return env.startswith(("gym:", "python:", *GAME_PREFIXES))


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
    merged = {
        str(name): value
        for part in (as_dict("options", options), named)
        for name, value in part.items()
        if value is not None
    }
    for name, value in as_dict("env_kwargs", env_kwargs).items():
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
    if isinstance(env, str | os.PathLike) and names_file(text := as_text("env", os.fspath(env))):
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
