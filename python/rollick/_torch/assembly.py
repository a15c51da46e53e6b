"""Makes a policy of a traced module: its last linear layers become the heads, and the rest becomes network.graph."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

import torch
from rollick import _native
from rollick._arguments import settings_for
from rollick._envs.env_arguments import giving
from rollick._envs.source import EnvSource
from rollick._errors import InputError
from rollick._layout import Floats, Layout
from rollick._policy_file import CLIP, MOMENTS, PolicyFile
from rollick._torch.layer_graph import FIRST_ARRAY, Places, Traced, UnsupportedError, in_order
from rollick._torch.operators import Softmax, numbers_of, spread
from rollick._torch.policy_module import PolicyModule
from rollick._torch.tracing import Tracer, device_of, sample_observations

ALGORITHMS = ("ppo", "sac", "td3", "dqn")
CHECKED_ROWS = 16


@dataclass
class Destination:
    """The algorithm and the env that a module is imported for."""

    algorithm: str
    env: str
    source: EnvSource | None
    env_kwargs: Mapping[str, Any] | None = None

    def layout(self) -> Layout:
        settings, arguments = settings_for(self.env, self.source, None, self.env_kwargs, {})
        with giving(arguments):
            return Layout.from_stored(*_native.flat_spaces_of(self.env, self.source, settings), self.env)

    def untrained(self, options: Mapping[str, Any]) -> PolicyFile:
        settings, arguments = settings_for(self.env, self.source, None, self.env_kwargs, options)
        with giving(arguments):
            return PolicyFile.parse(_native.untrained_policy(self.algorithm, self.env, self.source, settings))


@contextmanager
def in_eval_mode(module: torch.nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes:
            part.training = mode


class Assembly:
    """`outputs` names what the module returns: policy, log_std, value, features or critic_features."""

    def __init__(self, module: torch.nn.Module, destination: Destination, outputs: Sequence[str] | None) -> None:
        self.module, self.destination = module, destination
        self.layout = destination.layout()
        tracer = Tracer(self.layout)
        with in_eval_mode(module):
            results = tracer.trace(module)
        self.graph = tracer.graph
        self.results = dict(zip(self.names_for(results, outputs), results, strict=True))
        self.ends: dict[str, int] = {}  # The outputs of network.graph.
        self.heads: dict[str, Floats] = {}
        self.columns: dict[str, Places] = {}  # Where a module's features are in their layer.

    def names_for(self, results: list[Any], outputs: Sequence[str] | None) -> Sequence[str]:
        if outputs is None:
            is_value = len(results) == 2 and isinstance(results[1], Traced) and results[1].shape in ((), (1,))
            if len(results) > 1 and not (
                is_value and len(self.layout.flat.low) != 1 and self.destination.algorithm == "ppo"
            ):
                raise InputError(
                    f"the module returns {len(results)} tensors; name them, as in outputs=('policy', 'value')"
                )
            outputs = ("policy", "value")[: len(results)]
        if len(outputs) != len(results):
            raise InputError(f"outputs has {len(outputs)} name(s), but the module returns {len(results)} tensor(s)")
        return outputs

    def traced(self, name: str, width: int | None = None) -> Traced:
        result = self.results[name]
        if isinstance(result, Softmax) and name == "policy" and len(self.layout.flat.choices) == 1:
            result = result.logits
        if not isinstance(result, Traced):
            raise InputError(f"the module's output {name!r} is a softmax, or does not depend on the observation")
        result = Traced(result.codes.reshape(len(result.codes), -1))
        if width is not None and result.shape != (width,):
            raise InputError(
                f"the module's output {name!r} has {result.shape[0]} number(s), but {width} are needed here"
            )
        return result

    def without_squash(self, mean: Traced) -> Traced | None:
        """What goes into the last tanh, if the module then only maps -1 and 1 to the action's bounds."""
        index, places = self.graph.row(mean)
        layer, scale, offset = self.graph.layers[index], np.ones(len(places)), np.zeros(len(places))
        while layer.details.get("operation") in ("affine", "add", "multiply"):
            other = self.graph.layers[layer.inputs[-1]]
            if layer.details["operation"] == "affine":
                factor, shift = layer.details["constants"]
            elif other.kind == "constant":
                factor, shift = (
                    (1, other.arrays["bias"][places])
                    if layer.details["operation"] == "add"
                    else (other.arrays["bias"][places], 0)
                )
            else:
                return None
            layer, scale, offset = self.graph.layers[layer.inputs[0]], scale * factor, offset + scale * shift
        fits = np.allclose([offset - scale, offset + scale], [self.layout.flat.low, self.layout.flat.high], atol=1e-6)
        return (
            Traced.of(layer.inputs[0], places) if layer.activation == "tanh" and fits and layer.grid is None else None
        )

    def add_heads(self, end: str, tensors: dict[str, Traced]) -> None:
        """Heads that are not dense layers over one input get an identity matrix."""
        parts = {name: tensor.split() for name, tensor in tensors.items()}
        ids = [source for sources, _ in parts.values() for source in in_order(sources)]
        layers = [self.graph.layers[source] for source in ids if source < FIRST_ARRAY]
        are_dense = all(layer.kind == "dense" and layer.grid is None and not layer.details for layer in layers)
        if are_dense and len(layers) == len(ids) == len(parts) and len({layer.inputs[0] for layer in layers}) == 1:
            self.ends[end] = layers[0].inputs[0]
            for (name, (_, places)), layer in zip(parts.items(), layers, strict=True):
                self.heads |= {f"{name}.{key}": array[..., places] for key, array in layer.arrays.items()}
            return
        self.ends[end], columns = self.graph.row(Traced(torch.cat([tensor.codes for tensor in tensors.values()], 1)))
        for name, tensor in tensors.items():
            own, columns = np.split(columns, tensor.shape)
            self.heads[f"{name}.weight"] = spread(
                np.eye(len(own), dtype=np.float32), own, self.graph.layers[self.ends[end]].width
            )
            self.heads[f"{name}.bias"] = np.zeros(len(own), np.float32)

    def add_actor(self, is_before_squash: bool) -> dict[str, Any]:
        """Returns the options that it takes."""
        flat, algorithm = self.layout.flat, self.destination.algorithm
        if flat.choices and flat.low:
            raise InputError(
                "for an action with discrete and continuous parts, import only the features, with outputs='features'"
            )
        tensors = {"policy": self.traced("policy", self.layout.choices or len(flat.low))}
        unsquashed = (
            tensors["policy"] if is_before_squash else self.without_squash(tensors["policy"]) if flat.low else None
        )
        if unsquashed is None and flat.low and algorithm != "ppo":
            raise InputError(
                f"for {algorithm}, the module must end in a tanh that it maps to the bounds, {flat.low} to {flat.high}"
            )
        tensors["policy"] = unsquashed or tensors["policy"]
        if "log_std" in self.results and not flat.low:
            raise InputError("a discrete action has no log_std")
        if isinstance(self.results.get("log_std"), Traced):
            if algorithm != "sac":
                raise InputError(f"for {algorithm}, log_std cannot depend on the observation; sac takes such a module")
            tensors["log_std"] = self.traced("log_std", len(flat.low))
        elif "log_std" in self.results:
            self.heads["log_std.bias"] = np.resize(numbers_of(self.results["log_std"]), len(flat.low))
        self.add_heads("features", tensors)
        if algorithm == "sac" and "log_std" not in tensors:
            self.heads["log_std.weight"] = np.zeros_like(self.heads["policy.weight"])
        options: dict[str, Any] = {"network.hidden": [], "dqn.duelling": False if algorithm == "dqn" else None}
        if algorithm == "ppo":
            options |= dict.fromkeys(("network.scale_actions", "network.squash_actions"), unsquashed is not None)
        return options

    def build(self, options: Mapping[str, Any], is_before_squash: bool = False) -> PolicyFile:
        """`options` override the module's own. With `is_before_squash`, a tanh is still to follow "policy"."""
        try:
            own = self.add_actor(is_before_squash) if "policy" in self.results else {}
            if "value" in self.results:
                self.add_heads("critic_features", {"value": self.traced("value", 1)})
            for name in self.results.keys() & {"features", "critic_features"}:
                self.ends[name], self.columns[name] = self.graph.row(self.traced(name))
        except UnsupportedError as error:
            raise InputError(f"cannot import the module's output: {error}") from None
        graph, arrays = self.graph.finish(self.ends)
        file = self.destination.untrained(
            own | {"network.graph": json.dumps(graph, separators=(",", ":"))} | dict(options)
        )
        for name in file.weights():
            given = self.heads.get(name, arrays.get(name.partition(".graph.")[2]))
            if given is not None and given.shape != file.arrays[name].shape:
                raise InputError("the module has its own last layers, so leave out the options of the network")
            file.arrays[name] = file.arrays[name] if given is None else given
        if "value" in self.results or ("policy" in self.results and self.destination.algorithm == "dqn"):
            file.description["value"] = {"scale": 1, "offset": 0}
        self.check(
            file, {name: graph["layers"][index]["name"] for name, index in graph["outputs"].items()}, is_before_squash
        )
        if tomllib.loads(file.description["options"])["network"]["normalize_observations"]:
            file.arrays |= {MOMENTS: np.zeros((self.layout.observation.numbers, 3)), CLIP: np.array([10], np.float32)}
        return file

    def check(self, file: PolicyFile, ends: dict[str, str], is_before_squash: bool) -> None:
        """Tracing cannot see everything that a module does, such as a write into part of a tensor."""
        ours = PolicyModule(file, self.layout)
        observations = sample_observations(self.layout, CHECKED_ROWS, "cpu")
        with torch.no_grad(), in_eval_mode(self.module):
            theirs = self.module(sample_observations(self.layout, CHECKED_ROWS, device_of(self.module)))
            values, outputs = ours.layer_values(observations), ours.outputs(observations)
            if self.layout.flat.low and not is_before_squash and "policy" in self.results:
                outputs["policy"] = ours.in_env_units(outputs["policy"])
        for (name, result), tensor in zip(self.results.items(), torch.utils._pytree.tree_leaves(theirs), strict=True):
            if name in self.columns:
                found = [
                    i
                    for i, layer in enumerate(ours.layers)
                    if layer["name"].endswith(f".graph.{ends[name]}") and i in values
                ]
                got = values[found[0]][:, self.columns[name]]
            elif isinstance(result, Softmax):
                got = outputs[name].softmax(1) if (tensor >= 0).all() else outputs[name].log_softmax(1)
            elif isinstance(result, Traced):
                got = outputs[name]
            else:
                continue
            wanted = tensor.float().cpu().reshape(got.shape)
            if not torch.allclose(got, wanted, rtol=1e-3, atol=1e-3 * float(wanted.abs().max()) + 1e-6):
                gap = float((got - wanted).abs().max())
                raise InputError(
                    f"the imported layers give another {name!r} than the module does, by up to {gap:.3g}; "
                    "does it write into a part of a tensor, round its input, or keep a state between calls?"
                )
