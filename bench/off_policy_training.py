"""One timed run: `off_policy_training.py LIBRARY WORKLOAD SEED` prints its figures as one JSON object.

LIBRARY is sb3, sbx, or the precision of rollick: fp32 or auto.

Every library gets the same keywords, which are Stable-Baselines3's. The peers' clocks start after their first updates,
so that they pay for no import or compilation. rollick's clock covers its whole run.
"""

import importlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium

from trials import Figures

UNTIMED_STEPS = 300


@dataclass(frozen=True)
class Workload:
    algorithm: str
    env: str | Callable[[], gymnasium.Env[Any, Any]]
    steps: int
    hidden: list[int]
    keywords: dict[str, Any]


def slow_pendulum() -> gymnasium.Env[Any, Any]:
    def after_a_millisecond(action: object) -> object:
        end = time.perf_counter() + 1e-3
        while time.perf_counter() < end:
            pass
        return action

    return gymnasium.wrappers.TransformAction(gymnasium.make("Pendulum-v1"), after_a_millisecond, None)


WORKLOADS = {
    "slow-env": Workload(
        "sac", slow_pendulum, 3_000, [64, 64], {"batch_size": 100, "learning_starts": 100, "gradient_steps": 4}
    ),
    "sac-pendulum": Workload(
        "sac",
        "Pendulum-v1",
        10_000,
        [64, 64],
        {
            "batch_size": 100,
            "learning_rate": 1e-3,
            "buffer_size": 10_000,
            "learning_starts": 100,
            "ent_coef": "auto_0.5",
        },
    ),
    "sac-wide": Workload("sac", "HalfCheetah-v5", 2_000, [256, 256], {"batch_size": 256, "learning_starts": 1}),
    # The Zoo's settings, over the first tenth of its run.
    "dqn-lander": Workload(
        "dqn",
        "LunarLander-v3",
        10_000,
        [256, 256],
        {
            "learning_rate": 6.3e-4,
            "batch_size": 128,
            "buffer_size": 50_000,
            "learning_starts": 0,
            "train_freq": 4,
            "gradient_steps": -1,
            "target_update_interval": 250,
            "exploration_fraction": 0.12,
            "exploration_final_eps": 0.1,
        },
    ),
}

# What rollick's presets would add to the peers' algorithm.
PLAIN = {"normalize_rewards": False, "normalize_observations": False, "n_step": 1, "eval_episodes": 0}


def with_rollick(workload: Workload, precision: str, seed: int) -> Figures:
    import rollick

    plain = PLAIN | ({"double_q": False, "duelling": False} if workload.algorithm == "dqn" else {})
    threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as out:
        settings: dict[str, Any] = (
            plain | workload.keywords | {"net_arch": workload.hidden, "threads": threads, "precision": precision}
        )
        rollick.train(workload.algorithm, workload.env, workload.steps, seed=seed, out=out, quiet=True, **settings)
        last = json.loads(Path(out, "metrics.jsonl").read_text().splitlines()[-1])
        profile = json.loads(Path(out, "profile.json").read_text())
    learning = profile["counters"]["learning_flop"] / profile["breakdown"]["learning"] / 1e9
    return {"rate": last["step"] / last["seconds"], "share": 100 * learning / profile["peak_gflops"]}


def with_peer(package: str, workload: Workload, seed: int) -> Figures:
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    network: dict[str, Any] = {"net_arch": workload.hidden}
    if package == "stable_baselines3":
        network["optimizer_kwargs"] = {"fused": True}
    algorithm = getattr(importlib.import_module(package), workload.algorithm.upper())
    model = algorithm("MlpPolicy", workload.env, seed=seed, device="cpu", policy_kwargs=network, **workload.keywords)
    model.learn(UNTIMED_STEPS, log_interval=sys.maxsize)
    start = time.perf_counter()
    model.learn(workload.steps, log_interval=sys.maxsize, reset_num_timesteps=False)
    return {"rate": workload.steps / (time.perf_counter() - start)}


def measure(library: str, name: str, seed: int) -> Figures:
    if library in ("fp32", "auto"):
        return with_rollick(WORKLOADS[name], library, seed)
    return with_peer({"sb3": "stable_baselines3", "sbx": "sbx"}[library], WORKLOADS[name], seed)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
