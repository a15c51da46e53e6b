"""The native form of each of ATen's operators that has one. A method takes the operator's arguments by their names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import torch
from rollick._layout import Floats
from rollick._torch.layer_graph import FIRST_ARRAY, Layer, LayerGraph, Places, Traced, UnsupportedError

NORM_EPSILON = 1e-5
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Softmax:
    """The softmax of logits, or its logarithm. Only a network's output may be one."""

    logits: Traced


def numbers_of(tensor: Any) -> Floats:
    if isinstance(tensor, Traced):
        raise UnsupportedError("its weights depend on the observation")
    return np.array(torch.as_tensor(tensor).detach().float().cpu().numpy(), np.float32)


def one_number(name: str, sides: int | Sequence[int]) -> int:
    if len(set(np.ravel(sides))) != 1:
        raise UnsupportedError(f"its {name}, {sides}, differs between the axes")
    return int(np.ravel(sides)[0])


def spread(rows: Floats, places: Places, count: int, axis: int = 0) -> Floats:
    """An array of this length along the axis, to which `rows` are added at their places."""
    moved = np.moveaxis(rows, axis, 0)
    whole = np.zeros((count, *moved.shape[1:]), np.float32)
    np.add.at(whole, places, moved)
    return np.ascontiguousarray(np.moveaxis(whole, 0, axis))


class Operators:
    def __init__(self, graph: LayerGraph, name_of: Callable[[Any], str]) -> None:
        """`name_of` gives a parameter's name in its module, or empty text."""
        self._graph, self._name_of = graph, name_of
        self._is_only_reader = False

    def find(self, name: str, is_only_reader: bool) -> Callable[..., Any] | None:
        """`is_only_reader` says that nothing else reads the first argument."""
        self._is_only_reader = is_only_reader
        if name in ("relu", "tanh", "sigmoid", "silu", "mish"):
            return lambda self_: self._activated(self_, name)
        return None if name.startswith("_") or name == "find" else getattr(self, name, None)

    def _learnt(self, layer: Layer, parameter: Any, **arrays: Floats) -> int:
        layer.arrays, layer.name = arrays, self._name_of(parameter).removesuffix(".weight")
        layer.details |= {} if getattr(parameter, "requires_grad", False) else {"frozen": True}
        return self._graph.add(layer)

    def _last_axis(self, tensor: Traced) -> tuple[int, Places]:
        """A layer whose columns are the tensor's last axis."""
        if math.prod(tensor.shape[:-1]) > 1:
            return self._graph.cells(tensor, -1)
        layer, columns = self._graph.row(tensor)
        return layer, columns.ravel()

    # Layers with weights.

    def linear(self, input: Traced, weight: Any, bias: Any = None) -> Traced:
        matrix = numbers_of(weight).T
        read, columns = self._last_axis(input)
        own, width = self._graph.layers[read], matrix.shape[1]
        biases = np.zeros(width, np.float32) if bias is None else numbers_of(bias)
        layer = self._learnt(
            Layer("dense", [read], width, own.grid), weight, weight=spread(matrix, columns, own.width), bias=biases
        )
        return self._graph.over_cells(layer, np.arange(width), input.shape[:-1], -1)

    def matmul(self, self_: Any, other: Any) -> Traced:
        if not isinstance(self_, Traced) or numbers_of(other).ndim != 2:
            raise UnsupportedError("it is not a product with a matrix of weights")
        return self.linear(self_, other.T)

    def _slide(self, kind: str, input: Traced, width: int, **window: Any) -> tuple[Layer, Places]:
        """The layer, not yet added, and the plane of each channel of its input. A width of 0 is the input's."""
        read, planes = self._graph.cells(input, 0)
        if self._graph.layers[read].grid != input.shape[1:]:
            raise UnsupportedError("its input has been given another height and width")
        window = {name: one_number(name, sides) for name, sides in window.items()}
        reach = window["dilation"] * (window["size"] - 1) + 1
        height, length = ((side + 2 * window["padding"] - reach) // window["stride"] + 1 for side in input.shape[1:])
        return Layer(
            kind, [read], width or self._graph.layers[read].width, (height, length), details={"window": window}
        ), planes

    def conv2d(
        self, input: Traced, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
    ) -> Traced:
        kernel = numbers_of(weight)
        if groups != 1:
            raise UnsupportedError("it has groups")
        if isinstance(padding, str):
            reach = one_number("dilation", dilation) * (kernel.shape[2] - 1) if padding == "same" else 0
            padding = [reach // 2, reach - reach // 2]
        layer, planes = self._slide(
            "convolution", input, len(kernel), size=kernel.shape[2:], stride=stride, padding=padding, dilation=dilation
        )
        taps = spread(kernel.transpose(2, 3, 1, 0), planes, self._graph.layers[layer.inputs[0]].width, axis=2)
        if layer.details["window"] == {"size": 1, "stride": 1, "padding": 0, "dilation": 1}:
            layer.kind, layer.details = "dense", {}
        biases = np.zeros(len(kernel), np.float32) if bias is None else numbers_of(bias)
        index = self._learnt(layer, weight, weight=taps.reshape(-1, len(kernel)), bias=biases)
        return self._graph.over_cells(index, np.arange(len(kernel)), layer.grid or (), 0)

    def layer_norm(
        self, input: Traced, normalized_shape: Sequence[int], weight: Any, bias: Any, eps: float, **_: Any
    ) -> Traced:
        is_whole = tuple(normalized_shape) == input.shape
        if not is_whole and len(normalized_shape) > 1:
            raise UnsupportedError("it is over neither the last axis nor all of them")
        read, columns = self._graph.row(input) if is_whole else self._last_axis(input)
        read = self._graph.affine(read, math.sqrt(NORM_EPSILON / eps), 0)  # That has the effect of its own epsilon.
        own = self._graph.layers[read]
        gain, shift = (
            spread(
                np.full(columns.size, otherwise, np.float32) if given is None else numbers_of(given).ravel(),
                columns.ravel(),
                own.width,
            )
            for given, otherwise in ((weight, 1), (bias, 0))
        )
        layer = self._learnt(Layer("layer_norm", [read], own.width, own.grid), weight, weight=gain[None], bias=shift)
        return Traced.of(layer, columns) if is_whole else self._graph.over_cells(layer, columns, input.shape[:-1], -1)

    def batch_norm(
        self, input: Traced, weight: Any, bias: Any, running_mean: Any, running_var: Any, eps: float, **_: Any
    ) -> Traced:
        if running_mean is None:
            raise UnsupportedError("it keeps no running statistics")
        scale = (1 if weight is None else numbers_of(weight)) / np.sqrt(numbers_of(running_var) + np.float32(eps))
        shift = (0 if bias is None else numbers_of(bias)) - numbers_of(running_mean) * scale
        sources, places = input.split()
        last = self._graph.layers[-1]
        by_channel = (slice(None), *[None] * (len(input.shape) - 1))
        is_last = (sources == len(self._graph.layers) - 1).all() and (
            places % last.width == np.arange(len(scale))[by_channel]
        ).all()
        if self._is_only_reader and is_last and last.kind in ("dense", "convolution") and last.width == len(scale):
            last.arrays = {"weight": last.arrays["weight"] * scale, "bias": last.arrays["bias"] * scale + shift}
            return input
        return self.add(self.mul(input, torch.from_numpy(scale[by_channel])), torch.from_numpy(shift[by_channel]))

    def _each_number(self, tensor: Traced, follow: Callable[[int, int], int]) -> Traced:
        """Gives each number of the observation a last axis. `follow` takes its slice, and how many values it has."""
        sources, places = tensor.split()
        layers = np.zeros_like(sources)
        for index in np.ndindex(sources.shape):
            read = self._graph.columns(int(sources[index]), int(places[index]), 1)
            if sources[index] < FIRST_ARRAY or self._graph.layers[read].kind != "slice":
                raise UnsupportedError("its input is not the observation itself")
            layers[index] = follow(
                read, self._graph.layout.flat.categories()[self._graph.layers[read].details["first"]]
            )
        return Traced.of(layers[..., None], np.arange(self._graph.layers[layers.flat[0]].width))

    def embedding(self, weight: Any, indices: Traced, **_: Any) -> Traced:
        table = numbers_of(weight)
        rows, width = table.shape
        return self._each_number(
            indices,
            lambda read, _: self._learnt(
                Layer("embedding", [read], width, details={"rows": rows}), weight, weight=table
            ),
        )

    def one_hot(self, self_: Traced, num_classes: int) -> Traced:
        def encode(read: int, values: int) -> int:
            if values != num_classes:
                raise UnsupportedError(f"its input is not a discrete number with {num_classes} values")
            return self._graph.add(Layer("one_hot", [read], values, details={"categories": [values]}))

        return self._each_number(self_, encode)

    # Pooling.

    def max_pool2d(
        self, self_: Traced, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
    ) -> Traced:
        if ceil_mode or one_number("dilation", dilation) != 1:
            raise UnsupportedError("it has ceil_mode or a dilation")
        layer, planes = self._slide(
            "max_pool", self_, 0, size=kernel_size, stride=stride or kernel_size, padding=padding, dilation=1
        )
        return self._graph.over_cells(self._graph.add(layer), planes, layer.grid or (), 0)

    def avg_pool2d(
        self,
        self_: Traced,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Traced:
        if ceil_mode or (np.any(padding) and not count_include_pad):
            raise UnsupportedError("its windows have different numbers of cells")
        size = one_number("size", kernel_size)
        kernel = torch.eye(self_.shape[0])[..., None, None].expand(-1, -1, size, size) / (divisor_override or size**2)
        return self.conv2d(self_, kernel, None, stride or size, padding, 1, 1)

    def _adapted_window(self, tensor: Traced, output_size: Sequence[int]) -> list[int]:
        if any(side % wanted for side, wanted in zip(tensor.shape[1:], output_size, strict=True)):
            raise UnsupportedError("its output's sides do not divide its input's")
        return [side // wanted for side, wanted in zip(tensor.shape[1:], output_size, strict=True)]

    def adaptive_avg_pool2d(self, self_: Traced, output_size: Sequence[int]) -> Traced:
        if list(output_size) == [1, 1]:
            return self.mean(self_, [2, 3], True)
        return self.avg_pool2d(self_, self._adapted_window(self_, output_size), None, 0)

    def adaptive_max_pool2d(self, self_: Traced, output_size: Sequence[int]) -> tuple[Traced, None]:
        if list(output_size) == [1, 1]:
            return self.amax(self_, [2, 3], True), None
        return self.max_pool2d(self_, self._adapted_window(self_, output_size), None, 0, 1, False), None

    def _reduced(self, kind: str, tensor: Traced, dim: Any, keepdim: bool) -> tuple[Traced, int]:
        """The mean or the largest over these axes, and of how many numbers."""
        axes = {int(axis) % (len(tensor.shape) + 1) - 1 for axis in np.ravel([] if dim is None else dim)}
        left = [axis for axis in range(len(tensor.shape)) if axis not in axes]
        if not axes or -1 in axes or len(left) > 1 or (not left and kind == "pool"):
            raise UnsupportedError("it is not over the cells of a grid, or the mean or sum of a row")
        count = math.prod(tensor.shape[axis] for axis in axes)
        if left:
            read, places = self._graph.cells(tensor, left[0])
            layer = self._graph.add(Layer(kind, [read], self._graph.layers[read].width))
        else:
            total = self._graph.add(Layer("operation", [self._graph.row(tensor)[0]], 1, details={"operation": "sum"}))
            layer, places = self._graph.affine(total, 1 / count, 0), np.zeros(1, np.int64)
        shape = [1 if axis in axes else side for axis, side in enumerate(tensor.shape) if keepdim or axis not in axes]
        return Traced.of(layer, places.reshape(shape)), count

    def mean(self, self_: Traced, dim: Any = None, keepdim: bool = False, **_: Any) -> Traced:
        return self._reduced("mean", self_, dim, keepdim)[0]

    def sum(self, self_: Traced, dim: Any = None, keepdim: bool = False, **_: Any) -> Traced:
        return self._graph.scaled(*self._reduced("mean", self_, dim, keepdim), 0)

    def amax(self, self_: Traced, dim: Any = None, keepdim: bool = False) -> Traced:
        return self._reduced("pool", self_, dim, keepdim)[0]

    def max(self, self_: Traced, dim: Any = None, keepdim: bool = False, **_: Any) -> tuple[Traced, None]:
        return self.amax(self_, dim, keepdim), None

    # Each number alone.

    def _elementwise(self, tensor: Traced, kind: str, **details: Any) -> Traced:
        layer, places = self._graph.anyhow(tensor)
        return Traced.of(self._graph.follow(kind, layer, **details), places)

    def _activated(self, tensor: Traced, activation: str, alpha: float = 0) -> Traced:
        return self._elementwise(
            tensor, "identity", activation=activation, **({"constants": [alpha, 0]} if alpha else {})
        )

    def leaky_relu(self, self_: Traced, negative_slope: float) -> Traced:
        return self._activated(self_, "leaky_relu", negative_slope)

    def elu(self, self_: Traced, alpha: float, scale: float = 1, input_scale: float = 1) -> Traced:
        inner = self._activated(self._graph.scaled(self_, input_scale, 0), "elu", alpha * input_scale)
        return self._graph.scaled(inner, scale / input_scale, 0)

    def selu(self, self_: Traced) -> Traced:
        return self.elu(self_, SELU_ALPHA, SELU_SCALE)

    def celu(self, self_: Traced, alpha: float) -> Traced:
        return self.elu(self_, alpha, 1, 1 / alpha)

    def gelu(self, self_: Traced, approximate: str) -> Traced:
        return self._activated(self_, "gelu_tanh" if approximate == "tanh" else "gelu")

    def softplus(self, self_: Traced, beta: float, **_: Any) -> Traced:
        return self._graph.scaled(self._activated(self._graph.scaled(self_, beta, 0), "softplus"), 1 / beta, 0)

    def clamp(self, self_: Traced, min: Any = None, max: Any = None) -> Traced:
        bounds = [
            otherwise if bound is None else numbers_of(bound) for bound, otherwise in ((min, -LARGEST), (max, LARGEST))
        ]
        if any(len(np.unique(bound)) > 1 for bound in bounds):
            raise UnsupportedError("each number has bounds of its own")
        constants = [float(np.clip(np.ravel(bound)[0], -LARGEST, LARGEST)) for bound in bounds]
        return self._elementwise(self_, "operation", operation="clamp", constants=constants)

    clip = clamp_min = clamp_max = clamp

    def hardtanh(self, self_: Traced, min_val: float, max_val: float) -> Traced:
        return self.clamp(self_, min_val, max_val)

    def relu6(self, self_: Traced) -> Traced:
        return self.clamp(self_, 0, 6)

    def exp(self, self_: Traced) -> Traced:
        return self._elementwise(self_, "operation", operation="exp")

    def neg(self, self_: Traced) -> Traced:
        return self._graph.scaled(self_, -1, 0)

    def detach(self, self_: Traced) -> Traced:
        is_observation = (self_.split()[0] >= FIRST_ARRAY).all()
        return self_ if is_observation else self._elementwise(self_, "operation", operation="stop_gradient")

    def softmax(self, self_: Traced, dim: int, **_: Any) -> Softmax:
        if len(self_.shape) != 1 or dim not in (1, -1):
            raise UnsupportedError("it is not over the choices of an action")
        return Softmax(self_)

    log_softmax = softmax

    # Pairs of numbers.

    def _with_constant(self, operation: str, tensor: Traced, constant: Any) -> Traced:
        values, learns = numbers_of(constant), getattr(constant, "requires_grad", False)
        if np.broadcast_shapes(values.shape, (1, *tensor.shape)) != (1, *tensor.shape):
            raise UnsupportedError("its constant has more numbers than its other input")
        if len(np.unique(values)) == 1 and not learns and operation != "minimum":
            value = float(constant if isinstance(constant, int | float) else values.flat[0])
            return self._graph.scaled(tensor, *((value, 0) if operation == "multiply" else (1, value)))
        values = np.broadcast_to(values, (1, *tensor.shape))[0]
        read, places = self._graph.anyhow(tensor)
        own = self._graph.layers[read]
        by_column = np.zeros(own.width, np.float32)
        by_column[places % own.width] = values
        if own.grid is not None and operation != "minimum" and (by_column[places % own.width] == values).all():
            gain, shift = (by_column, 0 * by_column) if operation == "multiply" else (0 * by_column + 1, by_column)
            layer = Layer("dense", [read], own.width, own.grid)
            return Traced.of(self._learnt(layer, None, weight=np.diag(gain), bias=shift), places)
        read, places = self._graph.row(tensor)
        width = self._graph.layers[read].width
        if width != places.size:
            raise UnsupportedError("its input repeats some numbers")
        layer_of_values = self._learnt(
            Layer("constant", [], width), constant, bias=spread(values.ravel(), places.ravel(), width)
        )
        return Traced.of(self._graph.follow("operation", read, layer_of_values, operation=operation), places)

    def _paired(self, operation: str, first: Any, second: Any) -> Traced:
        if not isinstance(first, Traced) or not isinstance(second, Traced):
            return self._with_constant(operation, *((first, second) if isinstance(first, Traced) else (second, first)))
        if len(first.shape) != len(second.shape):
            raise UnsupportedError("its inputs have different numbers of axes")
        for place in (self._graph.anyhow, self._graph.row):
            (left, left_places), (right, right_places) = place(first), place(second)
            left_places, right_places = np.broadcast_arrays(left_places, right_places)
            one, other = self._graph.layers[left], self._graph.layers[right]
            is_alike = one.width == other.width and (left_places == right_places).all()
            if one.grid != other.grid or not (is_alike or (one.grid is None and 1 in (one.width, other.width))):
                continue
            details = {} if is_alike and operation == "add" else {"operation": operation}
            layer = self._graph.follow("operation" if details else "add", left, right, **details)
            return Traced.of(layer, np.maximum(left_places, right_places))
        raise UnsupportedError("its inputs do not have their numbers in the same shape and order")

    def _times(self, value: Any, factor: float) -> Any:
        if factor == 1:
            return value
        return self._graph.scaled(value, factor, 0) if isinstance(value, Traced) else value * factor

    def add(self, self_: Any, other: Any, alpha: float = 1) -> Traced:
        return self._paired("add", self_, self._times(other, alpha))

    def sub(self, self_: Any, other: Any, alpha: float = 1) -> Traced:
        return self.add(self_, other, -alpha)

    def rsub(self, self_: Any, other: Any, alpha: float = 1) -> Traced:
        return self.sub(other, self_, alpha)

    def mul(self, self_: Any, other: Any) -> Traced:
        return self._paired("multiply", self_, other)

    def div(self, self_: Any, other: Any, rounding_mode: str | None = None) -> Traced:
        if isinstance(other, Traced) or rounding_mode:
            raise UnsupportedError("it is not a plain division by a constant")
        return self.mul(self_, 1 / other)

    def minimum(self, self_: Any, other: Any) -> Traced:
        return self._paired("minimum", self_, other)

    def maximum(self, self_: Any, other: Any) -> Traced:
        return self.neg(self.minimum(self._times(self_, -1), self._times(other, -1)))
