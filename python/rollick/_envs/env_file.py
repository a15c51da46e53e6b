"""Finds the env or the game in a Python file."""

import importlib.util
import inspect
import sys
import zlib
from pathlib import Path
from types import ModuleType
from typing import Any

from rollick._envs.user_code import GAME_PREFIXES, is_game
from rollick._errors import InputError, suggest


def names_file(name: str) -> bool:
    return not name.startswith(GAME_PREFIXES) and (name.endswith(".py") or ".py:" in name)


def registered_ids() -> dict[str, Any]:
    return dict(getattr(sys.modules.get("gymnasium"), "registry", {}))


def load_file(path: Path) -> tuple[ModuleType, list[str]]:
    """Runs the file, with its folder's modules importable. Also returns the Gymnasium ids that it registers."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    # The file's own name may be a library's, such as random.py.
    spec: Any = importlib.util.spec_from_file_location(f"{path.stem}_{zlib.crc32(bytes(path)):08x}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    earlier = registered_ids()
    spec.loader.exec_module(module)
    own = (module.__name__, path.stem)
    added = [(name, entry.entry_point) for name, entry in registered_ids().items() if earlier.get(name) is not entry]
    return module, [
        name for name, entry in added if (getattr(entry, "__module__", "") or str(entry).partition(":")[0]) in own
    ]


def is_env_class(value: Any) -> bool:
    is_wrapper = any("Wrapper" in base.__name__ for base in value.__mro__[1:])
    return not inspect.isabstract(value) and (
        is_game(value) or (hasattr(value, "step") and hasattr(value, "reset") and not is_wrapper)
    )


LOADED: dict[tuple[Path, float], tuple[ModuleType, list[str]]] = {}


def find_in_file(name: str) -> Any:
    """The class or function that "gym:FILE" or "gym:FILE:NAME" stands for, or the id that the file registers."""
    file, _, wanted = name.removeprefix("gym:").rpartition(".py")
    path, wanted = Path(f"{file}.py"), wanted.removeprefix(":")
    version = (path, path.stat().st_mtime if path.is_file() else 0.0)
    if version not in LOADED:
        LOADED[version] = load_file(path)
    module, ids = LOADED[version]
    public = {key: value for key, value in vars(module).items() if callable(value) and not key.startswith("_")}
    own = {key: value for key, value in public.items() if getattr(value, "__module__", None) == module.__name__}
    if wanted:
        if wanted not in ids and not callable(getattr(module, wanted, None)):
            raise InputError(f"{path} has no {wanted!r}; {suggest(wanted, [*own, *ids])}")
        return wanted if wanted in ids else getattr(module, wanted)
    classes = {value: key for key, value in own.items() if isinstance(value, type) and is_env_class(value)}
    if len(ids) == 1 and len(classes) <= 1:
        return ids[0]  # It may have a time limit.
    if len(classes) == 1 and not ids:
        return next(iter(classes))
    found = f"has several envs ({', '.join([*classes.values(), *ids])})" if classes or ids else "defines no env class"
    raise InputError(f"{path} {found}; name the class or function that makes the env, as in {path}:NAME")
