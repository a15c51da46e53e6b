"""The training step of gpu_check.py in eager PyTorch: torch_gpu_step.py DEVICE BATCH PRECISION RECOMPUTE"""

import json
import sys
import time

from torch.utils.checkpoint import checkpoint_sequential

import torch
from torch import Tensor, nn
from torch_step import descend, ppo_loss


def main(name: str, batch: int, precision: str, recompute: bool) -> None:
    device = torch.device(name.removeprefix("torch-"))
    torch.set_float32_matmul_precision("high")
    layers = [layer for inputs in (4, 512, 512) for layer in (nn.Linear(inputs, 512), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(512, 3)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-5, fused=True)
    rollout = torch.rand(4 * batch, 7, device=device)

    def forward(observations: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16"):
            return (
                checkpoint_sequential(network, 2, observations, use_reentrant=False)
                if recompute
                else network(observations)
            ).float()

    def epoch() -> float:
        start = time.perf_counter()
        for indices in torch.randperm(len(rollout), device=device).split(batch):
            rows = rollout[indices]
            advantages = (rows[:, 5] - rows[:, 5].mean()) / rows[:, 5].std()
            descend(optimizer, ppo_loss(forward(rows[:, :4]), rows[:, 4:5].round().long(), advantages, rows[:, 6]))
        getattr(torch, device.type).synchronize()
        return (time.perf_counter() - start) / 4

    times = sorted(epoch() for _ in range(21))
    memory = {"MB": torch.cuda.max_memory_reserved() / 1e6} if device.type == "cuda" else {}
    print(json.dumps({"ms": 1000 * times[len(times) // 2]} | memory))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4] == "1")
