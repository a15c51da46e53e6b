"""Runs an exported graph with ONNX Runtime."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._checks import PathLike, as_path, count
from rollick._errors import Error, InputError
from rollick._layout import BYTE, FlatSpaces, Layout

TENSORRT, CUDA, CPU = "TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"
SHORT_NAMES = {"tensorrt": TENSORRT, "cuda": CUDA, "cpu": CPU}
TYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32, "tensor(bool)": np.bool_, "tensor(int64)": np.int64}


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


class OnnxRunner:
    """Runs a file from `rollick export --format onnx` on one provider. It needs `pip install "rollick[onnx]"`.

    `provider` is "cpu", "cuda", "tensorrt", or any of ONNX Runtime's names; one that cannot start is an error.
    `batch` is the rows in a call, as (min, max) or (min, typical, max). TensorRT builds its engine for those sizes,
    within `workspace` bytes, and keeps it in the folder `engine_cache`. `warm_up` is the number of runs at each size.
    """

    def __init__(
        self,
        path: PathLike,
        provider: str = "cpu",
        *,
        batch: tuple[int, ...] = (1, 32),
        workspace: int = 2**30,
        engine_cache: PathLike | None = None,
        warm_up: int = 3,
        threads: int = 1,
    ) -> None:
        path = as_path("an ONNX file", path)
        try:
            import onnxruntime
        except ImportError:
            raise InputError('ONNX Runtime is not installed: pip install "rollick[onnx]", or onnxruntime-gpu') from None
        self.provider = SHORT_NAMES.get(str(provider).lower(), provider)
        if self.provider not in (available := onnxruntime.get_available_providers()):
            raise InputError(f"this ONNX Runtime has no provider {self.provider}; it has {', '.join(available)}")
        sizes = [count("batch", size) for size in batch] if isinstance(batch, tuple | list) else []
        if len(sizes) not in (2, 3) or sizes != sorted(sizes) or sizes[0] < 1:
            raise InputError(f"batch takes (least, most) or (least, usual, most), from 1 up, but got {batch!r}")
        self._sizes = sizes[0], sizes[-2], sizes[-1]
        if engine_cache is not None and self.provider != TENSORRT:
            raise InputError(f"only TensorRT has an engine cache, but the provider is {self.provider}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = count("threads", threads)
        # Without this, sums of int8 products overflow on a processor that has no VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")

        def open_on(providers: list[Any]) -> Any:
            try:
                return onnxruntime.InferenceSession(os.fspath(path), options, providers, enable_fallback=0)
            except Exception as error:  # ONNX Runtime's errors have no narrower base class.
                raise InputError(f"ONNX Runtime cannot run {path}: {first_line(error)}") from None

        self._session = open_on([CPU])
        self._inputs = {each.name: (each.shape[1:], TYPES.get(each.type)) for each in self._session.get_inputs()}
        if self._session.get_modelmeta().producer_name != "rollick":
            raise InputError(f"{path} is not from `rollick export`")
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._layout: Layout | None = (
            None  # An earlier rollick did not keep the spaces, and MuZero's dynamics has none.
        )
        if "spaces" in metadata and "latent" not in self._inputs:
            flat = FlatSpaces.from_json(json.loads(metadata["spaces"]))
            self._layout = Layout.from_stored(flat, metadata.get("layout", ""), path)
        self._part_starts = np.cumsum([0, *json.loads(metadata.get("choices", "[]"))[:-1]])
        if self.provider == TENSORRT:
            self._session = open_on([(TENSORRT, self._tensorrt_options(path, workspace, engine_cache))])
        elif self.provider != CPU:
            self._session = open_on([self.provider])
        if self._session.get_providers()[0] != self.provider:
            raise InputError(f"{self.provider} could not start; are its libraries and a GPU there?")
        self._session.disable_fallback()
        for rows in sorted(set(self._sizes)) * count("warm_up", warm_up):
            self._run({name: np.zeros((rows, *shape), kind) for name, (shape, kind) in self._inputs.items()})

    def _tensorrt_options(self, path: PathLike, workspace: int, cache: PathLike | None) -> dict[str, Any]:
        """The precision is left to the graph: trt_fp16_enable would let any layer run in fp16, where masks overflow."""
        options: dict[str, Any] = {"trt_max_workspace_size": count("workspace", workspace, 2**63)}
        for end, rows in zip(("min", "opt", "max"), self._sizes, strict=True):
            options[f"trt_profile_{end}_shapes"] = ",".join(
                f"{name}:{'x'.join(map(str, (rows, *shape)))}" for name, (shape, _) in self._inputs.items()
            )
        if cache is not None:
            Path(cache).mkdir(parents=True, exist_ok=True)
            options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": os.fspath(cache)}
            # The cache's own key leaves out the weights, so a retrained policy would get the old one's engine.
            options["trt_engine_cache_prefix"] = hashlib.sha256(Path(path).read_bytes()).hexdigest()[:32]
        return options

    def _run(self, feed: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        try:
            values = self._session.run(None, feed)
        except Exception as error:
            raise Error(f"ONNX Runtime failed: {first_line(error)}") from None
        return {each.name: value for each, value in zip(self._session.get_outputs(), values, strict=True)}

    def run(self, **inputs: Any) -> dict[str, NDArray[Any]]:
        """Every output, by name, for a batch of every input. A batch above the maximum size is split."""
        if inputs.keys() != self._inputs.keys():
            raise InputError(f"the graph takes {', '.join(self._inputs)}, but got {', '.join(inputs) or 'nothing'}")
        feed = {}
        for name, (shape, kind) in self._inputs.items():
            try:
                if kind is np.uint8 and not np.array_equal(np.asarray(inputs[name]).astype(kind), inputs[name]):
                    raise InputError(f"{name} has a number that is not one of 0 to 255")
                feed[name] = np.asarray(inputs[name]) > 0 if kind is np.bool_ else np.asarray(inputs[name], kind)
            except InputError:
                raise
            except (TypeError, ValueError):
                raise InputError(f"{name} is not an array of numbers") from None
            rows = len(np.atleast_1d(next(iter(feed.values()))))
            if feed[name].shape != (rows, *shape) or rows == 0:
                raise InputError(f"{name} has the shape {feed[name].shape}, not {(max(rows, 1), *shape)}")
            if not np.isfinite(feed[name]).all():
                raise InputError(f"{name} has a number that is not finite")
        if "mask" in feed and not np.logical_or.reduceat(feed["mask"], self._part_starts, axis=1).all():
            raise InputError("the policy got a mask with no legal action")
        least, _, most = self._sizes
        parts = []
        for first in range(0, rows, most):
            indices = np.arange(first, min(first + most, rows))
            padded = np.resize(indices, max(len(indices), least))
            outputs = self._run({name: array[padded] for name, array in feed.items()})
            parts.append({name: array[: len(indices)] for name, array in outputs.items()})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def initial_state(self) -> NDArray[np.float32] | None:
        """A recurrent policy's state at the start of an episode; None for other policies."""
        return np.zeros(self._inputs["state"][0], np.float32) if "state" in self._inputs else None

    def _is_as_graph_takes(self, observation: Any, mask: Any) -> bool:
        if any(name.startswith("observation.") for name in self._inputs) or (mask is None) == ("mask" in self._inputs):
            return False
        for name, value in {"observation": observation, "mask": mask}.items():
            try:
                shape = np.atleast_1d(np.asarray(value, np.float32)).shape if value is not None else None
            except (TypeError, ValueError):
                return False
            if shape is not None and tuple(self._inputs[name][0]) not in (shape, shape[1:]):
                return False
        return True

    def _act_on_nested(self, layout: Layout, observation: Any, mask: Any, state: NDArray[np.float32] | None) -> Any:
        batch, numbers, flags = layout.flatten(observation, mask, "mask" in self._inputs)
        codec = layout.observation
        numbers = numbers.reshape(-1, codec.size)
        inputs: dict[str, NDArray[Any]] = {}
        if codec.numbers:
            inputs["observation"] = numbers[:, : codec.numbers] + codec.starts()[: codec.numbers]
        first = 0
        for field in (field for field in layout.flat.fields if field.type == BYTE):
            name = "observation" if len(layout.flat.fields) == 1 else f"observation.{field.name}"
            inputs[name] = codec.bytes_in(numbers)[:, first : (first := first + math.prod(field.shape))].reshape(
                -1, *field.shape
            )
        if flags is not None:
            inputs["mask"] = flags[:, layout.masks.places]
        if state is not None:
            inputs["state"] = np.atleast_2d(state)
        outputs = self.run(**inputs)
        if state is not None:
            state[...] = outputs["next_state"].reshape(state.shape)
        actions = outputs["action"].reshape(len(numbers), -1).astype(np.float32) - layout.actions.starts()
        return layout.actions.read(actions if batch else actions[0])

    def act(self, observation: Any, mask: Any = None, state: NDArray[np.float32] | None = None) -> Any:
        """The action for one observation, or the actions for a batch. It changes `state` in place.

        It takes what `Policy.act` takes, and also the graph's own flat input, for which the action is flat too.
        """
        if state is not None and getattr(state, "dtype", None) != np.float32:
            raise InputError("state must be a float32 array, as `initial_state` gives")
        if self._layout is not None and not self._is_as_graph_takes(observation, mask):
            return self._act_on_nested(self._layout, observation, mask, state)
        given = {"observation": observation, "mask": mask, "state": state}
        shape = self._inputs.get("observation", ([0], None))[0]
        single = np.ndim(observation) <= len(shape)
        outputs = self.run(
            **{
                name: np.atleast_1d(value)[None] if single else value
                for name, value in given.items()
                if value is not None
            }
        )
        if state is not None:
            state[...] = outputs["next_state"].reshape(state.shape)
        return outputs["action"][0] if single else outputs["action"]
