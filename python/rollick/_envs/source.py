"""What a user means by an env: a name, a function that makes one, or the object itself."""

import importlib
import inspect
import os
import re
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from rollick import _native
from rollick._errors import InputError, import_extra

EnvLike = Any


@dataclass(frozen=True)
class Source:
    name: str  # What the run stores. One that starts with "gym:" is enough to make the env again.
    given: Any = None  # The user's factory or env.

    @property
    def is_object(self) -> bool:
        return is_env(self.given)

    def open(self, options_toml: str) -> Any:
        """The engine calls this. Gymnasium is not imported before."""
        if self.name.startswith("game:") or is_game(self.given):
            from rollick._envs.game_adapter import OpenedGame

            return OpenedGame(self, options_toml)
        import_extra("gymnasium", self.name)
        from rollick._envs.env_adapter import OpenedEnv

        return OpenedEnv(self, options_toml)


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


def name_of(given: Any) -> str:
    if is_env(given) or not callable(given):
        spec = getattr(given, "spec", None)
        return f"python:{getattr(spec, 'id', None) or type(getattr(given, 'unwrapped', given)).__name__}"
    module, name = getattr(given, "__module__", None) or "", getattr(given, "__name__", "factory")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is given:
        return f"{'game' if is_game(given) else 'gym'}:{module}:{name}"
    return f"python:{name if name.isidentifier() else 'factory'}"


def choose(env: EnvLike) -> tuple[str, Source | None]:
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
    return name_of(env), Source(name_of(env), env)
