from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rollick._layout import Flat, Numbers
from rollick._source import Source

_Path: TypeAlias = str | PathLike[str]
_Callback: TypeAlias = Callable[[dict[str, float]], bool | None] | None
_Flags: TypeAlias = NDArray[np.bool_]

version: str

def main(arguments: list[bytes], /) -> int: ...
def env_names() -> list[str]: ...
def option_names(algorithm: str, /) -> list[str]: ...
def train(
    algorithm: str,
    env: str,
    source: Source | None,
    options: str,
    config: _Path | None,
    out: _Path | None,
    quiet: bool,
    callback: _Callback,
    /,
) -> tuple[Path, int]: ...
def resume(
    run: _Path, source: Source | None, options: str, quiet: bool, callback: _Callback, /
) -> tuple[Path, int]: ...

class Policy:
    algorithm: str
    env: str
    steps: int
    masked: bool
    is_table: bool
    layout: str
    flat: Flat
    def __init__(self, path: _Path, /) -> None: ...
    def save(self, path: _Path, /) -> None: ...
    def act(self, observations: Numbers, masks: Numbers | None, seed: int | None, actions: Numbers, /) -> None: ...
    def play(
        self, env: str | None, source: Source | None, options: str, plan: dict[str, Any], /
    ) -> int | tuple[int, float, float, float, float, float, int]: ...

class Envs:
    flat: Flat
    has_masks: bool
    max_steps: int
    def __init__(self, name: str, options: str, count: int, /) -> None: ...
    def seed(self, env: int, seed: int, index: int, /) -> None: ...
    def reset(self, which: _Flags, /) -> None: ...
    def step(
        self, actions: Numbers, restart: bool, rewards: Numbers, terminated: _Flags, truncated: _Flags, /
    ) -> None: ...
    def observe(self, observations: Numbers, masks: Numbers, /) -> None: ...
