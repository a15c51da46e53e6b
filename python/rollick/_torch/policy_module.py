"""A policy as a module of PyTorch. docs/files.md says what each kind of layer computes."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from torch.nn import functional

import torch
from rollick._errors import InputError
from rollick._layout import Layout, Leaf
from rollick._policy_file import CLIP, MOMENTS, VARIANCE_FLOOR, PolicyFile
from torch import Tensor, nn

FAR_BELOW = -1e30
ACTIVATIONS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "none": lambda x, _: x,
    "tanh": lambda x, _: x.tanh(),
    "relu": lambda x, _: x.relu(),
    "leaky_relu": functional.leaky_relu,
    "elu": functional.elu,
    "sigmoid": lambda x, _: x.sigmoid(),
    "silu": lambda x, _: functional.silu(x),
    "gelu": lambda x, _: functional.gelu(x),
    "gelu_tanh": lambda x, _: functional.gelu(x, approximate="tanh"),
    "softplus": lambda x, _: functional.softplus(x),
    "mish": lambda x, _: functional.mish(x),
}
OPERATIONS: dict[str, Callable[[Tensor, Tensor, dict[str, Any]], Tensor]] = {
    "affine": lambda x, _, layer: x * layer["constants"][0] + layer["constants"][1],
    "clamp": lambda x, _, layer: x.clamp(*layer["constants"]),
    "exp": lambda x, *_: x.exp(),
    "tanh": lambda x, *_: x.tanh(),
    "stop_gradient": lambda x, *_: x.detach(),
    "add": lambda x, y, _: x + y,
    "subtract": lambda x, y, _: x - y,
    "multiply": lambda x, y, _: x * y,
    "minimum": lambda x, y, _: torch.minimum(x, y),
    "columns": lambda x, _, layer: x.narrow(1, layer["first"], layer["width"]),
    "sum": lambda x, *_: x.sum(1, keepdim=True),
}


def key_of(layer: dict[str, Any]) -> str:
    """A submodule's name has no dots, and is not that of one of ModuleDict's methods."""
    return f"{layer['name'].replace('.', '_')}_{layer['kind']}"


def module_for(layer: dict[str, Any], arrays: dict[str, Any]) -> nn.Module | None:
    own = {
        key: torch.tensor(arrays[name])
        for key in ("weight", "bias", "mean", "variance")
        if (name := f"{layer['name']}.{key}") in arrays
    }
    kind, width = layer["kind"], layer["width"]
    module: nn.Module
    with torch.device("meta"):  # Fresh weights would take draws from the user's generator.
        if kind in ("dense", "gru"):
            module, own["weight"] = nn.Linear(*own["weight"].shape), own["weight"].T
        elif kind == "convolution":
            size, stride, padding, dilation = (
                layer["window"][key] for key in ("size", "stride", "padding", "dilation")
            )
            own["weight"] = own["weight"].reshape(size, size, -1, width).permute(3, 2, 0, 1)
            module = nn.Conv2d(own["weight"].shape[1], width, size, stride, padding, dilation)
        elif kind in ("layer_norm", "batch_norm"):
            module, own["weight"] = (nn.LayerNorm if kind == "layer_norm" else nn.BatchNorm1d)(width), own["weight"][0]
        elif kind in ("embedding", "table"):
            module = nn.Embedding(*own["weight"].shape)
        elif kind == "constant":
            module = nn.ParameterDict({"bias": nn.Parameter(torch.empty(width))})
        else:
            return None
    if kind == "batch_norm":
        own |= {
            "running_mean": own.pop("mean"),
            "running_var": own.pop("variance"),
            "num_batches_tracked": torch.tensor(0),
        }
    module.load_state_dict({key: tensor.contiguous() for key, tensor in own.items()}, assign=True)
    return module.requires_grad_(not layer.get("frozen", False))


class PolicyModule(nn.Module):
    """Takes a batch of raw observations, in the env's structure. A grid's value is [batch, height, width, planes]."""

    def __init__(self, file: PolicyFile, layout: Layout) -> None:
        super().__init__()
        network = file.description["network"]
        usual = {
            "first": 0,
            "first_byte": 0,
            "constants": [0, 0],
            "window": {"size": 1, "stride": 1, "padding": 0, "dilation": 1},
        }
        self.layers: list[dict[str, Any]] = [usual | layer for layer in network["layers"]]
        self.output_layers: dict[str, int] = network["outputs"]
        if any(layer["kind"] == "bag" for layer in self.layers):
            raise InputError(
                "this policy chooses among actions that its env lists at each step, so it has no such module"
            )
        self.leaves, self.observed_width = layout.observation.leaves, layout.observation.size
        self.state_size = sum(layer["width"] for layer in self.layers if layer["kind"] == "gru")
        self.has_choices, self.is_squashed = (
            bool(layout.choices),
            file.description["heads"][-1]["kind"] == "squashed_gaussian",
        )
        self.parts = nn.ModuleDict()
        for layer in self.layers:
            if key_of(layer) not in self.parts and (module := module_for(layer, file.arrays)) is not None:
                self.parts[key_of(layer)] = module
        head = file.description["heads"][-1]
        buffers = {
            "low": layout.flat.low,
            "high": layout.flat.high,
            "scale": head.get("scale", 1),
            "offset": head.get("offset", 0),
        }
        buffers["starts"] = layout.observation.starts()[: layout.observation.numbers]
        self.is_normalized = MOMENTS in file.arrays
        if self.is_normalized:
            count, mean, squares = file.arrays[MOMENTS].reshape(-1, 3).T
            is_real = np.array(layout.flat.categories()) == 0
            factor = np.where(is_real & (count > 1), (squares / np.maximum(count, 1) + VARIANCE_FLOOR) ** -0.5, 1)
            buffers |= {
                "mean": mean * is_real,
                "factor": factor,
                "limit": np.where(is_real, file.arrays[CLIP].item(), np.inf),
            }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(np.asarray(values, np.float32)))

    def forward(self, observation: Any, state: Tensor | None = None) -> Any:
        """The logits of discrete choices, with no mask; the likeliest continuous action; or a pair of both.

        A recurrent policy returns that and its next state.
        """
        wanted = [name for name in self.output_layers if name in ("policy", "mean") or name.startswith("state.")]
        outputs = self.outputs(observation, state, wanted)
        result: Any = outputs["policy"]
        if self.low.numel():
            action = torch.minimum(torch.maximum(self.in_env_units(outputs.get("mean", result)), self.low), self.high)
            result = (result, action) if self.has_choices else action
        states = [outputs[name] for name in wanted if name.startswith("state.")]
        return (result, torch.cat(states, 1)) if states else result

    def in_env_units(self, mean: Tensor) -> Tensor:
        return self.offset + self.scale * (mean.tanh() if self.is_squashed else mean)

    def outputs(
        self, observation: Any, state: Tensor | None = None, names: list[str] | None = None
    ) -> dict[str, Tensor]:
        """The network's own outputs, such as "policy", "log_std" and "value", in the network's units."""
        wanted = {name: self.output_layers[name] for name in names or self.output_layers}
        values = self.layer_values(observation, state, list(wanted.values()))
        return {name: values[index] for name, index in wanted.items()}

    def layer_values(
        self, observation: Any, state: Tensor | None = None, wanted: list[int] | None = None
    ) -> dict[int, Tensor]:
        arrays = [self.array_of(leaf, observation) for leaf in self.leaves]
        numbers, observed_bytes = (
            torch.cat(
                [
                    arrays[0][:, :0],
                    *(
                        array
                        for leaf, array in zip(self.leaves, arrays, strict=True)
                        if (leaf.byte_columns is None) == are_numbers
                    ),
                ],
                1,
            )
            for are_numbers in (True, False)
        )
        numbers = numbers - self.starts
        if self.is_normalized:
            numbers = torch.minimum(torch.maximum((numbers - self.mean) * self.factor, -self.limit), self.limit)
        if state is None and self.state_size:
            state = numbers.new_zeros(len(numbers), self.state_size)
        needed = set(wanted or self.output_layers.values())
        for index in reversed(range(len(self.layers))):
            needed.update(self.layers[index]["inputs"] if index in needed else ())
        values = {0: numbers}
        present: dict[int, Tensor | None] = {0: None}  # For entities: which are not padding, as [batch, count, 1].
        for index in sorted(needed - {0}):
            layer = self.layers[index]
            inputs = [values[read] for read in layer["inputs"]] or [numbers]
            mask = present[layer["inputs"][0]] if layer["inputs"] else None
            if layer["kind"] in ("grid", "entities"):
                value = self.shaped(
                    layer,
                    observed_bytes[:, layer["first_byte"] :] / 255
                    if layer.get("reads_bytes")
                    else numbers[:, layer["first"] :],
                )
                mask = (value != 0).any(2, keepdim=True) if layer["kind"] == "entities" else None
            elif layer["kind"] == "gru" and state is not None:
                value = self.gru(
                    layer, inputs[0], state.narrow(1, layer["first"] - self.observed_width, layer["width"])
                )
            else:
                value = self.value_of(layer, inputs, mask)
            values[index] = ACTIVATIONS[layer["activation"]](value, layer["constants"][0])
            present[index] = mask if value.dim() == 3 else None
        return values

    def array_of(self, leaf: Leaf, observation: Any) -> Tensor:
        for key in leaf.path:
            observation = observation[key]
        array = (
            observation
            if isinstance(observation, Tensor)
            else torch.as_tensor(np.array(observation), device=self.starts.device)
        )
        if array.dim() != len(leaf.shape) + 1:
            raise InputError(
                f"the module takes a batch of arrays in the shape {leaf.shape}, but got {tuple(array.shape)}"
            )
        return array.to(self.starts.dtype).reshape(-1, math.prod(leaf.shape))

    @staticmethod
    def shaped(layer: dict[str, Any], numbers: Tensor) -> Tensor:
        height, length, width = layer["height"], layer.get("length", 1), layer["width"]
        numbers = numbers[:, : height * length * width]
        if layer["kind"] == "entities":
            return numbers.reshape(-1, height, width)
        frames = layer.get("frames", 1) if layer.get("planes_last") else width
        return numbers.reshape(-1, frames, height, length, width // frames).permute(0, 2, 3, 1, 4).flatten(3)

    def gru(self, layer: dict[str, Any], projected: Tensor, previous: Tensor) -> Tensor:
        given, own = projected.chunk(3, 1), self.parts[key_of(layer)](previous).chunk(3, 1)
        fresh = (given[2] + (given[0] + own[0]).sigmoid() * own[2]).tanh()
        return fresh.lerp(previous, (given[1] + own[1]).sigmoid())

    @staticmethod
    def gathered(kind: str, inputs: list[Tensor], mask: Tensor | None) -> Tensor:
        items = inputs[0].flatten(1, -2)
        scores = (
            items if kind == "pool" else inputs[1].flatten(1, -2) if kind == "attention_pool" else 0 * items[..., :1]
        )
        scores = scores if mask is None else scores.masked_fill(~mask, FAR_BELOW)
        result = scores.amax(1) if kind == "pool" else (scores.softmax(1) * items).sum(1)
        return result if mask is None else result.masked_fill(~mask.any(1), 0)

    @staticmethod
    def attended(layer: dict[str, Any], joined: Tensor, mask: Tensor | None) -> Tensor:
        queries, keys, values = joined.flatten(1, -2).unflatten(2, (3, layer["heads"], -1)).permute(2, 0, 3, 1, 4)
        bias = None if mask is None else (FAR_BELOW * ~mask).transpose(1, 2)[:, None].to(joined.dtype)
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return attended.transpose(1, 2).reshape(*joined.shape[:-1], layer["width"])

    def value_of(self, layer: dict[str, Any], inputs: list[Tensor], mask: Tensor | None) -> Tensor:
        x, kind, window = inputs[0], layer["kind"], layer["window"]
        match kind:
            case "dense" | "layer_norm" | "batch_norm":
                return self.parts[key_of(layer)](x)
            case "convolution":
                return self.parts[key_of(layer)](x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            case "max_pool":
                planes = functional.max_pool2d(
                    x.permute(0, 3, 1, 2), window["size"], window["stride"], window["padding"], window["dilation"]
                )
                return planes.permute(0, 2, 3, 1)
            case "constant":
                return self.parts[key_of(layer)]["bias"].expand(x.shape[0], -1)
            case "embedding":
                return self.parts[key_of(layer)](x[:, 0].long().clamp(0, layer["rows"] - 1))
            case "table":
                strides = [*itertools.accumulate(layer["categories"][:0:-1], lambda a, b: a * b, initial=1)][::-1]
                return self.parts[key_of(layer)]((x.long() * torch.tensor(strides, device=x.device)).sum(1))
            case "one_hot":
                counts = enumerate(layer["categories"])
                return torch.cat(
                    [functional.one_hot(x[:, i].long(), n).to(x.dtype) if n else x[:, i, None] for i, n in counts], 1
                )
            case "slice":
                return x[:, layer["first"] : layer["first"] + layer["width"]]
            case "concat":
                cells = x.shape[1:-1]
                parts = [
                    part
                    if part.dim() == x.dim()
                    else part.reshape(-1, *[1] * len(cells), part.shape[1]).expand(-1, *cells, -1)
                    for part in inputs
                ]
                return torch.cat(parts, -1)
            case "add":
                return x + inputs[1]
            case "identity":
                return x
            case "flatten":
                return x.flatten(1)
            case "pool" | "mean" | "attention_pool":
                return self.gathered(kind, inputs, mask)
            case "attention":
                return self.attended(layer, x, mask)
            case "operation" if layer["operation"] in OPERATIONS:
                return OPERATIONS[layer["operation"]](x, inputs[-1], layer)
        raise InputError(f"the layer {layer['name']!r} has no form in PyTorch")
