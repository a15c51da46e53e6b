"""Games, tree search and matches.

game = rollick.games.Game("connect-four")
position = game.position("4453")
(found,) = rollick.games.search([position], "mcts:10000")
position = position.play(found.best)
"""

import inspect
import operator
import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rollick import _native
from rollick._arguments import resolve_env, settings_for, to_toml
from rollick._checks import PathLike, count
from rollick._envs.env_arguments import giving
from rollick._envs.game_states import CHANCE, GAME_OVER
from rollick._envs.user_code import takes
from rollick._errors import Error, InputError
from rollick._policy import Policy

__all__ = ["CHANCE", "GAME_OVER", "Analysis", "Game", "Match", "Position", "match", "names", "search"]

Evaluator = Callable[[NDArray[np.float32], NDArray[np.bool_]], tuple[Any, Any]]
Player = str | PathLike | Policy | Evaluator | Callable[["Position"], int | str]


def names() -> list[str]:
    """The built-in games."""
    return _native.game_names()


def _seed(seed: int | None) -> int:
    return secrets.randbits(63) if seed is None else count("seed", seed, 2**63)


class Game:
    """The rules of a built-in game, a plug-in, "openspiel:NAME" or your class. Keywords are its options."""

    def __init__(self, game: Any, **options: Any) -> None:
        name, source = resolve_env(game)
        settings, arguments = settings_for(name, source, None, options, {})
        with giving(arguments):
            self._rules = _native.open_game(name, source, settings)
        self.players: int = self._rules.players
        self.moves: int = self._rules.moves  # A move is a number below this.
        self.observation_size: int = self._rules.observation_size

    def position(self, text: str = "start", *, seed: int | None = None) -> "Position":
        """Reads the game's notation. Chance events that the text leaves open are drawn from `seed`, or at random."""
        if not isinstance(text, str):
            raise InputError(f"a position is text, such as 'start' or '4453', but got {text!r:.60}")
        return Position(self, self._rules.read(text, _seed(seed)))

    def move_name(self, move: int) -> str:
        return self._rules.move_name(count("move", move, self.moves))


@dataclass(frozen=True, repr=False)
class Position:
    """A state in which a player is to move, or the game is over. It is immutable, and `str` draws it."""

    game: Game
    _state: bytes

    @property
    def player(self) -> int | None:
        """The mover, from 0; None at the end."""
        mover = self.game._rules.player(self._state)
        return None if mover == GAME_OVER else mover

    @property
    def state(self) -> Any:
        """For a game that is written in Python, or is OpenSpiel's: a copy of its own state."""
        if self.game._rules.adapter is None:
            raise InputError("only a game in Python, or one of OpenSpiel's, has a state of its own; try observation()")
        return self.game._rules.adapter.states.copy(self._state)

    def legal_moves(self) -> list[int]:
        return self.game._rules.legal_moves(self._state)

    def play(self, move: int | str, *, seed: int | None = None) -> "Position":
        """The position after a move, given by number or by name, and after any chance that follows it."""
        rules = self.game._rules
        number = rules.read_move(self._state, move) if isinstance(move, str) else count("move", move, self.game.moves)
        return Position(self.game, rules.play(self._state, number, _seed(seed)))

    def returns(self) -> list[float]:
        """For each seat, from -1 to 1; all 0 until the end."""
        return self.game._rules.returns(self._state) if self.player is None else [0.0] * self.game.players

    def observation(self) -> NDArray[np.float32]:
        """What a network sees, from the mover's side."""
        if self.player is None:
            raise InputError("the game is over, so there is no mover to observe it")
        return np.array(self.game._rules.observe(self._state), np.float32)

    def __str__(self) -> str:
        return self.game._rules.board(self._state)


class _BatchEvaluator:
    """The engine fills the arrays of `prepare`, then calls `evaluate`."""

    def __init__(self, game: Game, evaluator: Evaluator) -> None:
        self.game, self.evaluator = game, evaluator

    def prepare(self, rows: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        self.inputs = np.empty((rows, self.game.observation_size), np.float32), np.zeros((rows, self.game.moves), bool)
        return self.inputs

    def evaluate(self) -> NDArray[np.float32]:
        rows, answer = len(self.inputs[0]), self.evaluator(*self.inputs)
        parts = [np.asarray(part, np.float32) for part in answer] if isinstance(answer, tuple | list) else []
        shapes = [part.shape for part in parts]
        if (
            len(parts) != 2
            or shapes[0] != (rows, self.game.moves)
            or shapes[1] not in ((rows,), (rows, 1), (rows, self.game.players))
        ):
            raise Error(
                f"the evaluator gave the shapes {shapes}, not logits {rows, self.game.moves} and values ({rows},)"
            )
        return np.column_stack(parts)


def _ask(function: Any, position: Position) -> int | str:
    """The function's move, or why it forfeits."""
    move = function(position)
    try:
        number = (
            position.game._rules.read_move(position._state, move) if isinstance(move, str) else operator.index(move)
        )
    except (InputError, TypeError):
        number = -1
    return number if number in position.legal_moves() else f"played the illegal move {move!r:.60}"


def _name(player: Player) -> str:
    return (
        os.fspath(player)
        if isinstance(player, str | os.PathLike)
        else getattr(player, "__name__", type(player).__name__)
    )


def _strategy(game: Game, player: Player, simulations: int | None, options: Mapping[str, Any] | None) -> Any:
    if unknown := [name for name in options or () if not name.startswith(("search.", "engine."))]:
        raise InputError(f"these options are search.*, not {unknown[0]!r}; Game takes the game's own")
    settings = to_toml(options, None, {"search.simulations": simulations})
    if isinstance(player, Policy):
        return player._native.strategy(game._rules, settings)
    if isinstance(player, str | os.PathLike):
        return game._rules.strategy(os.fspath(player), settings)
    if not callable(player):
        raise InputError(f"a player is a policy, a run, 'random', 'greedy', 'mcts:N' or a function, not {player!r:.60}")
    if takes(player, 1) and (not takes(player, 2) or "position" in inspect.signature(player).parameters):
        return game._rules.calling(lambda state: _ask(player, Position(game, state)))
    return game._rules.evaluating(_BatchEvaluator(game, cast(Evaluator, player)), settings)


@dataclass(frozen=True)
class Analysis:
    """What a search found. Each array has an item for every move of the game."""

    best: int
    value: float | None  # For the mover; None from a player that does not search.
    solved: bool  # The value is exact.
    policy: NDArray[np.float32]  # The search's improved policy.
    visits: NDArray[np.int64]
    values: NDArray[np.float32]  # NaN where a move was not tried.
    variation: tuple[int, ...] = ()  # The best move and the replies that it expects; in Narde, the whole turn.


def search(
    positions: Iterable[Position],
    player: Player,
    *,
    simulations: int | None = None,
    seed: int = 0,
    threads: int = 0,
    options: Mapping[str, Any] | None = None,
) -> list[Analysis]:
    """Searches positions of one game side by side.

    `player` is a policy, a run's path, "random", "greedy", "mcts:N", or your own function, which takes observations
    [n, size] and legal masks [n, moves], and returns logits [n, moves] and values from -1 to 1: the mover's [n], or
    [n, players] from the mover's seat on. A policy or a function gets `simulations`, 200 by default, and the search.*
    `options`. {"search.leaves": 16} gives a single position larger batches, and {"search.seconds": 1} a time.
    """
    if isinstance(positions, Position | str):
        raise InputError("search takes a list of positions, and returns a list")
    positions = list(positions)
    if not positions:
        return []
    if not all(isinstance(position, Position) and position.game is positions[0].game for position in positions):
        raise InputError("the positions must all come from one Game object")
    game = positions[0].game
    strategy = _strategy(game, player, simulations, options)
    found = game._rules.search(
        strategy, [each._state for each in positions], _seed(seed), count("threads", threads, 1025)
    )
    analyses = []
    for position, (best, values, solved, choices, variation) in zip(positions, found, strict=True):
        arrays = (
            np.zeros(game.moves, np.float32),
            np.zeros(game.moves, np.int64),
            np.full(game.moves, np.nan, np.float32),
        )
        for move, share, visits, value in choices:
            arrays[0][move], arrays[1][move], arrays[2][move] = share, visits, np.nan if value is None else value
        analyses.append(
            Analysis(best, values[position.player or 0] if values else None, solved, *arrays, tuple(variation))
        )
    return analyses


@dataclass(frozen=True)
class Match:
    """From the first player's side, with 95% intervals."""

    games: int
    wins: int
    draws: int
    losses: int
    score: float
    score_interval: tuple[float, float]
    elo: float
    elo_interval: tuple[float, float]
    mean_returns: tuple[float, ...] = ()  # Of the first player and of the second.
    by_seat: tuple[tuple[int, int, int], ...] = ()  # The first player's wins, draws and losses in each seat.
    forfeits: int = 0


def match(
    game: Game | str,
    first: Player,
    second: Player,
    *,
    games: int = 100,
    simulations: int | None = None,
    opening: int | None = None,
    seed: int = 0,
    threads: int = 0,
    options: Mapping[str, Any] | None = None,
    record: PathLike | None = None,
) -> Match:
    """`rollick match`. It takes the players of `search`, "engine:COMMAND", and a function of one argument, a Position,
    which returns a move's number or name. `record` is a file for the games.
    """
    game = game if isinstance(game, Game) else Game(game)
    one, other = (_strategy(game, player, simulations, options) for player in (first, second))
    games, threads = count("games", games, 10**7 + 1, 1), count("threads", threads, 1025)
    opening = None if opening is None else count("opening", opening, 10_001)
    path = None if record is None else os.fspath(record)
    return Match(
        *game._rules.match(one, other, games, opening, _seed(seed), threads, path, (_name(first), _name(second)))
    )
