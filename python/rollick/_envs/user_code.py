"""Imports and inspects the user's modules, classes and functions."""

import importlib
import inspect
import os
import re
import sys
from types import ModuleType
from typing import Any

from rollick._errors import InputError


def is_game(value: Any) -> bool:
    """A game's class, or an object of it."""
    return hasattr(value, "legal_moves") and hasattr(value, "player")


def is_env(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "step") and hasattr(value, "reset")


def check_call(maker: Any, owner: str, *arguments: Any, **keywords: Any) -> None:
    try:
        signature = inspect.signature(maker)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{owner}: {error}") from None


def import_users(module: str, wanted_by: str) -> ModuleType:
    """Imports a module that is installed or in the current folder."""
    if not re.fullmatch(r"\w+(\.\w+)*", module) or module.endswith(".py"):
        raise InputError(f"{wanted_by}: {module!r} is not a module's name; for ./envs/mine.py, write envs.mine")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"{wanted_by}: no module {error.name!r} is installed or in the current folder") from None
