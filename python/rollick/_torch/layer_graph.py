"""Builds rollick's layers for a network that is being traced.

A traced tensor holds, in place of each of its numbers, a code for where that number is: in which layer or array of the
observation, at which place, and in which of the batch's two rows. So reshapes, slices and concatenations run on the
codes themselves, and cost no layer. A layer that follows them takes the new order into its weights.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import torch
from rollick._layout import Floats, Layout, Leaf

Places = NDArray[np.int64]
ROWS = 2
FIRST_ARRAY = 1 << 20  # A source from here on is an array of the observation, and one before it is a layer.
MOST_PIECES = 256
FUSING_KINDS = ("dense", "convolution", "layer_norm", "add")


class UnsupportedError(Exception):
    """Says, as a clause, why an operation has no native form. The caller adds which and where."""


@dataclass(frozen=True)
class Traced:
    codes: torch.Tensor

    @staticmethod
    def of(source: int | Places, places: Places) -> "Traced":
        codes = (np.asarray(source, np.int64) << 33) | (np.asarray(places, np.int64) << 1)
        return Traced(torch.from_numpy(np.stack([codes + row for row in range(ROWS)])))

    @property
    def shape(self) -> tuple[int, ...]:
        """Without the batch."""
        return tuple(self.codes.shape[1:])

    def split(self) -> tuple[Places, Places]:
        """The source and the place of each number."""
        codes = self.codes.numpy()
        if codes.shape[:1] != (ROWS,) or (codes[0] & 1).any() or (codes[1] != codes[0] + 1).any():
            raise UnsupportedError("its input does not have the batch as its first axis")
        return np.asarray(codes[0] >> 33), np.asarray((codes[0] & (1 << 33) - 1) >> 1)


@dataclass(frozen=True)
class ObservedArray:
    """An array of the observation, times `scale`, plus `offset`. It becomes a layer once its reader is known."""

    leaf: Leaf
    scale: float = 1
    offset: float = 0


@dataclass
class Layer:
    kind: str
    inputs: list[int]
    width: int
    grid: tuple[int, int] | None = None
    activation: str = "none"
    details: dict[str, Any] = field(default_factory=dict)  # More keys of the policy file.
    arrays: dict[str, Floats] = field(default_factory=dict)
    name: str = ""


def in_order(values: Places) -> list[int]:
    return list(dict.fromkeys(values.ravel().tolist()))


class LayerGraph:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.layers = [Layer("input", [], layout.observation.size)]
        self.arrays: list[ObservedArray] = []

    def add(self, layer: Layer) -> int:
        """A layer with no weights is added only once."""
        for index, other in enumerate(self.layers):
            if not layer.arrays and not other.arrays and other == layer:
                return index
        self.layers.append(layer)
        return len(self.layers) - 1

    def follow(self, kind: str, *inputs: int, **details: Any) -> int:
        """Adds a layer in the shape of its widest input."""
        widest = max((self.layers[index] for index in inputs), key=lambda layer: layer.width)
        return self.add(
            Layer(kind, list(inputs), widest.width, widest.grid, details.pop("activation", "none"), details)
        )

    def affine(self, layer: int, scale: float, offset: float) -> int:
        if math.isclose(scale, 1, rel_tol=2e-7) and offset == 0:
            return layer
        return self.follow("operation", layer, operation="affine", constants=[scale, offset])

    def observe(self, array: ObservedArray, places: Places) -> Traced:
        self.arrays.append(array)
        return Traced.of(FIRST_ARRAY + len(self.arrays) - 1, places)

    def scaled(self, tensor: Traced, scale: float, offset: float) -> Traced:
        sources, places = tensor.split()
        if len(ids := in_order(sources)) > 1 or ids[0] < FIRST_ARRAY:
            layer, places = self.anyhow(tensor)
            return Traced.of(self.affine(layer, scale, offset), places)
        array = self.arrays[ids[0] - FIRST_ARRAY]
        return self.observe(replace(array, scale=array.scale * scale, offset=array.offset * scale + offset), places)

    def present(self, array: ObservedArray, first: int, width: int, grid: tuple[int, int], run: int) -> int:
        """Some of the array as a grid, whose planes are stored cell by cell in runs of `run`."""
        first += array.leaf.span.start
        details: dict[str, Any] = {"height": grid[0], "length": grid[1], "first": first}
        details |= {"planes_last": True, "frames": width // run} if run > 1 else {}
        is_bytes = array.leaf.byte_columns is not None
        if is_bytes:  # The engine divides bytes by 255.
            details |= {"reads_bytes": True, "first": self.layout.observation.numbers, "first_byte": first}
        layer = self.add(Layer("grid", [0], width, grid, details=details))
        return self.affine(layer, array.scale * (255 if is_bytes else 1), array.offset)

    def flat(self, layer: int) -> int:
        own = self.layers[layer]
        return layer if own.grid is None else self.add(Layer("flatten", [layer], own.width * math.prod(own.grid)))

    def columns(self, source: int, first: int, count: int) -> int:
        if source < FIRST_ARRAY:
            whole = self.flat(source)
            if count == self.layers[whole].width:
                return whole
            return self.add(Layer("operation", [whole], count, details={"operation": "columns", "first": first}))
        array = self.arrays[source - FIRST_ARRAY]
        if array.leaf.byte_columns is not None:
            return self.flat(self.present(array, first, count, (1, 1), count))
        layer = self.add(Layer("slice", [0], count, details={"first": array.leaf.span.start + first}))
        return self.affine(layer, array.scale, array.offset)

    def concat(self, pieces: list[int]) -> int:
        width = sum(self.layers[piece].width for piece in pieces)
        return pieces[0] if len(pieces) == 1 else self.add(Layer("concat", pieces, width, self.layers[pieces[0]].grid))

    def row(self, tensor: Traced) -> tuple[int, Places]:
        """A layer with plain rows that has just the tensor's numbers, and the column of each."""
        sources, places = tensor.split()
        pieces: list[int] = []
        columns, width = np.zeros_like(places), 0
        for source in in_order(sources):
            is_own = sources == source
            used = np.unique(places[is_own])
            runs = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
            if len(runs) > MOST_PIECES:
                raise UnsupportedError(f"its input is picked from more than {MOST_PIECES} separate places")
            pieces += [self.columns(source, int(run[0]), len(run)) for run in runs]
            columns[is_own] = width + np.searchsorted(used, places[is_own])
            width += len(used)
        return self.concat(pieces), columns

    def grid_of(self, source: int, places: Places, grid: tuple[int, int]) -> tuple[int, Places]:
        """A grid layer for the numbers of one source, given as [cells, channels], and the plane of each channel."""
        cells, count = places.shape
        steps = np.arange(cells)[:, None]
        if source < FIRST_ARRAY:
            own = self.layers[source]
            is_whole = own.grid is not None and math.prod(own.grid) == cells and len(set(places[0])) == own.width
            if is_whole and (places == steps * own.width + places[0]).all():
                return source, places[0]
        else:
            first = int(places.min())
            offsets = places[0] - first
            for run in (run for run in range(1, count + 1) if count % run == 0):
                planes = offsets // (cells * run) * run + offsets % run
                expected = first + planes // run * cells * run + steps * run + planes % run
                if sorted(planes) == list(range(count)) and (places == expected).all():
                    return self.present(self.arrays[source - FIRST_ARRAY], first, count, grid, run), planes
        raise UnsupportedError(
            "its input is not whole planes of the observation or of an earlier layer, with their cells in order"
        )

    def cells(self, tensor: Traced, axis: int) -> tuple[int, Places]:
        """A grid layer for a tensor with its channels along this axis, after the batch; and each channel's plane."""
        sources, places = (np.moveaxis(each, axis, -1) for each in tensor.split())
        if places.ndim not in (2, 3):
            raise UnsupportedError("its input has neither one nor two axes besides the batch and the channels")
        grid = (places.shape[0], places.shape[1] if places.ndim == 3 else 1)
        sources, places = sources.reshape(-1, sources.shape[-1]), places.reshape(-1, places.shape[-1])
        if (sources != sources[0]).any():
            raise UnsupportedError("the cells of its input come from different layers")
        pieces: list[int] = []
        planes = np.zeros(places.shape[1], np.int64)
        for source in in_order(sources[0]):
            is_own = sources[0] == source
            piece, own_planes = self.grid_of(source, places[:, is_own], grid)
            planes[is_own] = sum(self.layers[each].width for each in pieces) + own_planes
            pieces.append(piece)
        if len({self.layers[piece].grid for piece in pieces}) > 1:
            raise UnsupportedError("its input joins grids of different shapes")
        return self.concat(pieces), planes

    def over_cells(self, layer: int, planes: Places, cells: tuple[int, ...], axis: int) -> Traced:
        """The tensor of some planes of a grid layer, with its channels along this axis."""
        places = np.arange(math.prod(cells)).reshape(*cells, 1) * self.layers[layer].width + planes
        return Traced.of(layer, np.moveaxis(places, -1, axis))

    def anyhow(self, tensor: Traced) -> tuple[int, Places]:
        """A layer that has just the tensor's numbers, and their places. It is a grid where it can be."""
        sources, places = tensor.split()
        if len(ids := in_order(sources)) == 1 and ids[0] < FIRST_ARRAY:
            own = self.layers[ids[0]]
            if len(np.unique(places)) == own.width * math.prod(own.grid or ()):
                return ids[0], places
        if len(tensor.shape) in (2, 3):
            axis = 0 if len(tensor.shape) == 3 else -1
            try:
                layer, planes = self.cells(tensor, axis)
            except UnsupportedError:
                return self.row(tensor)
            return layer, self.over_cells(layer, planes, tuple(np.delete(tensor.shape, axis)), axis).split()[1]
        return self.row(tensor)

    def behind(self, outputs: list[int]) -> list[int]:
        needed = {0, *outputs}
        for index in reversed(range(len(self.layers))):
            needed.update(self.layers[index].inputs if index in needed else ())
        return sorted(needed)

    def finish(self, outputs: dict[str, int]) -> tuple[dict[str, Any], dict[str, Floats]]:
        """The JSON of network.graph, and its arrays by name. An activation is fused into its layer where it can be."""
        kept = self.behind(list(outputs.values()))
        readers = [*outputs.values(), *(read for index in kept for read in self.layers[index].inputs)]
        entries: list[dict[str, Any]] = []
        places: dict[int, int] = {}
        arrays: dict[str, Floats] = {}
        for index in kept:
            layer = self.layers[index]
            if (
                layer.activation in ("relu", "tanh")
                and readers.count(read := layer.inputs[0]) == 1
                and self.layers[read].kind in FUSING_KINDS
            ):
                places[index] = places[read]
                entries[places[read]]["activation"] = layer.activation
                continue
            name = re.sub(r"\W", "_", layer.name, flags=re.ASCII) if layer.name else f"{layer.kind}{index}"
            while any(
                not np.array_equal(arrays.get(f"{name}.{key}", array), array) for key, array in layer.arrays.items()
            ):
                name += "_again"  # The same weights, read in another order.
            arrays |= {f"{name}.{key}": array for key, array in layer.arrays.items()}
            places[index] = len(entries)
            entry = {"kind": layer.kind, "name": name, "inputs": [places[read] for read in layer.inputs]}
            entries.append(entry | {"width": layer.width, "activation": layer.activation} | layer.details)
        return {"layers": entries, "outputs": {name: places[index] for name, index in outputs.items()}}, arrays
