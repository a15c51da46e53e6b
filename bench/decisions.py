"""Times single decisions from Python, by rollick's runner and by ONNX Runtime: decisions.py NETWORK"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import onnxruntime

import rollick
from rollick import deploy

NETWORKS = {"small": (4, 64, 64, 2), "medium": (200, 128, 128, 300), "large": (109, 256, 256, 256, 90)}


class Blank(gymnasium.Env[Any, Any]):
    """It only gives a network its sizes."""

    def __init__(self, inputs: int, choices: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (inputs,))
        self.action_space = gymnasium.spaces.Discrete(choices)

    def reset(self, **_: object) -> tuple[Any, dict[str, Any]]:
        return self.observation_space.sample(), {}

    def step(self, _action: object) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.observation_space.sample(), 0.0, True, False, {}


def bound_session(path: Path, inputs: int) -> Callable[[Any], Any]:
    """One thread, every optimisation, and both ends bound to arrays that stay in place. Only the action is fetched."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_free_dimension_override_by_name("batch", 1)
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    given, action = np.zeros((1, inputs), np.float32), np.zeros(1, np.int64)
    binding = session.io_binding()
    binding.bind_input("observation", "cpu", 0, np.float32, given.shape, given.ctypes.data)
    binding.bind_output("action", "cpu", 0, np.int64, action.shape, action.ctypes.data)

    def act(observation: np.ndarray[Any, Any]) -> object:
        given[0] = observation
        session.run_with_iobinding(binding)
        return action[0]

    return act


def main(name: str, folder: Path) -> None:
    inputs, *hidden, choices = NETWORKS[name]
    shape: dict[str, Any] = {"hidden": hidden, "activation": "relu", "normalize_observations": False}
    policy = rollick.train(
        "ppo", lambda: Blank(inputs, choices), 1, out=folder / "run", eval_episodes=0, quiet=True, **shape
    )
    contenders: dict[str, Callable[[Any], Any]] = {}
    for precision in ("fp32", "int8"):
        (ours,), (theirs,) = (
            deploy.export(policy, folder / f"{precision}.{kind}", precision=precision).files
            for kind in ("safetensors", "onnx")
        )
        contenders |= {
            f"rollick {precision}": deploy.Runner(ours).act,
            f"onnx {precision}": bound_session(theirs, inputs),
        }
    observations = list(np.random.default_rng(0).normal(size=(500, inputs)).astype(np.float32))
    if sum(contenders["rollick fp32"](each) != contenders["onnx fp32"](each) for each in observations) > 1:
        sys.exit("the two do not give the same actions")
    times: dict[str, list[int]] = {name: [] for name in contenders}
    for _ in range(20):
        for contender, act in contenders.items():
            marks = [time.perf_counter_ns()]
            for observation in observations:
                act(observation)
                marks.append(time.perf_counter_ns())
            times[contender] += [end - start for start, end in pairwise(marks)]
    print(json.dumps({contender: statistics.median(each) / 1000 for contender, each in times.items()}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
