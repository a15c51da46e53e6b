"""A user's game class, as the engine calls it. States and arrays cross as bytes."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._envs.user_code import check_call, import_users
from rollick._errors import Error, InputError

REQUIRED = ("players", "moves", "start", "player", "legal_moves", "play", "returns", "observe")
CHANCE, GAME_OVER = -1, -2
LARGEST = 2**31 - 1


def find_game(name: str) -> Any:
    module, _, attribute = name.removeprefix("game:").rpartition(":")
    if not module:
        raise InputError(f"expected game:module:Class, but got {name}")
    found = getattr(import_users(module, name), attribute, None)
    if not callable(found):
        raise InputError(f"{name}: {module} has no class {attribute!r}")
    return found


class OpenedGame:
    def __init__(self, name: str, given: Any, options: dict[str, Any]) -> None:
        self.name = name
        if options.get("wrappers") or options["workers"] or not options["masks"]:
            raise InputError(f"{self.name} is a game, so env.wrappers, env.workers and env.masks do not apply")
        given = find_game(self.name) if given is None else given
        maker = given if callable(given) else lambda: given
        check_call(maker, self.name, **options.get("kwargs", {}))
        self.game = maker(**options.get("kwargs", {}))
        if missing := [member for member in REQUIRED if not hasattr(self.game, member)]:
            raise InputError(f"{self.name} is not a whole game: it lacks {', '.join(missing)}")
        self.has_chance = hasattr(self.game, "chances") or hasattr(self.game, "sample")
        self.first = self.game.start()
        if not isinstance(self.first, np.ndarray) or self.first.dtype.kind not in "fiub":
            raise InputError(f"{self.name}: a state is a NumPy array of numbers, but start gave {self.first!r:.60}")
        self.state_size = self.first.nbytes
        self.players = self.whole("players", self.game.players)
        self.moves = self.whole("moves", self.game.moves)
        self.observation_size = np.size(self.game.observe(self.first_decision()))

    def first_decision(self) -> NDArray[Any]:
        state = self.start()
        for seed in range(100_000):
            if self.player(state) != CHANCE:
                break
            likely = [outcome for outcome, probability in self.chances(state) if probability > 0]
            state = self.resolve(state, likely[seed % len(likely)]) if likely else self.sample(state, seed)
        return self.array(state)

    def whole(self, what: str, value: Any) -> int:
        try:
            if abs(number := operator.index(value)) <= LARGEST:
                return number
        except TypeError:
            pass
        raise Error(f"{self.name} gave {value!r:.60} for {what}, not a whole number")

    def array(self, state: bytes) -> NDArray[Any]:
        """It is read-only."""
        return np.ndarray(self.first.shape, self.first.dtype, state)

    def packed(self, method: str, value: Any, size: int, dtype: Any = np.float32) -> bytes:
        array = np.asarray(value)
        if array.size != size or array.dtype.kind not in "fiub":
            raise Error(f"{self.name} gave {array.size} of {array.dtype} from {method}, not {size} numbers")
        cast = array.astype(dtype, copy=False)
        if cast is not array and cast.dtype.kind != "f" and not np.array_equal(cast, array):
            raise Error(f"{self.name} gave {array!r:.60} from {method}, which {cast.dtype} cannot hold")
        return cast.tobytes()

    def changed(self, method: str, state: bytes, argument: Any) -> bytes:
        if not hasattr(self.game, method):
            raise Error(f"{self.name} has chance to move, and needs chances with resolve, or sample")
        array = self.array(state).copy()
        result = getattr(self.game, method)(array, argument)
        return self.packed(method, array if result is None else result, self.first.size, self.first.dtype)

    def start(self) -> bytes:
        return self.packed("start", self.game.start(), self.first.size, self.first.dtype)

    def player(self, state: bytes) -> int:
        return self.whole("the player", self.game.player(self.array(state)))

    def legal_moves(self, state: bytes) -> list[int]:
        moves = self.game.legal_moves(self.array(state))
        return [] if moves is None else [self.whole("a move", move) for move in moves]

    def play(self, state: bytes, move: int) -> bytes:
        return self.changed("play", state, move)

    def returns(self, state: bytes) -> bytes:
        return self.packed("returns", self.game.returns(self.array(state)), self.players)

    def observe(self, state: bytes) -> bytes:
        return self.packed("observe", self.game.observe(self.array(state)), self.observation_size)

    def optional(self, method: str, default: Any, *arguments: Any) -> Any:
        return getattr(self.game, method)(*arguments) if hasattr(self.game, method) else default

    def chances(self, state: bytes) -> list[tuple[int, float]]:
        listed = self.optional("chances", (), self.array(state))
        pairs = listed.items() if isinstance(listed, dict) else listed
        return [(self.whole("an outcome", outcome), float(probability)) for outcome, probability in pairs]

    def resolve(self, state: bytes, outcome: int) -> bytes:
        return self.changed("resolve", state, outcome)

    def sample(self, state: bytes, seed: int) -> bytes:
        return self.changed("sample", state, np.random.default_rng(seed))

    def move_name(self, move: int) -> str:
        return str(self.optional("move_name", move, move))

    def board(self, state: bytes) -> str:
        return str(self.optional("board", self.array(state), self.array(state)))

    def parse(self, text: bytes) -> bytes | None:
        try:
            state = self.optional("parse", None, text.decode(errors="replace"))
        except ValueError as error:
            raise InputError(str(error)) from None
        return None if state is None else self.packed("parse", state, self.first.size, self.first.dtype)

    def heuristic(self, state: bytes, player: int) -> float:
        return float(self.optional("heuristic", 0, self.array(state), player))

    def truncated(self, state: bytes) -> bool:
        return bool(self.optional("truncated", False, self.array(state)))

    def symmetry(self, state: bytes, seed: int) -> tuple[bytes, bytes] | None:
        if not hasattr(self.game, "symmetry"):
            return None
        image, moves = self.game.symmetry(self.array(state), np.random.default_rng(seed))
        return self.packed("symmetry", image, self.first.size, self.first.dtype), self.packed(
            "symmetry", moves, self.moves, np.int32
        )
