"""How nested observations and actions map to the flat rows of numbers that the engine sees. It needs no Gymnasium.

A node describes a space, as JSON that policy files keep: `{"space": "Dict", "items": {key: node}}` with sorted keys,
`{"space": "Tuple", "items": [node]}`, or `{"space": NAME, "shape": [...]}` with a `start` unless it starts at zero.
An integer action has a `dtype` if its type differs from its space's default. Text has the shape [0]. An image
that stays bytes has `"bytes": true`. In a row, all such bytes follow the other numbers, four to a column.
"""

import functools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollick._errors import BadValueError, InputError
from rollick._masks import MaskReader, mask_reader

Node = dict[str, Any]
Path = tuple[str | int, ...]
Floats = NDArray[np.float32]

IsImage = Callable[[list[int], bool], bool]  # The engine's rule, given a shape and whether it holds bytes.

MASK_KEY = "action_mask"
DTYPES = {"Box": np.float32, "MultiBinary": np.int8}


REAL, DISCRETE, BYTE = range(3)


class FlatField(NamedTuple):
    name: str
    type: int
    low: list[float]  # Of each number. Bytes have one pair of bounds for all.
    high: list[float]
    shape: Sequence[int] = ()  # Empty for a plain list of numbers.

    def node(self) -> Node:
        if self.type == DISCRETE:
            return plain_node(True, len(self.low) > 1, len(self.low))
        node = {"space": "Box", "shape": list(self.shape) or [len(self.low)]}
        return node | {"bytes": True} if self.type == BYTE else node


def plain_node(discrete: bool, multi: bool, size: int) -> Node:
    if discrete and not multi:
        return {"space": "Discrete", "shape": []}
    return {"space": "MultiDiscrete" if discrete else "Box", "shape": [size]}


class FlatSpaces(NamedTuple):
    """An env's observation and action spaces in the engine's flat form."""

    fields: list[FlatField]
    multi: bool  # Discrete actions are multi-discrete.
    choices: list[int]  # Of each discrete number of an action.
    low: list[float]  # Of each real number.
    high: list[float]

    @staticmethod
    def from_json(spaces: Node) -> "FlatSpaces":
        """The `spaces` of a policy file."""

        def bounds(given: Any, absent: float, count: int = 0) -> list[float]:
            return [
                absent if bound is None else bound for bound in (given if isinstance(given, list) else [given] * count)
            ]

        fields = []
        for field in spaces["observation"]:
            kind, shape = ("real", "discrete", "byte").index(field["type"]), field.get("shape", ())
            count = 1 if kind == BYTE else math.prod(shape)
            low, high = bounds(field["low"], -math.inf, count), bounds(field["high"], math.inf, count)
            fields.append(FlatField(field["name"], kind, low, high, shape))
        actions = spaces["actions"]
        low, high = bounds(actions["low"], -math.inf), bounds(actions["high"], math.inf)
        return FlatSpaces(fields, actions["kind"] == "multi_discrete", actions["choices"], low, high)

    def categories(self) -> list[int]:
        """For each number of an observation but its bytes: how many values it takes, or 0 if it is real."""
        fields = [field for field in self.fields if field.type != BYTE]
        return [int(high) + 1 if field.type == DISCRETE else 0 for field in fields for high in field.high]

    def plain_nodes(self) -> Node:
        """The default nodes for these spaces. They start at zero, and are flat unless a field has a shape."""
        size = sum(len(field.low) for field in self.fields)
        observation = plain_node(all(field.type == DISCRETE for field in self.fields), size > 1, size)
        if any(field.shape for field in self.fields):
            items = {field.name: field.node() for field in self.fields}
            observation = {"space": "Dict", "items": items} if len(items) > 1 else self.fields[0].node()
        actions = plain_node(bool(self.choices), self.multi, len(self.choices or self.low))
        if self.choices and self.low:
            actions = {
                "space": "Tuple",
                "items": [plain_node(True, True, len(self.choices)), plain_node(False, True, len(self.low))],
            }
        return {"observation": observation, "actions": actions}


@dataclass(slots=True)
class Leaf:
    """One array of a space, and its place in a row."""

    path: Path
    shape: tuple[int, ...]
    span: slice
    dtype: Any
    start: Any = None
    rounds: bool = False  # True for a Box of integers.
    byte_columns: slice | None = None  # For bytes: the columns of all of them, among which `span` counts.

    def part_of(self, numbers: Floats) -> NDArray[Any]:
        """A view of its numbers in a row, or in each of many."""
        whole = numbers if self.byte_columns is None else numbers[..., self.byte_columns].view(np.uint8)
        return whole[..., self.span]

    def check_bytes(self, array: NDArray[Any]) -> None:
        if array.dtype != np.uint8 and not ((array >= 0) & (array <= 255) & (array == np.floor(array))).all():
            raise BadValueError(f"{self.error_subject()} is {array.dtype} that is not all whole numbers from 0 to 255")

    def find(self, value: Any) -> NDArray[Any]:
        try:
            for key in self.path:
                value = value[key]
        except (KeyError, IndexError, TypeError):
            raise BadValueError(f"an observation with no {format_path(self.path)}") from None
        try:
            array = np.asarray(value)
        except ValueError:
            raise BadValueError(f"{self.error_subject()} is ragged") from None
        if array.dtype.kind not in "fiub":
            raise BadValueError(f"{self.error_subject()} is not numbers but {value!r:.60}")
        return array

    def error_subject(self) -> str:
        return f"an observation whose {format_path(self.path)}" if self.path else "an observation that"

    def read(self, numbers: Floats) -> Any:
        part = self.part_of(numbers).reshape(numbers.shape[:-1] + self.shape)
        value = (part.round() if self.rounds else part).astype(self.dtype)
        if self.start is not None:
            value += self.start.astype(self.dtype)
        return value[()]


def format_path(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    if "items" not in node:
        yield path, node
        return
    for key, item in node["items"].items() if node["space"] == "Dict" else enumerate(node["items"]):
        yield from walk(item, (*path, key))


class SpaceCodec:
    """Converts values of one space to flat rows, and back. Axes before the last of a row are batch axes."""

    def __init__(self, node: Node, boxes_last: bool = False) -> None:
        self.node = node
        arrays = [(path, leaf) for path, leaf in walk(node) if leaf["space"] != "Text"]
        spans = {}
        ends = {False: 0, True: 0}  # Of the other numbers, and of the bytes.
        for path, leaf in sorted(arrays, key=lambda array: boxes_last and array[1]["space"] == "Box"):
            is_bytes = bool(leaf.get("bytes"))
            spans[path] = slice(ends[is_bytes], ends[is_bytes] + math.prod(leaf["shape"]))
            ends[is_bytes] = spans[path].stop
        self.numbers, self.bytes = ends[False], ends[True]
        self.size = self.numbers + (self.bytes + 3) // 4
        self.leaves: list[Leaf] = []
        for path, leaf in arrays:
            shape, span = tuple(leaf["shape"]), spans[path]
            if leaf.get("bytes"):
                self.leaves.append(Leaf(path, shape, span, np.uint8, byte_columns=slice(self.numbers, self.size)))
                continue
            start = np.reshape(leaf["start"], shape) if "start" in leaf else None
            dtype = np.dtype(leaf.get("dtype") or DTYPES.get(leaf["space"], np.int64))
            self.leaves.append(Leaf(path, shape, span, dtype, start, leaf["space"] == "Box" and dtype.kind != "f"))

    def bytes_in(self, numbers: Floats) -> NDArray[np.uint8]:
        return numbers[..., self.numbers : self.size].view(np.uint8)[..., : self.bytes]

    def differ(self, first: Floats, second: Floats) -> NDArray[np.bool_]:
        """For each pair of rows. Columns of bytes must not be compared as floats."""
        in_numbers = (first[:, : self.numbers] != second[:, : self.numbers]).any(axis=1)
        return np.asarray(in_numbers | (self.bytes_in(first) != self.bytes_in(second)).any(axis=1))

    def starts(self) -> Floats:
        """The offset that `write` subtracts from each column."""
        numbers = np.zeros(self.size, np.float32)
        for leaf in self.leaves:
            if leaf.start is not None:
                numbers[leaf.span] = leaf.start.ravel()
        return numbers

    def batch_shape(self, value: Any) -> tuple[int, ...]:
        """Empty for one value, or the length of a batch."""
        first = self.leaves[0]
        shape = first.find(value).shape
        return shape[:1] if len(shape) == len(first.shape) + 1 else ()

    def write(self, value: Any, out: Floats) -> None:
        batch = out.shape[:-1]
        for leaf in self.leaves:
            array = leaf.find(value)
            if array.shape != batch + leaf.shape:
                raise BadValueError(f"{leaf.error_subject()} has the shape {array.shape}, not {batch + leaf.shape}")
            if leaf.start is not None:
                array = array - leaf.start
            if leaf.byte_columns is None:
                out[..., leaf.span] = array if len(leaf.shape) == 1 else array.reshape(*batch, math.prod(leaf.shape))
            else:
                leaf.check_bytes(array)
                leaf.part_of(out)[...] = array.reshape(*batch, math.prod(leaf.shape))

    def read(self, numbers: Floats) -> Any:
        if "items" not in self.node:
            return self.leaves[0].read(numbers)
        return nest(self.node, (leaf.read(numbers) for leaf in self.leaves))


def nest(node: Node, values: Iterator[Any]) -> Any:
    if node["space"] == "Text":
        return ""
    if node["space"] == "Dict":
        return {key: nest(item, values) for key, item in node["items"].items()}
    return tuple(nest(item, values) for item in node["items"]) if node["space"] == "Tuple" else next(values)


class Layout:
    """An env's spaces in both forms: flat for the engine, and nested for Python."""

    def __init__(self, flat: FlatSpaces, nodes: Node | None = None) -> None:
        plain = flat.plain_nodes()
        nodes = nodes or plain
        self.flat = flat
        self.text = "" if nodes == plain else json.dumps(nodes)
        self.observation = SpaceCodec(nodes["observation"])
        self.actions = SpaceCodec(nodes["actions"], boxes_last=True)
        self.choices = sum(flat.choices)
        self.mask_order: list[int] | None = nodes.get("mask_order")

    @functools.cached_property
    def masks(self) -> MaskReader:
        return mask_reader(self.actions.node, self.flat.choices, self.mask_order)

    def has_mask_key(self) -> bool:
        return any(leaf.path[:1] == (MASK_KEY,) for leaf in self.observation.leaves)

    @staticmethod
    def from_stored(flat: FlatSpaces, text: str, source: object) -> "Layout":
        """The layout that a policy file describes."""
        try:
            layout, plain = Layout(flat, json.loads(text or "null")), Layout(flat)
            if (layout.observation.size, layout.observation.bytes, layout.actions.size) == (
                plain.observation.size,
                plain.observation.bytes,
                plain.actions.size,
            ):
                return layout
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise InputError(f"{source} is damaged: its layout does not fit its spaces")

    def flatten(self, observation: Any, mask: Any, needs_mask: bool) -> tuple[tuple[int, ...], Floats, Floats | None]:
        """Returns the batch shape (empty for one observation), the flat observations, and the masks as rows."""
        if mask is not None and not self.choices:
            raise InputError("a mask needs discrete actions, but the policy's are a box")
        try:
            batch = self.observation.batch_shape(observation)
            numbers = np.empty((*batch, self.observation.size), np.float32)
            self.observation.write(observation, numbers)
            if mask is None and needs_mask:
                if not self.has_mask_key():
                    raise InputError("the policy was trained with action masks, so it needs one to act")
                mask = observation[MASK_KEY]
            if mask is None:
                return batch, numbers, None
            flags = np.empty((*batch, self.choices), np.float32)
            self.masks.write(mask, flags)
        except BadValueError as error:
            raise InputError(f"the policy got {error}") from None
        return batch, numbers, flags.reshape(-1, self.choices)
