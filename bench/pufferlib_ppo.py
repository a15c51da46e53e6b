"""ppo-wide in PufferLib's trainer on the CPU: `pufferlib_ppo.py SEED` prints its figures as one JSON object.

pufferlib-core ships no env, so this steps Gymnasium's NumPy CartPole. The clock starts after the first iterations.
"""

import contextlib
import json
import sys
import tempfile
import time

import numpy as np
import pufferlib
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from pufferlib import pufferl

import torch
from torch import Tensor, nn

ENVS, HORIZON, UNTIMED, TIMED = 64, 128, 2, 20
SETTINGS = {
    "env": "cartpole",
    "device": "cpu",
    "precision": "float32",
    "total_timesteps": 10**9,
    "batch_size": ENVS * HORIZON,
    "bptt_horizon": HORIZON,
    "minibatch_size": 2048,
    "max_minibatch_size": 2048,
    "update_epochs": 4,
    "optimizer": "adam",
    "learning_rate": 3e-4,
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "adam_eps": 1e-5,
    "max_grad_norm": 0.5,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip_coef": 0.2,
    "vf_clip_coef": 1e9,
    "vf_coef": 1,
    "ent_coef": 0,
    "prio_alpha": 0,
    "prio_beta0": 1,
    "vtrace_rho_clip": 1,
    "vtrace_c_clip": 1,
    "checkpoint_interval": 10**9,
} | dict.fromkeys(("anneal_lr", "compile", "cpu_offload", "torch_deterministic", "use_rnn"), False)


class CartPoles(pufferlib.PufferEnv):
    def __init__(self) -> None:
        self._env = CartPoleVectorEnv(ENVS)
        self.single_observation_space = self._env.single_observation_space
        self.single_action_space = self._env.single_action_space
        self.num_agents = ENVS
        super().__init__()

    def reset(self, seed: int | None = None) -> tuple[object, ...]:
        self.observations[:] = self._env.reset(seed=seed)[0]
        return self.observations, []

    def step(self, actions: np.ndarray) -> tuple[object, ...]:
        self.observations[:], self.rewards[:], self.terminals[:], self.truncations[:], _ = self._env.step(actions)
        return self.observations, self.rewards, self.terminals, self.truncations, []


class ActorCritic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))
            for outputs in (2, 1)
        )

    def forward(self, observations: Tensor, _state: object) -> tuple[Tensor, Tensor]:
        return self.actor(observations), self.critic(observations)

    forward_eval = forward


def measure(seed: int, folder: str) -> float:
    if not pufferl._C_AVAILABLE:
        sys.exit("PufferLib's compiled advantages did not load, and it would be slower without them")
    torch.manual_seed(seed)
    trainer = pufferl.PuffeRL(SETTINGS | {"seed": seed, "data_dir": folder}, CartPoles(), ActorCritic())
    trainer.print_dashboard = lambda: None
    ends = []
    try:
        for _ in range(UNTIMED + TIMED):
            trainer.evaluate()
            trainer.train()
            ends.append(time.perf_counter())
    finally:
        trainer.utilization.stop()
    return TIMED * ENVS * HORIZON / (ends[-1] - ends[UNTIMED - 1])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        rate = measure(int(sys.argv[1]), scratch)
    print(json.dumps({"rate": rate}))
