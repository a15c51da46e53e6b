"""Turns a module into layers. torch.export gives a torch.fx graph of ATen's operators, which this runs on codes."""

import math
import operator
import re
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils._pytree import tree_leaves, tree_map

import torch
from rollick._errors import InputError
from rollick._layout import BYTE, Layout, nest
from rollick._torch.layer_graph import ROWS, LayerGraph, ObservedArray, Traced, UnsupportedError
from rollick._torch.operators import Operators, Softmax

# They only move numbers, so they run on the codes.
MOVING = {
    "view",
    "reshape",
    "_unsafe_view",
    "flatten",
    "unflatten",
    "permute",
    "transpose",
    "swapaxes",
    "movedim",
    "moveaxis",
    "t",
    "squeeze",
    "unsqueeze",
    "slice",
    "select",
    "narrow",
    "index",
    "index_select",
    "cat",
    "concat",
    "concatenate",
    "hstack",
    "stack",
    "split",
    "split_with_sizes",
    "chunk",
    "unbind",
    "expand",
    "expand_as",
    "view_as",
    "reshape_as",
    "flip",
    "repeat",
}
# They change nothing in a module that is in eval mode.
IDLE = {"to", "_to_copy", "type_as", "clone", "contiguous", "alias", "dropout", "feature_dropout", "alpha_dropout"}


def sample_observations(layout: Layout, rows: int, device: Any) -> Any:
    """A batch of tensors in the observation's structure, within its bounds. Every Box is float32, images too."""
    random = np.random.default_rng(0)
    fields = [field for field in layout.flat.fields if field.type != BYTE]
    low, high = (np.array([bound for field in fields for bound in getattr(field, side)]) for side in ("low", "high"))
    is_narrow = high - low < 1e6
    uniform = random.uniform(np.where(is_narrow, low, 0), np.where(is_narrow, high, 0), (rows, len(low)))
    numbers = np.where(is_narrow, uniform, np.clip(random.normal(size=uniform.shape), low, high))
    numbers = np.where(np.array(layout.flat.categories()) > 0, numbers.round(), numbers)
    arrays = []
    for leaf in layout.observation.leaves:
        own = (
            numbers[:, leaf.span]
            if leaf.byte_columns is None
            else random.integers(0, 256, (rows, math.prod(leaf.shape)))
        )
        array = own.reshape(rows, *leaf.shape) + (0 if leaf.start is None else leaf.start)
        arrays.append(
            torch.as_tensor(array, dtype=torch.int64 if leaf.dtype == np.int64 else torch.float32, device=device)
        )
    return nest(layout.observation.node, iter(arrays))


def device_of(module: torch.nn.Module) -> Any:
    return next((parameter.device for parameter in module.parameters()), "cpu")


def place_of(node: Any) -> str:
    """The user's line, and the submodule."""
    frames = re.findall(r'File "(.+)", line (\d+)', node.meta.get("stack_trace") or "")
    libraries = Path(torch.__file__).parent, Path(__file__).parent
    own = [f" at {file}:{line}" for file, line in frames if not any(map(Path(file).is_relative_to, libraries))]
    path, kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    return "".join(own[-1:]) + (f" in {path!r} ({str(kind).rpartition('.')[2]})" if path else "")


def named_arguments(node: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    named = {}
    for index, declared in enumerate(node.target._schema.arguments):
        value = arguments[index] if index < len(arguments) else keywords.get(declared.name, declared.default_value)
        named["self_" if declared.name == "self" else declared.name] = value
    return named


class Tracer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.graph = LayerGraph(layout)
        self.names: dict[int, str] = {}
        self.operators = Operators(self.graph, lambda parameter: self.names.get(id(parameter), ""))

    def trace(self, module: torch.nn.Module) -> list[Any]:
        """What the module returns, flattened: each a Traced, a Softmax, or a tensor that no observation changes."""
        example = sample_observations(self.layout, ROWS, device_of(module))
        shapes = tree_map(lambda each: tuple(getattr(each, "shape", ())), example)
        try:
            with torch.no_grad():
                returned = module(tree_map(lambda each: each.clone() if torch.is_tensor(each) else each, example))
        except Exception as error:
            raise InputError(
                f"the module does not take a batch of observations in the shape {shapes}: {error}"
            ) from error
        for each in tree_leaves(returned):
            if not torch.is_tensor(each):
                raise InputError(f"the module returns a {type(each).__name__}; return tensors, such as its logits")
        try:
            program = torch.export.export(module, (example,), strict=False)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"the module cannot be traced, as when it branches on an observation{line_of(error)}: {cause}"
            ) from error
        observed = iter(self.observed(example))
        stored = dict(program.state_dict) | dict(program.constants)
        inputs = []
        for spec in program.graph_signature.input_specs:
            inputs.append(next(observed) if spec.kind.name == "USER_INPUT" else stored[spec.target])
            self.names[id(inputs[-1])] = spec.target if spec.kind.name == "PARAMETER" else ""
        results = zip(program.graph_signature.output_specs, self.run(program.graph_module, inputs), strict=True)
        return [result for spec, result in results if spec.kind.name == "USER_OUTPUT"]

    def observed(self, example: Any) -> list[Any]:
        """The engine takes each number less its start, where the module takes it whole."""
        tensors = []
        for leaf in self.layout.observation.leaves:
            tensor = self.graph.observe(ObservedArray(leaf), np.arange(math.prod(leaf.shape)).reshape(leaf.shape))
            tensors.append(tensor if leaf.start is None else self.operators.add(tensor, torch.as_tensor(leaf.start)))
        return [tensors.pop(0) if torch.is_tensor(each) else each for each in tree_leaves(example)]

    def run(self, module: Any, inputs: Sequence[Any]) -> list[Any]:
        """Runs only the nodes that the outputs depend on."""
        nodes = list(module.graph.nodes)
        needed = {nodes[-1]}
        for node in reversed(nodes):
            needed.update(node.all_input_nodes if node in needed else ())
        values = dict(zip((node for node in nodes if node.op == "placeholder"), inputs, strict=True))
        for node in nodes[:-1]:
            if node.op == "get_attr":
                values[node] = operator.attrgetter(node.target)(module)
            elif node in needed and node not in values:
                arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
                values[node] = self.call(node, arguments, dict(keywords))
        return list(torch.fx.node.map_arg(nodes[-1].args[0], values.__getitem__))

    def call(self, node: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = node.target.__name__.partition(".")[0]
        if name == "wrap_with_set_grad_enabled":
            results = self.run(arguments[1], arguments[2:])
            return [
                self.operators.detach(each) if isinstance(each, Traced) and not arguments[0] else each
                for each in results
            ]
        given = tree_leaves((arguments, keywords))
        try:
            if name == "getitem":
                if arguments[0][arguments[1]] is None:
                    raise UnsupportedError("it takes the places of the largest numbers")
            elif any(isinstance(each, Softmax) for each in given):
                raise UnsupportedError("it comes after a softmax, which can only be a network's last operation")
            elif any(isinstance(each, Traced) for each in given):
                return self.translate(node, name.removesuffix("_"), arguments, keywords)
            elif torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and name not in IDLE:
                raise UnsupportedError("it draws random numbers")
            return node.target(*arguments, **keywords)
        except UnsupportedError as error:
            raise InputError(f"cannot import {name}{place_of(node)}: {error}") from None

    def translate(self, node: Any, name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if name in IDLE:
            if name.endswith("dropout") and arguments[2] and arguments[1] > 0:
                raise UnsupportedError("it drops numbers even in eval mode")
            return arguments[0]
        if name in MOVING:
            if not all(isinstance(each, Traced) for each in tree_leaves(arguments[0])):
                if name not in ("expand_as", "view_as", "reshape_as"):
                    raise UnsupportedError("it joins constants to the observation's numbers")
                return arguments[0]
            if any(isinstance(each, Traced) for each in tree_leaves(arguments[1:])) and not name.endswith("_as"):
                raise UnsupportedError("its indices depend on the observation")
            on_codes = tree_map(
                lambda each: (
                    each.codes.contiguous()
                    if isinstance(each, Traced)
                    else each.cpu()
                    if torch.is_tensor(each)
                    else each
                ),
                arguments,
            )
            return tree_map(Traced, node.target(*on_codes, **keywords))
        read = node.all_input_nodes[0]
        is_product = getattr(read.target, "__name__", "").startswith(("linear", "conv2d"))
        method = self.operators.find(name, is_product and len(read.users) == 1)
        if method is None:
            raise UnsupportedError("rollick has no such operation; docs/importing.md lists those that it has")
        return method(**named_arguments(node, arguments, keywords))


def line_of(error: BaseException) -> str:
    """The user's last line on the way to an error in torch."""
    libraries = Path(torch.__file__).parent, Path(__file__).parent
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, libraries))]
    return "".join(f" (at {frame.filename}:{frame.lineno})" for frame in own[-1:])
