"""The workload q-grid, compiled by Numba: python3 numba_q_grid.py AGENTS EPISODES SEED

Like q_grid.py it is spared ties and statistics. It draws from a xorshift of its own, which beats Numba's generator.
"""

import json
import sys
import time

import numba
import numpy as np

from q_grid import SIDE, WORTH, neighbours

GAMMA, RATE, EPSILON = 0.9, 0.5, 0.1


def learn(moves: np.ndarray, worth: np.ndarray, agents: int, episodes: int, seed: int) -> int:
    bits = np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
    steps = 0
    for _ in range(agents):
        table = np.zeros(moves.shape, np.float32)
        best = worth.copy()
        greedy = np.zeros(len(moves), np.uint64)
        for _ in range(episodes):
            cell = np.uint64(0)
            while worth[cell] == 0:
                bits ^= bits << np.uint64(13)
                bits ^= bits >> np.uint64(7)
                bits ^= bits << np.uint64(17)
                action = bits & np.uint64(3) if bits >> np.uint64(32) < np.uint64(EPSILON * 2**32) else greedy[cell]
                following = moves[cell, action]
                old = table[cell, action]
                new = old + np.float32(RATE) * (np.float32(GAMMA) * best[following] - np.float32(1) - old)
                if new != old:
                    table[cell, action] = new
                    greedy[cell] = table[cell].argmax()
                    best[cell] = table[cell, greedy[cell]]
                cell = following
                steps += 1
    return steps


if __name__ == "__main__":
    cells = range(SIDE * SIDE)
    lake = (
        np.array([neighbours(cell) for cell in cells], np.uint64),
        np.array([WORTH.get(cell, 0) for cell in cells], np.float32),
    )
    compiled = numba.njit(learn)
    compiled(*lake, 1, 1, 0)
    start = time.perf_counter()
    taken = compiled(*lake, *map(int, sys.argv[1:]))
    print(json.dumps({"rate": taken / (time.perf_counter() - start)}))
