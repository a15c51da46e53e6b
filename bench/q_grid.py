"""The workload q-grid as a tight loop of plain Python: python3 q_grid.py SEED"""

import json
import random
import sys
import time

SIDE = 5
WORTH = {5: -5.0, 8: -5.0, 16: -5.0, 22: -5.0, 24: 1.0}  # Of the holes and the goal, by cell.


def neighbours(cell: int) -> list[int]:
    row, column = divmod(cell, SIDE)
    return [cell - (column > 0), cell + SIDE * (row < SIDE - 1), cell + (column < SIDE - 1), cell - SIDE * (row > 0)]


def learn(
    seed: int, episodes: int = 400_000, gamma: float = 0.9, rate: float = 0.5, epsilon: float = 0.1
) -> dict[str, float]:
    """Breaks ties by order, knows the ends' values, and keeps no statistics, all of which spare it work."""
    uniform = random.Random(seed).random
    moves = [neighbours(cell) for cell in range(SIDE * SIDE)]
    table = [[0.0] * 4 for _ in moves]
    best = [WORTH.get(cell, 0.0) for cell in range(SIDE * SIDE)]
    goes_on = [cell not in WORTH for cell in range(SIDE * SIDE)]
    steps = 0
    start = time.perf_counter()
    for _ in range(episodes):
        cell = 0
        while goes_on[cell]:
            row = table[cell]
            action = int(uniform() * 4) if uniform() < epsilon else row.index(best[cell])
            following = moves[cell][action]
            row[action] += rate * (gamma * best[following] - 1.0 - row[action])
            best[cell] = max(row)
            cell = following
            steps += 1
    return {"rate": steps / (time.perf_counter() - start), "steps": steps, "start_value": best[0]}


if __name__ == "__main__":
    print(json.dumps(learn(int(sys.argv[1]))))
