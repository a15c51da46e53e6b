"""A game as a Python class: Nim. Take any number of stones from one heap; whoever takes the last one wins.

rollick train alphazero game:nim:Nim
"""

import numpy as np
from numpy.typing import NDArray

from rollick.games import GAME_OVER

State = NDArray[np.int8]  # The heaps, then the player to move.


class Nim:
    players = 2

    def __init__(self, heaps: tuple[int, ...] = (3, 4, 5)) -> None:
        self.heaps = heaps
        self.most = max(heaps)
        self.moves = len(heaps) * self.most

    def start(self) -> State:
        return np.array([*self.heaps, 0], np.int8)

    def player(self, state: State) -> int:
        *heaps, mover = state.tolist()
        return mover if any(heaps) else GAME_OVER

    def legal_moves(self, state: State) -> list[int]:
        return [heap * self.most + taken for heap, size in enumerate(state[:-1].tolist()) for taken in range(size)]

    def play(self, state: State, move: int) -> None:
        state[move // self.most] -= move % self.most + 1
        state[-1] ^= 1

    def returns(self, state: State) -> list[int]:
        return [1, -1] if state[-1] == 1 else [-1, 1]

    def observe(self, state: State) -> NDArray[np.bool_]:
        return np.equal(state[:-1, None], np.arange(self.most + 1))

    def move_name(self, move: int) -> str:
        return f"{chr(ord('a') + move // self.most)}{move % self.most + 1}"

    def board(self, state: State) -> str:
        return "\n".join(f"{chr(ord('a') + heap)} {'o' * size}" for heap, size in enumerate(state[:-1]))
