"""Python arguments to options, which reach the engine as TOML."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from rollick import _native
from rollick._errors import InputError, hint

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


SPELT_OUT = ("env.", "eval.", "curriculum.", "placement.")


def literal(value: Any, name: str) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(float(value) if isinstance(value, float) or abs(value) >= 2**63 else int(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(literal(item, name) for item in value)}]"
    if (
        isinstance(value, Mapping)
        and (value or name == "curriculum.stages")
        and all(isinstance(key, str) for key in value)
    ):
        return f"{{{', '.join(f'{literal(key, name)} = {literal(item, name)}' for key, item in value.items())}}}"
    advice = "; for any other, pass a function that makes the env" if name.startswith("env.") else ""
    raise InputError(f"{name} is {value!r:.60}, but a run stores only numbers, text, lists and tables{advice}")


def full_names(algorithm: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A keyword is the last part of an option's name. In SPELT_OUT it is all of it, as in eval_episodes."""
    if not keywords:
        return {}
    names = _native.option_names(algorithm)
    known = {name.partition(".")[2]: name for name in names if not name.startswith(SPELT_OUT)}
    known |= {name.replace(".", "_"): name for name in names if name.startswith(SPELT_OUT)}
    known |= {"curriculum": "curriculum.stages"} if "curriculum.stages" in names else {}
    known |= {alias: known[name] for alias, name in ALIASES.items() if name in known}
    for key in keywords:
        if key not in known:
            raise InputError(f"unknown option {key!r}; {hint(key, known)}")
    return {known[key]: value for key, value in keywords.items()}


def to_toml(options: Mapping[str, Any] | None, env_kwargs: Mapping[str, Any] | None, named: Mapping[str, Any]) -> str:
    """An option that is None is left as it was."""
    merged = {name: value for part in (options or {}, named) for name, value in part.items() if value is not None}
    merged |= {f"env.{name}": value for name, value in (env_kwargs or {}).items()}
    return "".join(f"{literal(str(name), name)} = {literal(value, name)}\n" for name, value in merged.items())
