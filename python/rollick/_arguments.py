"""Converts a call's arguments for the engine: options to TOML, and an env to its name and source."""

import json
import numbers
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
    "buffer_size": "replay",
    "learning_starts": "warmup",
    "target_policy_noise": "target_noise",
    "exploration_initial_eps": "initial_epsilon",
    "exploration_final_eps": "final_epsilon",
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


def positive(keywords: dict[str, Any], name: str, default: float) -> float:
    value = keywords.pop(name, default)
    if not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InputError(f"{name} takes a number above 0, but got {value!r:.60}")
    return float(value)


def from_replay_keywords(algorithm: str, given: Mapping[str, Any], steps: float | None) -> dict[str, Any]:
    """Converts the keywords of Stable-Baselines3's SAC, TD3 and DQN that count in another way than our options."""
    keywords = {name: value for name, value in given.items() if value is not None}
    if "n_steps" in keywords:
        keywords["n_step"] = keywords.pop("n_steps")
    usual_period = 4 if algorithm == "dqn" else 1
    envs = positive(dict(keywords), "envs" if "envs" in keywords else "n_envs", 1)
    sets_ratio = any(name in keywords for name in ("train_freq", "gradient_steps", "target_update_interval"))
    period = positive(keywords, "train_freq", usual_period) * envs
    if keywords.get("gradient_steps") == -1:
        keywords["gradient_steps"] = period
    ratio = positive(keywords, "gradient_steps", 1) / period
    if sets_ratio:
        ratio = keywords.setdefault("updates_per_step", ratio)
    if "target_update_interval" in keywords:
        interval = positive(keywords, "target_update_interval", 1)
        # Its DQN counts env steps here, and a copy made between two rounds of updates changes nothing.
        keywords["target_every"] = max(1, round(max(interval, period) * ratio if algorithm == "dqn" else interval))
    if algorithm == "dqn" and "exploration_fraction" in keywords:
        total = steps or keywords.get("total_timesteps")
        if not isinstance(total, numbers.Real):
            raise InputError("exploration_fraction needs steps; or set exploration_steps in its place")
        keywords["exploration_steps"] = max(1, round(positive(keywords, "exploration_fraction", 1) * float(total)))
    if algorithm == "sac" and "ent_coef" in keywords:
        text = str(keywords.pop("ent_coef"))
        keywords["learn_temperature"] = text.startswith("auto")
        keywords["temperature"] = text.removeprefix("auto").removeprefix("_") or 1
    if keywords.get("target_entropy") == "auto":
        del keywords["target_entropy"]
    return keywords


def qualify_keywords(algorithm: str, keywords: Mapping[str, Any], steps: float | None = None) -> dict[str, Any]:
    """Gives keywords their options' full names. A keyword omits its section, unless that is in PREFIXED_SECTIONS."""
    if not keywords:
        return {}
    names = _native.option_names(algorithm)
    if f"{algorithm}.updates_per_step" in names:
        keywords = from_replay_keywords(algorithm, keywords, steps)
    known = {name.partition(".")[2]: name for name in names if not name.startswith(PREFIXED_SECTIONS)}
    known |= {name.replace(".", "_"): name for name in names if name.startswith(PREFIXED_SECTIONS)}
    if "search.precision" in names:
        known |= {"precision": "run.precision", "search_precision": "search.precision"}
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
