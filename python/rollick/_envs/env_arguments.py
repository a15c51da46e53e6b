"""The arguments of a Python env's constructor, as a run stores them and as the constructor gets them.

A value that TOML lacks is stored as a table with a `__type__`. A table keeps the order of its keys in `__order__`.
A value that cannot be stored leaves only the name of its class, and has to be given again.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from rollick._errors import InputError

ADAPTER_OPTIONS = (
    "max_steps",
    "wrappers",
    "detect_images",
    "atari_preprocessing",
    "masks",
    "mask_order",
    "policy_per",
    "workers",
    "step_timeout",
)
TYPE, ORDER = "__type__", "__order__"
MOST_DOTS, MOST_CHARACTERS = 990, 500_000  # What a line of a config, and a whole one, may hold.

GIVEN: ContextVar[Mapping[str, Any] | None] = ContextVar("given_arguments", default=None)


@contextmanager
def giving(arguments: Mapping[str, Any]) -> Iterator[None]:
    """Envs that are opened meanwhile get these very objects, in place of copies made from their stored form."""
    token = GIVEN.set(arguments)
    try:
        yield
    finally:
        GIVEN.reset(token)


def encode(value: Any) -> Any:
    kind = type(value)
    if kind in (bool, float, str) or (kind is int and abs(value) < 2**63):
        return value
    if value is None:
        return {TYPE: "None"}
    if kind is list:
        return [encode(item) for item in value]
    if kind is tuple:
        return {TYPE: "tuple", "items": encode(list(value))}
    if kind is dict:
        if not value or not all(type(key) is str and re.fullmatch(r"(?!__)\w+", key, re.ASCII) for key in value):
            return {TYPE: "dict", "items": encode([list(pair) for pair in value.items()])}
        order = {} if list(value) == sorted(value) else {ORDER: list(value)}
        return {key: encode(item) for key, item in value.items()} | order
    if isinstance(value, Path):
        return {TYPE: "path", "text": str(value)}
    is_array = kind is np.ndarray
    if (is_array or isinstance(value, np.generic)) and value.dtype.kind in "biufU" and value.size < MOST_CHARACTERS:
        shape = {"shape": list(value.shape)} if is_array else {}
        return {TYPE: "numpy", "dtype": value.dtype.str, "items": encode(value.ravel().tolist())} | shape
    raise TypeError(kind)


def stored_form(value: Any) -> Any:
    try:
        text = json.dumps(data := encode(value), ensure_ascii=False)
        if text.count(".") <= MOST_DOTS and len(text.encode()) <= MOST_CHARACTERS:
            return data
    except (TypeError, RecursionError, UnicodeError):
        pass
    return {TYPE: "object", "class": type(value).__name__}


def is_stored_as(value: Any, data: Any) -> bool:
    return json.dumps(stored_form(value), sort_keys=True) == json.dumps(data, sort_keys=True)


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    match data.get(TYPE):
        case None:
            return {key: decode(data[key]) for key in (*data.get(ORDER, ()), *data) if key in data and key != ORDER}
        case "None":
            return None
        case "tuple":
            return tuple(decode(data["items"]))
        case "dict":
            return dict(decode(data["items"]))
        case "path":
            return Path(data["text"])
        case "numpy":
            array = np.array(data["items"], data["dtype"])
            return array.reshape(data["shape"]) if "shape" in data else array[0]
    raise ValueError(data[TYPE])


def constructor_arguments(stored: Mapping[str, Any], env: str) -> dict[str, Any]:
    given = GIVEN.get() or {}
    arguments = {}
    for name, data in stored.items():
        if name in given and is_stored_as(given[name], data):
            arguments[name] = given[name]
        elif isinstance(data, dict) and data.get(TYPE) == "object":
            raise InputError(
                f"the argument {name!r} of {env} was a {data.get('class')}, which a run cannot store, so pass it "
                f"again, as in rollick.evaluate(run, env_kwargs={{{name!r}: ...}}) or "
                "rollick.resume(run, env_kwargs=...)"
            )
        else:
            try:
                arguments[name] = decode(data)
            except (KeyError, IndexError, TypeError, ValueError):
                raise InputError(f"env.kwargs.{name} has a table with a {TYPE} that cannot be read") from None
    return arguments
