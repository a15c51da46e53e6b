"""The convolutions of bench/micro/convolutions.cpp in PyTorch's oneDNN, on one thread: torch_convolutions.py PRECISION

Prints the seconds of each pass, in the faster of the two image layouts. Its operands are already in that precision.
"""

import json
import math
import sys
import time
from collections.abc import Callable

import torch

# The input's planes, height and length; the output's planes; the window's size, stride and padding.
LAYERS = {
    "nature-1": ((4, 84, 84), 32, 8, 4, 0),
    "nature-2": ((32, 20, 20), 64, 4, 2, 0),
    "nature-3": ((64, 9, 9), 64, 3, 1, 0),
    "board-6x7": ((32, 6, 7), 32, 3, 1, 1),
    "board-9x9": ((64, 9, 9), 64, 3, 1, 1),
    "board-19x19": ((128, 19, 19), 128, 3, 1, 1),
}
BATCHES = (1, 64, 1024)


def seconds_of(call: Callable[[], object]) -> float:
    call()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < 0.1:
        call()
        calls += 1
    return (time.perf_counter() - start) / calls


def passes(name: str, batch: int, dtype: torch.dtype, layout: torch.memory_format) -> dict[str, float]:
    shape, outputs, size, stride, padding = LAYERS[name]
    x = torch.rand(batch, *shape, dtype=dtype).contiguous(memory_format=layout)
    weights = torch.rand(outputs, shape[0], size, size, dtype=dtype).contiguous(memory_format=layout)
    bias = torch.zeros(outputs, dtype=dtype)
    gradient = torch.conv2d(x, weights, bias, stride, padding)

    def backward(wanted: list[bool]) -> float:
        window = [stride] * 2, [padding] * 2, [1, 1], False, [0, 0], 1
        return seconds_of(lambda: torch.ops.aten.convolution_backward(gradient, x, weights, None, *window, wanted))

    times = {"forward": seconds_of(lambda: torch.conv2d(x, weights, bias, stride, padding))}
    times["weights"] = backward([False, True, False])
    return times if name == "nature-1" else times | {"input": backward([True, False, False])}


def main(precision: str) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    best: dict[str, float] = {}
    for name in LAYERS:
        for batch in BATCHES:
            for layout in (torch.contiguous_format, torch.channels_last):
                for which, seconds in passes(name, batch, dtype, layout).items():
                    key = f"{name}/{batch}/{which}"
                    best[key] = min(best.get(key, math.inf), seconds)
    print(json.dumps(best))


if __name__ == "__main__":
    main(sys.argv[1])
