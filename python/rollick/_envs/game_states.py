"""How a Python game's states become bytes of one size, which the engine copies, compares and saves."""

import copy
import enum
import struct
from typing import Any

import numpy as np

from rollick._errors import Error

CHANCE, GAME_OVER = -1, -2


class Step(enum.IntEnum):
    """What makes one state from another, by the name of the game's method. The last two take a seed."""

    play = 0
    resolve = 1
    sample = 2
    symmetry = 3


STEPS = tuple(Step)


def take_step(game: Any, state: Any, step: Step, number: int) -> Any:
    """The next state. `state` may be changed."""
    result = getattr(game, step.name)(state, number if step < Step.sample else np.random.default_rng(number))
    return result[0] if step == Step.symmetry else state if result is None else result


def pack(name: str, method: str, value: Any, size: int, dtype: Any = np.float32) -> bytes:
    array = np.asarray(value)
    if array.size != size or array.dtype.kind not in "fiub":
        raise Error(f"{name} gave {array.size} of {array.dtype} from {method}, not {size} numbers")
    cast = array.astype(dtype, copy=False)
    if cast is not array and cast.dtype.kind != "f" and not np.array_equal(cast, array):
        raise Error(f"{name} gave {array!r:.60} from {method}, which {cast.dtype} cannot hold")
    return cast.tobytes()


class ArrayStates:
    """A NumPy array of numbers is its own bytes."""

    def __init__(self, name: str, game: Any, first: Any) -> None:
        self.name, self.game, self.first = name, game, first
        self.size: int = first.nbytes

    def view(self, state: bytes) -> Any:
        """It is read-only."""
        return np.ndarray(self.first.shape, self.first.dtype, state)

    def copy(self, state: bytes) -> Any:
        return self.view(state).copy()

    def pack(self, method: str, value: Any) -> bytes:
        return pack(self.name, method, value, self.first.size, self.first.dtype)

    def start(self) -> bytes:
        return self.pack("start", self.game.start())

    def parsed(self, _text: bytes, value: Any) -> bytes:
        return self.pack("parse", value)

    def after(self, state: bytes, step: Step, number: int) -> bytes:
        return self.pack(step.name, take_step(self.game, self.copy(state), step, number))

    def image(self, state: bytes, seed: int) -> tuple[bytes, Any]:
        value, moves = self.game.symmetry(self.view(state), np.random.default_rng(seed))
        return self.pack("symmetry", value), moves


class ObjectStates:
    """Any other state is stored as its history, and recent ones are cached, so that few have to be replayed.

    The bytes are the length of a key, the key, and zeros. A key is the length of the text that the game began from,
    which is 0 for its start, that text, and a 32-bit word for each step: its number times 4, plus its kind.
    """

    WORD = struct.Struct("<i")
    NUMBERS = range(-(2**29), 2**29)
    GENERATION = 20_000  # The cache holds between this many states and twice as many.

    def __init__(self, name: str, game: Any, first: Any, max_length: int) -> None:
        self.name, self.game, self.first, self.max_length = name, game, first, max_length
        self.size = 4 * (max_length + 3)  # With the two lengths, and room for a symmetry.
        self.clone = getattr(game, "copy_state", copy.deepcopy)
        self.young: dict[bytes, Any] = {}
        self.old: dict[bytes, Any] = {}

    def key_of(self, state: bytes) -> bytes:
        return state[4 : 4 + self.WORD.unpack_from(state)[0]]

    def keep(self, key: bytes, value: Any) -> None:
        if len(self.young) >= self.GENERATION:
            self.old, self.young = self.young, {}
        self.young[key] = value

    def pack(self, key: bytes, value: Any) -> bytes:
        if len(key) + 4 > self.size:
            raise Error(
                f"{self.name} has gone on for over {self.max_length:,} moves and chance events; "
                "if it should, give its class a larger max_length"
            )
        self.keep(key, value)
        return (self.WORD.pack(len(key)) + key).ljust(self.size, b"\0")

    def replay(self, key: bytes) -> Any:
        """From the last cached state on the way."""
        origin = 4 + self.WORD.unpack_from(key)[0]
        for known in range(len(key), origin - 1, -4):
            for cache in (self.young, self.old):
                if key[:known] in cache:
                    return self.follow(cache[key[:known]], key[known:])
        text = key[4:origin].decode(errors="replace")
        return self.follow(self.game.parse(text) if text else self.first, key[origin:])

    def follow(self, value: Any, words: bytes) -> Any:
        value = self.clone(value) if words else value
        for (word,) in self.WORD.iter_unpack(words):
            value = take_step(self.game, value, STEPS[word & 3], word >> 2)
        return value

    def view(self, state: bytes) -> Any:
        """It must not be changed."""
        key = self.key_of(state)
        if key not in self.young:
            self.keep(key, self.replay(key))
        return self.young[key]

    def copy(self, state: bytes) -> Any:
        return self.clone(self.view(state))

    def start(self) -> bytes:
        return self.pack(self.WORD.pack(0), self.first)

    def parsed(self, text: bytes, value: Any) -> bytes:
        return self.pack(self.WORD.pack(len(text)) + text, value)

    def after(self, state: bytes, step: Step, number: int) -> bytes:
        number = number if step < Step.sample else number % self.NUMBERS.stop
        if number not in self.NUMBERS:
            raise Error(f"{self.name} gave the outcome {number}, but one must be within {self.NUMBERS.stop:,} of 0")
        value = take_step(self.game, self.copy(state), step, number)
        return self.pack(self.key_of(state) + self.WORD.pack(4 * number + step), value)

    def image(self, state: bytes, seed: int) -> tuple[bytes, Any]:
        seed %= self.NUMBERS.stop
        value, moves = self.game.symmetry(self.copy(state), np.random.default_rng(seed))
        return self.pack(self.key_of(state) + self.WORD.pack(4 * seed + Step.symmetry), value), moves
