"""Adapts a user's game class to the engine. States and arrays pass between the two as bytes."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._envs.user_code import check_call, import_user_module
from rollick._errors import Error, InputError

REQUIRED = ("players", "moves", "start", "player", "legal_moves", "play", "returns", "observe")
CHANCE, GAME_OVER = -1, -2
MAX_INT = 2**31 - 1


def find_game(name: str) -> Any:
    module, _, attribute = name.removeprefix("game:").rpartition(":")
    if not module:
        raise InputError(f"expected game:module:Class, but got {name}")
    found = getattr(import_user_module(module, name), attribute, None)
    if not callable(found):
        raise InputError(f"{name}: {module} has no class {attribute!r}")
    return found


class GameAdapter:
    def __init__(self, name: str, given: Any, options: dict[str, Any]) -> None:
        self.name = name
        if options.get("wrappers") or options.get("workers") or not options["masks"]:
            raise InputError(f"{self.name} is a game, so env.wrappers, env.workers and env.masks do not apply")
        given = find_game(self.name) if given is None else given
        factory = given if callable(given) else lambda: given
        check_call(factory, self.name, **options.get("kwargs", {}))
        self.game = factory(**options.get("kwargs", {}))
        if missing := [member for member in REQUIRED if not hasattr(self.game, member)]:
            raise InputError(f"{self.name} is not a whole game: it lacks {', '.join(missing)}")
        self.has_chance = hasattr(self.game, "chances") or hasattr(self.game, "sample")
        self.initial = self.game.start()
        if not isinstance(self.initial, np.ndarray) or self.initial.dtype.kind not in "fiub":
            raise InputError(f"{self.name}: a state is a NumPy array of numbers, but start gave {self.initial!r:.60}")
        self.state_size = self.initial.nbytes
        self.players = self.as_int("players", self.game.players)
        self.moves = self.as_int("moves", self.game.moves)
        self.observation_size = np.size(self.game.observe(self.first_decision()))

    def first_decision(self) -> NDArray[Any]:
        state = self.start()
        for seed in range(100_000):
            if self.player(state) != CHANCE:
                break
            possible = [outcome for outcome, probability in self.chances(state) if probability > 0]
            state = self.resolve(state, possible[seed % len(possible)]) if possible else self.sample(state, seed)
        return self.array(state)

    def as_int(self, what: str, value: Any) -> int:
        try:
            if abs(number := operator.index(value)) <= MAX_INT:
                return number
        except TypeError:
            pass
        raise Error(f"{self.name} gave {value!r:.60} for {what}, not a whole number")

    def array(self, state: bytes) -> NDArray[Any]:
        """A read-only view of the state."""
        return np.ndarray(self.initial.shape, self.initial.dtype, state)

    def pack(self, method: str, value: Any, size: int, dtype: Any = np.float32) -> bytes:
        array = np.asarray(value)
        if array.size != size or array.dtype.kind not in "fiub":
            raise Error(f"{self.name} gave {array.size} of {array.dtype} from {method}, not {size} numbers")
        cast = array.astype(dtype, copy=False)
        if cast is not array and cast.dtype.kind != "f" and not np.array_equal(cast, array):
            raise Error(f"{self.name} gave {array!r:.60} from {method}, which {cast.dtype} cannot hold")
        return cast.tobytes()

    def transition(self, method: str, state: bytes, argument: Any) -> bytes:
        if not hasattr(self.game, method):
            raise Error(f"{self.name} has chance to move, and needs chances with resolve, or sample")
        array = self.array(state).copy()
        result = getattr(self.game, method)(array, argument)
        return self.pack(method, array if result is None else result, self.initial.size, self.initial.dtype)

    def start(self) -> bytes:
        return self.pack("start", self.game.start(), self.initial.size, self.initial.dtype)

    def player(self, state: bytes) -> int:
        return self.as_int("the player", self.game.player(self.array(state)))

    def legal_moves(self, state: bytes) -> list[int]:
        moves = self.game.legal_moves(self.array(state))
        return [] if moves is None else [self.as_int("a move", move) for move in moves]

    def play(self, state: bytes, move: int) -> bytes:
        return self.transition("play", state, move)

    def returns(self, state: bytes) -> bytes:
        return self.pack("returns", self.game.returns(self.array(state)), self.players)

    def observe(self, state: bytes) -> bytes:
        return self.pack("observe", self.game.observe(self.array(state)), self.observation_size)

    def call_optional(self, method: str, default: Any, *arguments: Any) -> Any:
        return getattr(self.game, method)(*arguments) if hasattr(self.game, method) else default

    def chances(self, state: bytes) -> list[tuple[int, float]]:
        listed = self.call_optional("chances", (), self.array(state))
        pairs = listed.items() if isinstance(listed, dict) else listed
        return [(self.as_int("an outcome", outcome), float(probability)) for outcome, probability in pairs]

    def resolve(self, state: bytes, outcome: int) -> bytes:
        return self.transition("resolve", state, outcome)

    def sample(self, state: bytes, seed: int) -> bytes:
        return self.transition("sample", state, np.random.default_rng(seed))

    def move_name(self, move: int) -> str:
        return str(self.call_optional("move_name", move, move))

    def board(self, state: bytes) -> str:
        return str(self.call_optional("board", self.array(state), self.array(state)))

    def parse(self, text: bytes) -> bytes | None:
        try:
            state = self.call_optional("parse", None, text.decode(errors="replace"))
        except ValueError as error:
            raise InputError(str(error)) from None
        return None if state is None else self.pack("parse", state, self.initial.size, self.initial.dtype)

    def heuristic(self, state: bytes, player: int) -> float:
        return float(self.call_optional("heuristic", 0, self.array(state), player))

    def truncated(self, state: bytes) -> bool:
        return bool(self.call_optional("truncated", False, self.array(state)))

    def symmetry(self, state: bytes, seed: int) -> tuple[bytes, bytes] | None:
        if not hasattr(self.game, "symmetry"):
            return None
        transformed, moves = self.game.symmetry(self.array(state), np.random.default_rng(seed))
        return self.pack("symmetry", transformed, self.initial.size, self.initial.dtype), self.pack(
            "symmetry", moves, self.moves, np.int32
        )
