"""The package's errors. The bindings translate the engine's errors into these."""

import difflib
import errno
import importlib
from collections.abc import Iterable
from types import ModuleType


class Error(RuntimeError):
    """Work that had started could not go on: a NaN, an empty action mask, a dead worker, a full disk."""

    __module__ = "rollick"


class InputError(Error, ValueError):
    """An option, name, space or file that rollick was given is wrong."""

    __module__ = "rollick"


class BadValueError(Exception):
    """A malformed observation, mask or step result. The message is a noun phrase; the caller adds its origin."""


def write_failure(path: object, error: OSError) -> Error:
    """A full disk is a failure of the work, and any other cause is a fault of the path."""
    is_full = errno.errorcode.get(error.errno or 0) in ("ENOSPC", "EDQUOT", "EFBIG")
    return (Error if is_full else InputError)(f"cannot write {path}: {error.strerror}")


def suggest(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, 1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"expected one of {', '.join(names)}"


def import_extra(module: str, purpose: str, extra: str = "gym") -> ModuleType:
    """Imports a library of one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs {error.name}: run 'pip install \".[{extra}]\"' in rollick's folder"
        ) from None
