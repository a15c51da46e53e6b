"""ppo-256 in compiled PyTorch, on one thread: `torch_ppo.py fp32|bf16 SEED` prints its figures as one JSON object.

Acting and the loss are each one compiled function, with frozen shapes. The clock starts after the first iterations.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

import torch
from torch import Tensor, nn

ENVS, HORIZON, EPOCHS, MINIBATCH, WIDTH = 64, 128, 4, 2048, 256
GAMMA, LAMBDA, CLIP = 0.99, 0.95, 0.2
UNTIMED, TIMED = 2, 16


class Agent(nn.Module):
    def __init__(self, in_bf16: bool) -> None:
        super().__init__()
        self.in_bf16 = in_bf16
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(4, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))
            for outputs in (2, 1)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.in_bf16):
            return self.actor(observations).float().log_softmax(1), self.critic(observations).float()[:, 0]

    def act(self, observations: Tensor) -> Tensor:
        """Each row's action, its log-probability, and the value."""
        log_probabilities, values = self(observations)
        right = torch.rand(len(values)) < log_probabilities[:, 1].exp()
        return torch.stack([right, torch.where(right, log_probabilities[:, 1], log_probabilities[:, 0]), values], 1)

    def loss(self, rows: Tensor) -> Tensor:
        log_probabilities, values = self(rows[:, :4])
        actions, chosen, old_values, raw = rows[:, 4:].T
        ratios = (torch.where(actions > 0, log_probabilities[:, 1], log_probabilities[:, 0]) - chosen).exp()
        advantages = (raw - raw.mean()) / (raw.std() + 1e-8)
        gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
        return (0.5 * (values - old_values - raw).square() - gain).mean()


def collect(
    act: Callable[[Tensor], Tensor], env: CartPoleVectorEnv, observations: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    rows = np.zeros((HORIZON, ENVS, 8), np.float32)
    rewards, goes_on = np.zeros((2, HORIZON, ENVS), np.float32)
    for step, row in enumerate(rows):
        row[:, :4] = observations
        row[:, 4:7] = act(torch.from_numpy(observations)).numpy()
        observations, rewards[step], terminated, _, _ = env.step(row[:, 4].astype(np.int64))
        goes_on[step] = ~terminated
    later = act(torch.from_numpy(observations)).numpy()[:, 2]
    for step in reversed(range(HORIZON)):
        rows[step, :, 7] = rewards[step] + GAMMA * goes_on[step] * later - rows[step, :, 6]
        later = rows[step, :, 6] + LAMBDA * rows[step, :, 7]
    return torch.from_numpy(rows.reshape(-1, 8)), observations


def main(precision: str, seed: int) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    agent, env = Agent(precision == "bf16"), CartPoleVectorEnv(ENVS)
    act, loss = torch.compile(agent.act, dynamic=False), torch.compile(agent.loss, dynamic=False)
    optimizer = torch.optim.Adam(agent.parameters(), 3e-4, eps=1e-5, fused=True)
    observations, _ = env.reset(seed=seed)
    ends = []
    for _ in range(UNTIMED + TIMED):
        with torch.no_grad():
            rows, observations = collect(act, env, observations)
        for _ in range(EPOCHS):
            for minibatch in rows[torch.randperm(len(rows))].split(MINIBATCH):
                optimizer.zero_grad()
                loss(minibatch).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5, foreach=True)
                optimizer.step()
        ends.append(time.perf_counter())
    print(json.dumps({"rate": TIMED * ENVS * HORIZON / (ends[-1] - ends[UNTIMED - 1])}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
