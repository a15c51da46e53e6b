"""Imports and inspects the user's modules, classes and functions."""

import importlib
import inspect
import os
import re
import sys
from types import ModuleType
from typing import Any

from rollick._errors import InputError

GAME_PREFIXES = ("game:", "openspiel:")


def is_game(value: Any) -> bool:
    """Whether `value` is a game class or an instance of one."""
    return hasattr(value, "legal_moves") and hasattr(value, "player")


def is_env(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "step") and hasattr(value, "reset")


def check_call(function: Any, label: str, *arguments: Any, **keywords: Any) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{label}: {error}") from None


def takes(function: Any, count: int) -> bool:
    """Whether it is known to be a function that can be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def import_user_module(module: str, label: str) -> ModuleType:
    """Imports a module that is installed or in the current folder."""
    if not re.fullmatch(r"\w+(\.\w+)*", module) or module.endswith(".py"):
        raise InputError(f"{label}: {module!r} is not a module's name; for ./envs/mine.py, write envs.mine")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"{label}: no module {error.name!r} is installed or in the current folder") from None
