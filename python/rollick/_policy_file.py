"""A policy file as its description and its arrays. docs/files.md has the format."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick import _native

ARRAY_TYPES = {"F32": np.float32, "F64": np.float64, "F16": np.float16, "I8": np.int8, "U8": np.uint8}
MOMENTS, CLIP = "normalizer.moments", "normalizer.clip"
VARIANCE_FLOOR = 1e-8


def header_of(file: bytes) -> tuple[dict[str, Any], int]:
    """The safetensors header, and where the arrays start."""
    end = 8 + int.from_bytes(file[:8], "little")
    return json.loads(file[8:end]), end


def description_of(file: bytes) -> dict[str, Any]:
    return dict(json.loads(header_of(file)[0]["__metadata__"]["policy"]))


@dataclass
class PolicyFile:
    """Its weights are always fp32."""

    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    @staticmethod
    def parse(file: bytes) -> "PolicyFile":
        header, start = header_of(file)
        description = json.loads(header.pop("__metadata__")["policy"])
        arrays: dict[str, NDArray[Any]] = {}
        for name, entry in header.items():
            first, end = entry["data_offsets"]
            stored = memoryview(file)[start + first : start + end]
            arrays[name] = np.frombuffer(stored, ARRAY_TYPES[entry["dtype"]]).reshape(entry["shape"]).copy()
        description.pop("precision", None)
        for name in [name for name, array in arrays.items() if array.dtype in (np.float16, np.int8)]:
            arrays[name] = arrays[name].astype(np.float32) * arrays.pop(f"{name}.scale", np.float32(1))
        return PolicyFile(description, arrays)

    def weights(self) -> dict[str, NDArray[np.float32]]:
        return {name: array for name, array in self.arrays.items() if array.dtype == np.float32 and name != CLIP}

    def to_native(self, trusted: bool) -> _native.Policy:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return _native.Policy.from_bytes(_native.pack_policy(json.dumps(self.description), arrays), trusted)
