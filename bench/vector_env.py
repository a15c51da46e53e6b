"""Steps 4,096 CartPoles with random actions: `vector_env.py rollick|envpool|numpy SEED` prints the rate as JSON."""

import json
import os
import sys
import time
from typing import Any

import gymnasium
import numpy as np

ENVS = 4096
SECONDS = 2


def make(library: str, seed: int) -> Any:  # noqa: ANN401
    if library == "envpool":
        import envpool

        return envpool.make_gymnasium("CartPole-v1", num_envs=ENVS, num_threads=len(os.sched_getaffinity(0)), seed=seed)
    name = "rollick.gym:rollick/cartpole-v0" if library == "rollick" else "CartPole-v1"
    return gymnasium.make_vec(name, ENVS, vectorization_mode="vector_entry_point")


def rate(library: str, seed: int) -> float:
    envs = make(library, seed)
    envs.reset() if library == "envpool" else envs.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(2, size=(100, ENVS), dtype=envs.action_space.dtype)
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        for batch in actions:
            envs.step(batch)
        steps += actions.size
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    print(json.dumps({"rate": rate(sys.argv[1], int(sys.argv[2]))}))
