"""The training steps of bench/micro/steps.cpp in PyTorch, on one thread: torch_step.py NAME BATCH [compiled]"""

import json
import math
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

CHOICES, SEQUENCE = 7, 16


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation)


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv(width, width), relu(), conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(x).relu_()


class Multiscale(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(conv(width, width // 2, dilation=dilation) for dilation in (1, 2, 4, 8))
        self.fuse = conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.fuse(torch.cat([scale(x) for scale in self.scales], 1).relu_()).add_(x).relu_()


class Largest(nn.Module):
    """Every entity is present here, so PyTorch is spared all masks."""

    def forward(self, x: Tensor) -> Tensor:
        return x.max(1).values


class Memory(nn.Module):
    """No episode ends here, so PyTorch can run whole sequences in one call."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.gru(x.view(SEQUENCE, -1, x.shape[1]))[0].flatten(0, 1)


def body(name: str, planes: int, width: int, blocks: int) -> list[nn.Module]:
    if name == "dense":
        return []
    if name == "gru":
        return [nn.Linear(planes, width), relu(), Memory(width)]
    if name == "attention":
        options = {"dim_feedforward": 2 * width, "dropout": 0, "batch_first": True, "norm_first": True}
        layers = [nn.TransformerEncoderLayer(width, width // 16, **options) for _ in range(blocks)]
        return [nn.Linear(planes, width), relu(), *layers, Largest()]
    if name == "conv":
        tower = [layer for _ in range(blocks) for layer in (conv(width, width, stride=2), relu())]
    else:
        block = Residual if name == "resnet" else Multiscale
        tower = [*(block(width) for _ in range(blocks)), conv(width, width // 2, 1), relu()]
    return [conv(planes, width), relu(), *tower, nn.Flatten()]


# The observation's shape, the hidden layers, the width and the blocks.
CASES: dict[tuple[str, int], tuple[tuple[int, ...], list[int], int, int]] = {
    ("dense", 64): ((8,), [64, 64], 0, 0),
    ("conv", 64): ((4, 5, 5), [64], 16, 1),
    ("attention", 64): ((8, 4), [64], 32, 1),
    ("gru", 64): ((8,), [], 32, 0),
    ("dense", 1024): ((64,), [256, 256], 0, 0),
    ("conv", 1024): ((4, 16, 16), [128], 32, 2),
    ("resnet", 1024): ((5, 7, 6), [128], 32, 2),
    ("multiscale", 1024): ((4, 11, 11), [128], 32, 2),
    ("attention", 1024): ((16, 8), [128], 64, 2),
    ("gru", 1024): ((32,), [128], 128, 0),
}


def ppo_loss(outputs: Tensor, actions: Tensor, advantages: Tensor, returns: Tensor) -> Tensor:
    """`outputs` are the logits, and then the value."""
    logits, values = outputs.split(outputs.shape[1] - 1, 1)
    log_probabilities = logits.log_softmax(1)
    ratio = (log_probabilities.gather(1, actions).flatten() + 2).exp()
    gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    entropy = -(log_probabilities.exp() * log_probabilities).sum(1)
    return ((values.flatten() - returns).square() - gain - 0.01 * entropy).mean()


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.5, foreach=True)
    optimizer.step()


def make_step(name: str, rows: int, channels_last: bool, compiled: bool) -> tuple[Callable[[], None], int]:
    shape, hidden, width, blocks = CASES[name, rows]
    observations = torch.rand(rows, *shape) * 2 - 1
    network = nn.Sequential(*body(name, shape[0 if len(shape) == 3 else -1], width, blocks))
    inputs = network(observations[:SEQUENCE]).shape[1]
    for outputs in hidden:
        network.extend([nn.Linear(inputs, outputs), relu()])
        inputs = outputs
    network.append(nn.Linear(inputs, CHOICES + 1))
    if channels_last:
        network = network.to(memory_format=torch.channels_last)
        observations = observations.to(memory_format=torch.channels_last)
    parameters = list(network.parameters())
    optimizer = torch.optim.Adam(parameters, 1e-5, fused=True)
    actions, (advantages, returns) = torch.randint(CHOICES, (rows, 1)), torch.rand(2, rows) * 2 - 1

    def loss() -> Tensor:
        return ppo_loss(network(observations), actions, advantages, returns)

    get_loss = torch.compile(loss) if compiled else loss

    def step() -> None:
        descend(optimizer, get_loss())

    return step, sum(parameter.numel() for parameter in parameters)


def main(name: str, rows: int, compiled: bool) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    best, parameters = math.inf, 0
    for channels_last in (False, True) if len(CASES[name, rows][0]) == 3 else (False,):
        step, parameters = make_step(name, rows, channels_last, compiled)
        for _ in range(3):
            step()
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < 0.5:
            step()
            steps += 1
        best = min(best, (time.perf_counter() - start) / steps)
    print(json.dumps({"time": 1000 * best, "parameters": parameters}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:] == ["compiled"])
