"""Data to learn from: arrays, an .npz file, a Minari data set, or a function to imitate."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._errors import BadValueError, InputError, import_extra
from rollick._layout import Floats
from rollick._step_table import StepTable, require_all

# D4RL's and Gymnasium's names for the same arrays.
ALIASES = {
    "terminals": "terminations",
    "terminated": "terminations",
    "timeouts": "truncations",
    "truncated": "truncations",
}
ENDS = ("terminations", "truncations")
OF_STEPS = ("observations", "actions", "rewards", "next_observations", "action_masks", "next_action_masks", *ENDS)
OF_SPACES = ("action_choices", "action_low", "action_high")


def parts_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) or (isinstance(value, tuple) and all(np.ndim(part) > 0 for part in value)):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from parts_of(f"{name}/{key}", part)
    else:
        yield name, value


def numeric_arrays(given: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """The arrays that have a meaning here, which must all be numbers and, but for the spaces, equally long."""
    arrays: dict[str, NDArray[Any]] = {}
    for key in given:
        if ALIASES.get(key, str(key)).partition("/")[0] not in OF_STEPS + OF_SPACES:
            continue
        try:
            arrays |= {name: np.asarray(part) for name, part in parts_of(ALIASES.get(key, key), given[key])}
        except ValueError:
            raise InputError(
                f"{key} is ragged, or holds objects; join all episodes into one array of numbers"
            ) from None
    for meant in ENDS:
        if len(names := [key for key in given if ALIASES.get(key, key) == meant]) > 1:
            raise InputError(f"it has both {names[0]} and {names[1]}, which mean the same; keep one")
    for needed in ("observations", "actions"):
        if not any(name.partition("/")[0] == needed for name in arrays):
            raise InputError(f"it has no {needed}, only {', '.join(map(str, given)) or 'nothing'}")
    for name, array in arrays.items():
        if array.dtype.kind not in "fiub" or (array.ndim == 0 and name not in OF_SPACES):
            raise InputError(f"{name} is not an array of numbers, with an entry for each step")
    lengths = {name: len(array) for name, array in arrays.items() if name not in OF_SPACES}
    if len(set(lengths.values())) > 1:
        raise InputError(f"its arrays need one entry for each step, but their lengths are {lengths}")
    if 0 in lengths.values():
        raise InputError("it has no steps")
    return arrays


class Data:
    """Steps in order, as arrays. docs/offline.md describes them."""

    def __init__(self, given: Mapping[str, Any], source: str) -> None:
        self.source = source
        self.has_dones = "dones" in given
        self.arrays: dict[str, NDArray[Any]] = self.naming_source(numeric_arrays, given)
        self.count = next(len(array) for name, array in self.arrays.items() if name not in OF_SPACES)

    def naming_source(self, work: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return work(*arguments)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from None

    def infer_spaces(self, given: list[str]) -> str:
        """The env.* options of a run with no env, as TOML, less those that were `given`."""
        options = self.naming_source(self.spaces, any(name.startswith("env.action_") for name in given))
        return "".join(f"{name} = {json.dumps(value)}\n" for name, value in options.items() if name not in given)

    def spaces(self, has_action_space: bool) -> dict[str, Any]:
        observations, actions = self.arrays.get("observations"), self.arrays.get("actions")
        if observations is None or actions is None or observations.ndim != 2 or actions.ndim > 2:
            raise InputError("with no env, an observation and an action must each be a row of numbers; name the env")
        options: dict[str, Any] = {"env.observation_size": observations.shape[1]}
        if "action_masks" in self.arrays:
            options["env.masked"] = True
        stated = {f"env.{name}": self.arrays[name].ravel().tolist() for name in OF_SPACES if name in self.arrays}
        if has_action_space or (stated and all(np.isfinite(values).all() for values in stated.values())):
            return options | ({} if has_action_space else stated)
        actions = actions.reshape(self.count, -1)
        require_all(np.isfinite(actions), actions, "actions", "a finite number")
        if actions.dtype.kind != "f" and actions.min() >= 0:
            return options | {"env.action_choices": [int(most) + 1 for most in actions.max(axis=0)]}
        if (actions == actions.round()).all():
            raise InputError(
                "its actions are whole numbers, which could be choices or amounts; set env.action_choices, or "
                "env.action_low and env.action_high"
            )
        return options | {"env.action_low": actions.min(0).tolist(), "env.action_high": actions.max(0).tolist()}

    def read(self, table: StepTable, needs_rewards: bool) -> tuple[Floats, NDArray[np.uint8]]:
        """The table's rows, and which of them end an episode."""
        rows, ended = self.naming_source(self.rows, table, needs_rewards)
        return rows, ended.astype(np.uint8)

    def column(self, name: str) -> NDArray[Any]:
        values = self.arrays.get(name, np.zeros(self.count))
        if values.size != self.count:
            raise InputError(f"{name} has the shape {values.shape}; expected one number for each step")
        return values.ravel()

    def flags(self, name: str) -> NDArray[np.bool_]:
        values = self.column(name)
        require_all((values == 0) | (values == 1), values, name, "0 or 1")
        return np.asarray(values != 0)

    def rows(self, table: StepTable, needs_rewards: bool) -> tuple[Floats, NDArray[np.bool_]]:
        rows = np.zeros((self.count, table.width), np.float32)
        table.write_observations(self.arrays, "observations", rows[:, table.observation])
        table.write_actions(self.arrays, rows[:, table.action])
        if table.has_masks:
            if "action_masks" not in self.arrays:
                raise InputError("it has no action_masks, but the env has masks; add them, or set env.masks=false")
            table.write_masks(self.arrays, "action_masks", rows[:, table.mask])
            table.check_legal(rows)
        terminated = self.flags("terminations")
        ended = terminated | self.flags("truncations")
        if not needs_rewards:
            return rows, ended
        if "rewards" not in self.arrays:
            raise InputError("it has no rewards; without them, use clone")
        with np.errstate(over="ignore"):
            rows[:, table.reward] = self.column("rewards")
        require_all(np.isfinite(rows[:, table.reward]), rows[:, table.reward], "rewards", "a finite number")
        rows[:, table.discount] = ~terminated
        if not ended[-1]:
            hint = "; 'dones' does not tell the task's end from a time limit" if self.has_dones else ""
            raise InputError(f"its last step ends no episode; mark each episode's end in {' or '.join(ENDS)}{hint}")
        return self.with_next(table, rows, terminated, ended)

    def with_next(
        self, table: StepTable, rows: Floats, terminated: NDArray[np.bool_], ended: NDArray[np.bool_]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Fills in what followed each step."""
        following = np.roll(rows[:, table.observation], -1, axis=0)
        rows[:, table.next_mask] = np.where(ended[:, None], 1, np.roll(rows[:, table.mask], -1, axis=0))
        if table.has_masks and "next_action_masks" in self.arrays:
            table.write_masks(self.arrays, "next_action_masks", rows[:, table.next_mask])
        if any(name.startswith("next_observations") for name in self.arrays):
            table.write_observations(self.arrays, "next_observations", rows[:, table.next_observation])
            jumps = np.flatnonzero(table.layout.observation.differ(rows[:, table.next_observation], following) & ~ended)
            if len(jumps):
                raise InputError(
                    f"step {jumps[0] + 1} does not start where step {jumps[0]} led, but no episode ends there; mark "
                    f"each episode's end in {' or '.join(ENDS)}"
                )
            return rows, ended
        # Nothing says what followed the last step before a time limit, so that step is left out.
        rows[:, table.next_observation] = following
        unknown = ended & ~terminated
        if unknown.all():
            raise InputError("every step is the last before a time limit, so it needs next_observations")
        return rows[~unknown], (ended | np.roll(unknown, -1))[~unknown]


class Expert:
    """A function from an observation to an action. The engine plays it in the env."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def infer_spaces(self, given: list[str]) -> str:
        raise InputError("a function needs an env to be imitated in")

    def act(self, table: StepTable, observation: Floats, action: Floats, *more: Any) -> None:
        chosen = self.function(table.layout.observation.read(observation), *more)
        try:
            table.layout.actions.write(chosen, action)
            table.check_actions(action[None], "it")
        except (BadValueError, InputError):
            raise InputError(f"the function gave {chosen!r:.80}, which is not an action of the env") from None


def read_npz(path: Path) -> Data:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return Data(arrays, str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is not a whole .npz file; numpy.savez writes one") from None


def read_minari(name: str) -> Data:
    minari = import_extra("minari", name, "minari")
    try:
        dataset = minari.load_dataset(name.removeprefix("minari:"))
    except (FileNotFoundError, ValueError) as error:
        raise InputError(f"{name}: {error}") from None
    parts: dict[str, list[Any]] = {}
    for episode in dataset.iterate_episodes():
        own = dict(parts_of("actions", episode.actions))
        for key, seen in parts_of("observations", episode.observations):
            own |= {key: seen[:-1], f"next_{key}": seen[1:]}
        is_last = np.arange(len(episode)) == len(episode) - 1
        own |= {"rewards": episode.rewards, "terminations": episode.terminations, "truncations": is_last}
        for key, values in own.items():
            parts.setdefault(key, []).append(values)
    arrays = {key: np.concatenate(values) for key, values in parts.items()}
    for key, attribute in [("choices", "n"), ("choices", "nvec"), ("low", "low"), ("high", "high")]:
        if hasattr(dataset.action_space, attribute):
            arrays[f"action_{key}"] = np.ravel(getattr(dataset.action_space, attribute))
    return Data(arrays, name)


def open_data(name: Path) -> Data:
    return read_minari(name.as_posix()) if str(name).startswith("minari:") else read_npz(name)


def data_of(given: Any) -> tuple[str | None, Data | Expert | None]:
    """What `train` was given, as the option run.data or else as an object."""
    if given is None or isinstance(given, str | os.PathLike):
        return None if given is None else os.fspath(given), None
    if isinstance(given, Mapping):
        return None, Data(given, "the data")
    if callable(given):
        return None, Expert(given)
    raise InputError(f"data takes a dict of arrays, a path, 'minari:ID' or a function, but got {given!r:.60}")


def to_npz(table: StepTable, values: Floats, ended: NDArray[np.uint8]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **table.arrays_of(values.reshape(-1, table.width), ended))
    return file.getvalue()
