"""A trained policy in production: a decision in microseconds, for many callers and many policies; and ONNX.

runner = rollick.deploy.Runner("runs/ppo-cartpole-1")
action = runner.act(observation)
"""

import json
from dataclasses import dataclass
from pathlib import Path

from rollick._arguments import EnvLike, resolve_env
from rollick._checks import PathLike, as_path, as_text
from rollick._envs.env_arguments import giving
from rollick._errors import InputError
from rollick._model_card import write_hub_folder
from rollick._onnx import OnnxRunner
from rollick._policy import Policy, as_policy
from rollick._runner import Batcher, BatcherStatistics, CacheStatistics, Latency, PolicyCache, Runner

__all__ = [
    "Batcher",
    "BatcherStatistics",
    "CacheStatistics",
    "Exported",
    "Latency",
    "OnnxRunner",
    "PolicyCache",
    "Runner",
    "export",
]


@dataclass(frozen=True)
class Exported:
    files: list[Path]  # MuZero's ONNX has a second file, for its dynamics.
    bytes: int
    agreement: float | None  # The share of states in which the export acts as the original does; None in fp32.


def export(
    policy: Policy | PathLike,
    out: PathLike,
    *,
    format: str | None = None,
    precision: str | None = None,
    env: EnvLike = None,
) -> Exported:
    """As `rollick export`. `format` is "onnx" or "rollick", and `precision` is "fp32", "fp16" or "int8".

    `env` gives the states to calibrate and compare on; by default, the one that the policy was trained on.

    With `format="huggingface"`, `out` is a folder for the Hub: the policy, a model card with its evaluation in `env`, a
    video if the env can be drawn, and the run's TensorBoard file.
    """
    policy, out = as_policy(policy), as_path("out", out)
    if env is None:
        env = policy._given_env
    if isinstance(format, str) and format == "huggingface":
        if precision is not None:
            raise InputError("the folder holds the policy as it is; export it in that precision first, and load that")
        files = write_hub_folder(policy, out, env)
        return Exported(files, sum(file.stat().st_size for file in files), None)
    name, source = (None, None) if env is None else resolve_env(env)
    kinds = as_text("format", format or ""), as_text("precision", precision or "")
    with giving(policy._given_arguments):
        result = json.loads(policy._native.export(out, *kinds, name, source))
    return Exported([Path(file) for file in result["files"]], result["bytes"], result["agreement"])
