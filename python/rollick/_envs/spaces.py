"""Converts Gymnasium's spaces to layouts, and back."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rollick._errors import InputError
from rollick._layout import (
    BYTE,
    DISCRETE,
    DTYPES,
    MASK_KEY,
    REAL,
    FlatField,
    FlatSpaces,
    IsImage,
    Layout,
    Node,
    Path,
    format_path,
    walk,
)

Space = spaces.Space[Any]
SUPPORTED = "Box, Discrete, MultiDiscrete, MultiBinary, and Dict or Tuple of those"


def is_text(space: Any) -> bool:
    return isinstance(space, spaces.Text) or getattr(getattr(space, "dtype", None), "kind", "") == "U"


def describe(space: Space, label: str, leaves: list[tuple[Path, Space]], path: Path = ()) -> Node:
    """The node of `space`. Appends its leaf spaces to `leaves`, in column order."""
    if isinstance(space, spaces.Dict) and space and all(isinstance(key, str) for key in space):
        items = {key: describe(space[key], label, leaves, (*path, key)) for key in sorted(space)}
        return {"space": "Dict", "items": items}
    if isinstance(space, spaces.Tuple) and len(space):
        return {"space": "Tuple", "items": [describe(item, label, leaves, (*path, i)) for i, item in enumerate(space)]}
    if path and label.endswith("observation_space") and is_text(space):
        return {"space": "Text", "shape": [0]}
    for kind in (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary):
        if isinstance(space, kind):
            leaves.append((path, space))
            start = np.ravel(getattr(space, "start", 0))
            node = {"space": kind.__name__, "shape": [int(size) for size in space.shape or ()]}
            return node | {"start": start.tolist()} if start.any() else node
    raise InputError(f"{label}{format_path(path)} is {space!r:.100}, which is not supported; expected {SUPPORTED}")


def choice_counts(space: Any) -> NDArray[np.int64]:
    if isinstance(space, spaces.MultiBinary):
        return np.full(space.shape, 2).ravel()
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)


def bounds(box: Any) -> tuple[list[float], list[float]]:
    with np.errstate(over="ignore"):
        return box.low.astype(np.float32).ravel().tolist(), box.high.astype(np.float32).ravel().tolist()


def inner_bounds(box: Any) -> tuple[list[float], list[float]]:
    """Rounded inwards, so that the box contains every action."""
    low, high = (np.array(side, np.float32) for side in bounds(box))
    low = np.where(low < box.low.ravel(), np.nextafter(low, high), low)
    return low.tolist(), np.where(high > box.high.ravel(), np.nextafter(high, low), high).tolist()


def flatten_order(space: Any, path: Path = ()) -> Iterator[Path]:
    """The paths of a space's arrays, in the order of `gymnasium.spaces.flatten`."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path
        return
    for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
        yield from flatten_order(part, (*path, key))


def mask_order(space: Space, leaves: list[tuple[Path, Any]]) -> list[int]:
    """The discrete numbers of an action, in the order of `gymnasium.spaces.flatten`."""
    paths = [path for path, leaf in leaves if not isinstance(leaf, spaces.Box) for _ in choice_counts(leaf)]
    rank = {path: index for index, path in enumerate(flatten_order(space))}
    return sorted(range(len(paths)), key=lambda number: rank[paths[number]])


class ImageRules(NamedTuple):
    is_image: IsImage
    gives_bytes: Callable[[Path], bool]  # Whether the env really gives bytes where its space has them.


def field_of(path: Path, space: Any, images: ImageRules | None) -> FlatField:
    name = ".".join(map(str, path)) or "observation"
    if not isinstance(space, spaces.Box):
        return FlatField(name, DISCRETE, [0.0] * choice_counts(space).size, (choice_counts(space) - 1.0).tolist())
    shape = [int(size) for size in space.shape]
    if images is None or path[:1] == (MASK_KEY,):
        return FlatField(name, REAL, *bounds(space))
    is_bytes = space.dtype == np.uint8 and not space.low.any() and (space.high == 255).all()
    if is_bytes and images.is_image(shape, True) and images.gives_bytes(path):
        return FlatField(name, BYTE, [0.0], [255.0], shape)
    return FlatField(name, REAL, *bounds(space), shape if images.is_image(shape, False) else ())


def layout_of(
    observation_space: Space,
    action_space: Space,
    name: str,
    sorted_masks: bool = False,
    images: ImageRules | None = None,
) -> Layout:
    """Without `images`, every array is plain numbers."""
    observation_leaves: list[tuple[Path, Any]] = []
    action_leaves: list[tuple[Path, Any]] = []
    nodes: Node = {
        "observation": describe(observation_space, f"{name}: observation_space", observation_leaves),
        "actions": describe(action_space, f"{name}: action_space", action_leaves),
    }
    if not observation_leaves:
        raise InputError(f"{name}: observation_space is all text; expected {SUPPORTED}")
    if not sorted_masks and (order := mask_order(action_space, action_leaves)) != sorted(order):
        nodes["mask_order"] = order
    fields = [field_of(path, space, images) for path, space in observation_leaves]
    arrays = [node for _, node in walk(nodes["observation"]) if node["space"] != "Text"]
    for field, node in zip(fields, arrays, strict=True):
        if field.type == BYTE:
            node["bytes"] = True

    boxes = [space for _, space in action_leaves if isinstance(space, spaces.Box)]
    discrete = [space for _, space in action_leaves if not isinstance(space, spaces.Box)]
    for (_, node), (_, space) in zip(walk(nodes["actions"]), action_leaves, strict=True):
        if space.dtype.kind != "f" and space.dtype != DTYPES.get(node["space"], np.int64):
            node["dtype"] = space.dtype.name
    low, high = ([number for box in boxes for number in inner_bounds(box)[side]] for side in (0, 1))
    choices = [min(int(count), 2**30) for space in discrete for count in choice_counts(space)]
    is_multi_discrete = bool(choices) and nodes["actions"]["space"] != "Discrete"
    layout = Layout(FlatSpaces(fields, is_multi_discrete, choices, low, high), nodes)
    for leaf, (_, space) in zip(layout.actions.leaves, action_leaves, strict=True):
        leaf.dtype = space.dtype
    return layout


def spaces_of(flat: FlatSpaces) -> tuple[Space, Space]:
    """The observation and action spaces of a native env."""

    def space(node: Node, low: list[float], high: list[float]) -> Space:
        if node.get("bytes"):
            return spaces.Box(0, 255, node["shape"], np.uint8)
        if node["space"] == "Box":
            return spaces.Box(
                np.array(low, np.float32).reshape(node["shape"]), np.array(high, np.float32).reshape(node["shape"])
            )
        sizes = np.array(high, np.int64) + 1
        return spaces.Discrete(int(sizes[0])) if node["space"] == "Discrete" else spaces.MultiDiscrete(sizes)

    nodes = flat.plain_nodes()
    observations: Space
    if "items" in nodes["observation"]:
        observations = spaces.Dict([(field.name, space(field.node(), field.low, field.high)) for field in flat.fields])
    else:
        low = [number for field in flat.fields for number in field.low]
        observations = space(nodes["observation"], low, [number for field in flat.fields for number in field.high])
    highest = [count - 1.0 for count in flat.choices]
    if parts := nodes["actions"].get("items"):
        return observations, spaces.Tuple((space(parts[0], [], highest), space(parts[1], flat.low, flat.high)))
    return observations, space(nodes["actions"], flat.low, flat.high or highest)
