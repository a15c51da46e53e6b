"""One run of a workload in Stable-Baselines3: `sb3_ppo.py WORKLOAD SEED` prints its figures as one JSON object.

The clock covers `learn` alone, after a throwaway model has paid for PyTorch's lazy imports and first calls.
torch.compile is left off because it makes networks this small slower.
"""

import json
import math
import resource
import sys
import time
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

import torch
from sb3_cartpole import WINDOW, BatchedCartPole
from trials import Figures

WIDE_ITERATIONS = 40
SOLVED_RETURN = 475
SOLVE_STEP_LIMIT = 3_000_000


def policy_settings(hidden: list[int], activation: type) -> dict[str, Any]:
    """A separate actor and critic, and SB3's own Adam in PyTorch's fused form."""
    return {"net_arch": hidden, "activation_fn": activation, "optimizer_kwargs": {"eps": 1e-5, "fused": True}}


def wide_model(seed: int) -> PPO:
    return PPO(
        "MlpPolicy",
        BatchedCartPole(64),
        n_steps=128,
        n_epochs=4,
        batch_size=2048,
        policy_kwargs=policy_settings([64, 64], torch.nn.Tanh),
        seed=seed,
        device="cpu",
    )


# From a random, then evolutionary, search of about 220 settings, whose best few were rerun on 19 new seeds: these had
# the lowest median time. The ranges: 16-512 envs, horizon 4-64, 1-4 minibatches, 1-10 epochs, rate 0.001-0.1 (constant
# or decaying), gamma 0.95-0.99, lambda 0.7-0.95, clip 0.05-0.3, gradient norm 0.5 or 10, networks from linear to 128
# and 64-64, ReLU or tanh, with and without normalised rewards and observations.
def solve_model(env: BatchedCartPole, seed: int) -> PPO:
    return PPO(
        "MlpPolicy",
        env,
        n_steps=8,
        n_epochs=2,
        batch_size=1024,
        learning_rate=0.04,
        gamma=0.98,
        gae_lambda=0.9,
        clip_range=0.05,
        policy_kwargs=policy_settings([64], torch.nn.ReLU),
        seed=seed,
        device="cpu",
    )


class StopWhenSolved(BaseCallback):
    def __init__(self, env: BatchedCartPole) -> None:
        super().__init__()
        self._returns = env.recent_returns
        self.solved = False

    def _on_step(self) -> bool:
        self.solved = len(self._returns) == WINDOW and sum(self._returns) >= SOLVED_RETURN * WINDOW
        return not self.solved


def time_learning(model: PPO, steps: int, callback: BaseCallback | None = None) -> float:
    start = time.perf_counter()
    model.learn(steps, callback, log_interval=sys.maxsize)
    return time.perf_counter() - start


def ppo_wide(seed: int) -> Figures:
    wide_model(seed).learn(1)
    model = wide_model(seed)
    seconds = time_learning(model, WIDE_ITERATIONS * model.n_envs * model.n_steps)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return {"rate": model.num_timesteps / seconds, "memory": megabytes}


def cartpole_solve(seed: int) -> Figures:
    """The time is infinite if the run has not solved it within SOLVE_STEP_LIMIT steps."""
    envs = 256
    solve_model(BatchedCartPole(envs), seed).learn(1)
    env = BatchedCartPole(envs)
    model = solve_model(env, seed)
    stop = StopWhenSolved(env)
    seconds = time_learning(model, SOLVE_STEP_LIMIT, stop)
    return {"time": seconds if stop.solved else math.inf, "steps": model.num_timesteps}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    workload = {"ppo-wide": ppo_wide, "cartpole-solve": cartpole_solve}[sys.argv[1]]
    print(json.dumps(workload(int(sys.argv[2]))))
