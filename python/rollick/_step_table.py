"""Logged steps as the engine's table: a row for each step, in the columns of its TransitionColumns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._errors import BadValueError, InputError
from rollick._layout import FlatSpaces, Floats, Layout, Path, SpaceCodec

Arrays = Mapping[str, Any]


def array_name(name: str, path: Path) -> str:
    """Each part of a Dict or a Tuple is an array of its own, such as observations/goal."""
    return "/".join([name, *map(str, path)])


def require_all(is_right: NDArray[np.bool_], values: NDArray[Any], name: str, expected: str) -> None:
    """Names the first value that is not right."""
    if not is_right.all():
        place = tuple(int(i) for i in np.argwhere(~is_right)[0])
        number = f", in number {place[1]}" if len(place) > 1 and values.shape[1] > 1 else ""
        raise InputError(f"{name} has {values[place]:g} at step {place[0]}{number}; expected {expected}")


class StepTable:
    def __init__(self, flat: FlatSpaces, layout: str, has_masks: bool) -> None:
        self.layout = Layout.from_stored(flat, layout, "the env")
        observed, masked = self.layout.observation.size, self.layout.choices if has_masks else 0
        ends = np.cumsum([0, observed, self.layout.actions.size, masked, observed, masked]).tolist()
        self.observation, self.action, self.mask, self.next_observation, self.next_mask = map(slice, ends, ends[1:])
        self.has_masks = has_masks
        self.reward, self.discount, self.width = ends[-1], ends[-1] + 1, ends[-1] + 2

    def write_observations(self, arrays: Arrays, name: str, out: Floats) -> None:
        write_parts(self.layout.observation, arrays, name, out)
        counts = np.array(self.layout.flat.categories())
        out = out[:, : len(counts)]
        require_all((counts == 0) | is_choice(out, counts), out, name, "one of the values of a discrete observation")

    def write_actions(self, arrays: Arrays, out: Floats) -> None:
        write_parts(self.layout.actions, arrays, "actions", out)
        self.check_actions(out, "actions")

    def check_actions(self, actions: Floats, name: str) -> None:
        flat = self.layout.flat
        choices, reals = actions[:, : len(flat.choices)], actions[:, len(flat.choices) :]
        require_all(is_choice(choices, np.array(flat.choices)), choices, name, f"a choice among {flat.choices}")
        low, high = np.array(flat.low, np.float32), np.array(flat.high, np.float32)
        require_all((reals >= low) & (reals <= high), reals, name, f"bounds of {low.tolist()} to {high.tolist()}")

    def write_masks(self, arrays: Arrays, name: str, out: Floats) -> None:
        try:
            self.layout.masks.write(arrays[name], out)
        except BadValueError as error:
            raise InputError(f"{name} has {error}") from None

    def check_legal(self, rows: Floats) -> None:
        choices = self.layout.flat.choices
        actions = rows[:, self.action][:, : len(choices)]
        columns = actions.astype(np.intp) + np.cumsum([0, *choices[:-1]])
        is_legal = np.take_along_axis(rows[:, self.mask], columns, axis=1) != 0
        require_all(is_legal, actions, "actions", "one that action_masks allows")

    def arrays_of(self, rows: Floats, ended: NDArray[np.uint8]) -> dict[str, Any]:
        """The table in the env's own forms, by the names that `Data` reads."""
        terminated = rows[:, self.discount] == 0
        arrays = {
            "rewards": rows[:, self.reward],
            "terminations": terminated,
            "truncations": (ended != 0) & ~terminated,
        }
        for name, codec, columns in [
            ("observations", self.layout.observation, self.observation),
            ("next_observations", self.layout.observation, self.next_observation),
            ("actions", self.layout.actions, self.action),
        ]:
            arrays |= {array_name(name, leaf.path): leaf.read(rows[:, columns]) for leaf in codec.leaves}
        if self.has_masks:
            for name, columns in [("action_masks", self.mask), ("next_action_masks", self.next_mask)]:
                arrays[name] = rows[:, columns][:, self.layout.masks.columns] != 0
        flat = self.layout.flat
        spaces = {"action_choices": flat.choices, "action_low": flat.low, "action_high": flat.high}
        return arrays | {name: np.array(values) for name, values in spaces.items() if values}


def is_choice(numbers: Floats, counts: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((numbers >= 0) & (numbers < counts) & (numbers == numbers.round()))


def write_parts(codec: SpaceCodec, arrays: Arrays, name: str, out: Floats) -> None:
    parts = []
    for leaf in codec.leaves:
        own = array_name(name, leaf.path)
        if own not in arrays:
            raise InputError(f"it has no {own}, which the env's spaces call for")
        part, shape = arrays[own], (len(out), *leaf.shape)
        if part.shape != shape and (part.size != len(out) or part.size != np.prod(shape)):
            raise InputError(f"{own} has the shape {part.shape}, but the env's spaces call for {shape}")
        parts.append(part.reshape(shape))
    for leaf, part in zip(codec.leaves, parts, strict=True):
        rows = (part if leaf.start is None else part - leaf.start).reshape(len(out), -1)
        if leaf.byte_columns is not None and rows.dtype != np.uint8:
            require_all(is_choice(rows, np.array(256)), rows, array_name(name, leaf.path), "a byte, from 0 to 255")
        with np.errstate(over="ignore"):
            leaf.part_of(out)[...] = rows
    out = out[:, : codec.numbers]
    require_all(np.isfinite(out), out, name, "a finite number")
