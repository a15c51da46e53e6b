"""Adapts a user's game class to the engine. States and arrays pass between the two as bytes."""

import operator
from typing import Any

import numpy as np

from rollick._envs.game_states import CHANCE, ArrayStates, ObjectStates, Step, pack
from rollick._envs.openspiel import OpenSpielGame
from rollick._envs.user_code import check_call, import_user_module, takes
from rollick._errors import Error, InputError

REQUIRED = ("players", "moves", "start", "player", "legal_moves", "play", "returns", "observe")
MAX_INT = 2**31 - 1
DEFAULT_MAX_LENGTH = 1000


def find_game(name: str) -> Any:
    if name.startswith("openspiel:"):
        return lambda **parameters: OpenSpielGame(name, parameters)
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
        # A class may have had members of these names for purposes of its own, so they count only if they fit.
        self.has_score = takes(getattr(self.game, "score", None), 2)
        self.has_observer = takes(getattr(self.game, "observer", None), 1)
        self.hidden_information = getattr(self.game, "hidden_information", False) is True
        first = self.game.start()
        self.states: ArrayStates | ObjectStates
        if isinstance(first, np.ndarray) and first.dtype.kind in "fiub":
            self.states = ArrayStates(name, self.game, first)
        elif first is None:
            raise InputError(f"{name}: start must return the first state, but gave None")
        else:
            max_length = self.as_int("max_length", getattr(self.game, "max_length", DEFAULT_MAX_LENGTH))
            self.states = ObjectStates(name, self.game, first, max_length)
        self.view = self.states.view
        self.state_size = self.states.size
        self.players = self.as_int("players", self.game.players)
        self.moves = self.as_int("moves", self.game.moves)
        self.observation_size = np.size(self.game.observe(self.first_decision()))

    def first_decision(self) -> Any:
        state = self.start()
        for seed in range(100_000):
            if self.player(state) != CHANCE:
                break
            possible = [outcome for outcome, probability in self.chances(state) if probability > 0]
            state = self.resolve(state, possible[seed % len(possible)]) if possible else self.sample(state, seed)
        return self.view(state)

    def as_int(self, what: str, value: Any) -> int:
        try:
            if abs(number := operator.index(value)) <= MAX_INT:
                return number
        except TypeError:
            pass
        raise Error(f"{self.name} gave {value!r:.60} for {what}, not a whole number")

    def transition(self, state: bytes, step: Step, number: int) -> bytes:
        if not hasattr(self.game, step.name):
            raise Error(f"{self.name} has chance to move, and needs chances with resolve, or sample")
        return self.states.after(state, step, number)

    def start(self) -> bytes:
        return self.states.start()

    def player(self, state: bytes) -> int:
        return self.as_int("the player", self.game.player(self.view(state)))

    def legal_moves(self, state: bytes) -> list[int]:
        moves = self.game.legal_moves(self.view(state))
        return [] if moves is None else [self.as_int("a move", move) for move in moves]

    def play(self, state: bytes, move: int) -> bytes:
        return self.states.after(state, Step.play, move)

    def returns(self, state: bytes) -> bytes:
        return pack(self.name, "returns", self.game.returns(self.view(state)), self.players)

    def observe(self, state: bytes) -> bytes:
        return pack(self.name, "observe", self.game.observe(self.view(state)), self.observation_size)

    def call_optional(self, method: str, default: Any, *arguments: Any) -> Any:
        return getattr(self.game, method)(*arguments) if hasattr(self.game, method) else default

    def chances(self, state: bytes) -> list[tuple[int, float]]:
        listed = self.call_optional("chances", (), self.view(state))
        pairs = listed.items() if isinstance(listed, dict) else listed
        return [(self.as_int("an outcome", outcome), float(probability)) for outcome, probability in pairs]

    def resolve(self, state: bytes, outcome: int) -> bytes:
        return self.transition(state, Step.resolve, outcome)

    def sample(self, state: bytes, seed: int) -> bytes:
        return self.transition(state, Step.sample, seed)

    def move_name(self, move: int) -> str:
        return str(self.call_optional("move_name", move, move))

    def board(self, state: bytes) -> str:
        return str(self.call_optional("board", self.view(state), self.view(state)))

    def parse(self, text: bytes) -> bytes | None:
        try:
            state = self.call_optional("parse", None, text.decode(errors="replace"))
        except ValueError as error:
            raise InputError(str(error)) from None
        return None if state is None else self.states.parsed(text, state)

    def heuristic(self, state: bytes, player: int) -> float:
        return float(self.call_optional("heuristic", 0, self.view(state), player))

    def truncated(self, state: bytes) -> bool:
        return bool(self.call_optional("truncated", False, self.view(state)))

    def score(self, state: bytes, player: int) -> float:
        return float(self.game.score(self.view(state), player))

    def observer(self, state: bytes) -> int:
        return self.as_int("the observer", self.game.observer(self.view(state)))

    def symmetry(self, state: bytes, seed: int) -> tuple[bytes, bytes] | None:
        if not hasattr(self.game, "symmetry"):
            return None
        image, moves = self.states.image(state, seed)
        return image, pack(self.name, "symmetry", moves, self.moves, np.int32)
