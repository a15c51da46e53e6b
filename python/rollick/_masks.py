"""Reads action masks, in each form that Gymnasium's `sample(mask)` takes or as one flat array of flags."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._errors import BadValueError

Floats = NDArray[np.float32]


def joined(mask: Any, batch: tuple[int, ...]) -> NDArray[Any]:
    """All the numbers of a nested mask, in order, along one axis after those of the batch."""
    if isinstance(mask, tuple | list) and mask and not np.isscalar(mask[0]):
        return np.concatenate([joined(part, batch) for part in mask], axis=-1)
    flags = np.asarray(mask)
    if flags.dtype.kind not in "fiub" or flags.shape[: len(batch)] != batch:
        raise BadValueError(f"an action mask that is not {f'{batch[0]} rows of ' if batch else ''}flags: {mask!r:.60}")
    return flags.reshape(*batch, -1)


@dataclass
class MaskReader:
    """The mask of one space: the whole action space, or a part of it."""

    space: str
    label: str
    columns: NDArray[np.intp]  # The engine's column for each flag of a flat mask.
    parts: dict[Any, "MaskReader"]  # Of a Dict or a Tuple.

    def __post_init__(self) -> None:
        first = int(self.columns[0]) if len(self.columns) else 0
        in_order = np.array_equal(self.columns, first + np.arange(len(self.columns)))
        self.places = slice(first, first + len(self.columns)) if in_order else self.columns

    def write(self, mask: Any, out: Floats) -> None:
        """`out` is the flags of one row or of many. None allows every choice."""
        if mask is None:
            out[..., self.places] = 1
        elif out.ndim > 1 and (isinstance(mask, list) or getattr(mask, "dtype", None) == np.dtype(object)):
            if len(mask) != len(out):
                raise BadValueError(f"{len(mask)} action mask(s) for {len(out)} observation(s)")
            for each, row in zip(mask, out, strict=True):
                self.write(each, row)
        elif (parts := self.split(mask)) is not None:
            for key, part in parts.items():
                self.parts[key].write(part, out)
        else:
            self.write_flat(mask, out)

    def split(self, mask: Any) -> dict[Any, Any] | None:
        """The mask of each part, or None if the mask is flat."""
        if self.space == "Dict" and isinstance(mask, Mapping):
            # A vector env's info has a "_key" beside each key.
            given = {key for key in mask if key in self.parts or str(key).removeprefix("_") not in self.parts}
            needed = {key for key, part in self.parts.items() if len(part.columns)}
            if not needed <= given <= self.parts.keys():
                raise BadValueError(f"an action mask{self.label} with the keys {list(mask)}, not {list(self.parts)}")
            return {key: mask[key] for key in given}
        is_sequence = self.space == "Tuple" and isinstance(mask, tuple | list) and len(mask) == len(self.parts)
        return dict(enumerate(mask)) if is_sequence and not np.isscalar(mask[0]) else None

    def is_nested(self, mask: Any) -> bool:
        """Whether every Dict in the space has a mask by keys, or none at all."""
        if mask is None or not self.parts:
            return True
        if getattr(mask, "dtype", None) == np.dtype(object):  # One for each env of a vector env.
            return all(map(self.is_nested, mask))
        try:
            parts = self.split(mask)
        except BadValueError:
            return True
        return parts is not None and all(self.parts[key].is_nested(part) for key, part in parts.items())

    def write_flat(self, mask: Any, out: Floats) -> None:
        batch, wanted = out.shape[:-1], len(self.columns)
        flags = joined(mask, batch)
        if flags.shape[-1] == wanted:
            out[..., self.places] = flags > 0
        elif self.space == "MultiBinary" and 2 * flags.shape[-1] == wanted:
            if flags.dtype.kind == "b" or not np.isin(flags, (0, 1, 2)).all():
                raise BadValueError(f"a MultiBinary mask{self.label} that is not 0 for off, 1 for on and 2 for either")
            out[..., self.places] = np.stack([flags != 1, flags != 0], axis=-1).reshape(*batch, -1)
        else:
            expected = f"one flag for each of the {wanted} choices" if wanted else "None, as a Box has no mask"
            raise BadValueError(f"an action mask{self.label} in the shape {flags.shape}, not {expected}")


def mask_reader(node: dict[str, Any], choices: list[int], order: list[int] | None) -> MaskReader:
    """`order` has the discrete numbers of an action in the order of a flat mask, unless that is the engine's order."""
    starts = np.cumsum([0, *choices])
    rank = np.argsort(order) if order else np.arange(len(choices))
    numbers: Iterator[int] = iter(range(len(choices)))

    def reader(node: dict[str, Any], path: str) -> tuple[MaskReader, list[int]]:
        parts, own = {}, []
        if "items" in node:
            for key, item in node["items"].items() if node["space"] == "Dict" else enumerate(node["items"]):
                parts[key], inner = reader(item, f"{path}[{key!r}]")
                own += inner
        elif node["space"] != "Box":
            own = [next(numbers) for _ in range(math.prod(node["shape"]))]
        columns = [np.arange(starts[i], starts[i + 1]) for i in sorted(own, key=lambda i: rank[i])]
        flat = np.concatenate([np.zeros(0, np.intp), *columns])
        return MaskReader(node["space"], f" for {path}" if path else "", flat, parts), own

    return reader(node, "")[0]
