"""How nested observations and actions map to the flat rows of numbers that the engine sees. It needs no Gymnasium.

A node describes a space, as JSON that policy files keep: `{"space": "Dict", "items": {key: node}}` with sorted keys,
`{"space": "Tuple", "items": [node]}`, or `{"space": NAME, "shape": [...]}` with a `start` unless it starts at zero.
An integer action has a `dtype` if its type differs from its space's default. Text has the shape [0].
"""

import functools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollick._errors import BadValueError, InputError
from rollick._masks import MaskReader, mask_reader

Node = dict[str, Any]
Path = tuple[str | int, ...]
Floats = NDArray[np.float32]

MASK_KEY = "action_mask"
DTYPES = {"Box": np.float32, "MultiBinary": np.int8}


class FlatSpaces(NamedTuple):
    """An env's observation and action spaces in the engine's flat form."""

    fields: list[tuple[str, bool, list[float], list[float]]]  # Name, whether it is discrete, low and high.
    multi: bool  # Discrete actions are multi-discrete.
    choices: list[int]  # Of each discrete number of an action.
    low: list[float]  # Of each real number.
    high: list[float]

    def plain_nodes(self) -> Node:
        """The default nodes for these spaces: one-dimensional, not nested, and starting at zero."""
        size = sum(len(low) for _, _, low, _ in self.fields)
        discrete = all(discrete for _, discrete, _, _ in self.fields)

        def node(discrete: bool, multi: bool, size: int) -> Node:
            if discrete and not multi:
                return {"space": "Discrete", "shape": []}
            return {"space": "MultiDiscrete" if discrete else "Box", "shape": [size]}

        actions = node(bool(self.choices), self.multi, len(self.choices or self.low))
        if self.choices and self.low:
            actions = {
                "space": "Tuple",
                "items": [node(True, True, len(self.choices)), node(False, True, len(self.low))],
            }
        return {"observation": node(discrete, size > 1, size), "actions": actions}


@dataclass(slots=True)
class Leaf:
    """One array of a space, and its place in a row."""

    path: Path
    shape: tuple[int, ...]
    span: slice
    dtype: Any
    start: Any = None
    rounds: bool = False  # True for a Box of integers.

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
        part = numbers[..., self.span].reshape(numbers.shape[:-1] + self.shape)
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
        self.size = 0
        for path, leaf in sorted(arrays, key=lambda array: boxes_last and array[1]["space"] == "Box"):
            spans[path] = slice(self.size, self.size + math.prod(leaf["shape"]))
            self.size = spans[path].stop
        self.leaves: list[Leaf] = []
        for path, leaf in arrays:
            shape, span = tuple(leaf["shape"]), spans[path]
            start = np.reshape(leaf["start"], shape) if "start" in leaf else None
            dtype = np.dtype(leaf.get("dtype") or DTYPES.get(leaf["space"], np.int64))
            self.leaves.append(Leaf(path, shape, span, dtype, start, leaf["space"] == "Box" and dtype.kind != "f"))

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
            out[..., leaf.span] = array if len(leaf.shape) == 1 else array.reshape(*batch, math.prod(leaf.shape))

    def read(self, numbers: Floats) -> Any:
        if "items" not in self.node:
            return self.leaves[0].read(numbers)
        return nest(self.node, (leaf.read(numbers) for leaf in self.leaves))


def nest(node: Node, values: Iterator[Any]) -> Any:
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
            if (layout.observation.size, layout.actions.size) == (plain.observation.size, plain.actions.size):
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
