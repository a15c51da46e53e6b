"""A trained policy in production: a decision in microseconds, for many callers and many policies; and ONNX.

runner = rollick.deploy.Runner("runs/ppo-cartpole-1")
action = runner.act(observation)
"""

import json
from dataclasses import dataclass
from pathlib import Path

from rollick._arguments import EnvLike, resolve_env
from rollick._envs.env_arguments import giving
from rollick._onnx import OnnxRunner
from rollick._policy import PathLike, Policy, load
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
    """
    if not isinstance(policy, Policy):
        policy = load(policy)
    if env is None:
        env = policy._given_env
    name, source = (None, None) if env is None else resolve_env(env)
    with giving(policy._given_arguments):
        result = json.loads(policy._native.export(out, str(format or ""), str(precision or ""), name, source))
    return Exported([Path(file) for file in result["files"]], result["bytes"], result["agreement"])
