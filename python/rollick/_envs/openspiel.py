"""One of OpenSpiel's games, as a game class of ours."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick._envs.game_states import CHANCE, GAME_OVER
from rollick._errors import InputError, import_extra, suggest

LONGEST_GAME = 1000  # Moves and chance events. A game that would go on is a truncated draw.


def load_game(label: str, parameters: dict[str, Any]) -> Any:
    pyspiel = import_extra("pyspiel", label, "openspiel")
    text = label.removeprefix("openspiel:")
    name = text.partition("(")[0]
    if name not in pyspiel.registered_names():
        importlib.import_module("open_spiel.python.games")  # Those that are written in Python.
    if name not in pyspiel.registered_names():
        raise InputError(f"OpenSpiel has no game {name!r}; {suggest(name, pyspiel.registered_names())}")
    known = next(kind for kind in pyspiel.registered_games() if kind.short_name == name).parameter_specification
    for key in parameters.keys() - known.keys():
        raise InputError(f"{label} has no parameter {key!r}" + (f"; {suggest(key, list(known))}" if known else ""))
    try:
        given = pyspiel.game_parameters_from_string(text) | parameters
        given = {key: float(value) if isinstance(known.get(key), float) else value for key, value in given.items()}
        return pyspiel.load_game(given.pop("name"), given)
    except (pyspiel.SpielError, TypeError, ValueError) as error:
        raise InputError(f"{label}: {str(error).strip().splitlines()[0]}") from None


class OpenSpielGame:
    """Moves are OpenSpiel's action numbers, since its names for them depend on the state."""

    def __init__(self, label: str, parameters: dict[str, Any]) -> None:
        self.game = load_game(label, parameters)
        kind = self.game.get_type()
        if kind.dynamics != kind.Dynamics.SEQUENTIAL:
            raise InputError(f"in {label}, the players do not take turns, which a game here needs")
        if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
            raise InputError(f"{label} draws its own chance, so its moves cannot be replayed")
        self.hidden_information = kind.information != kind.Information.PERFECT_INFORMATION
        recalls = kind.provides_information_state_tensor and (
            self.hidden_information or not kind.provides_observation_tensor
        )
        if not (recalls or kind.provides_observation_tensor):
            raise InputError(f"OpenSpiel gives no observation of {label} as numbers, so no network can see it")
        observation = importlib.import_module("open_spiel.python.observation")
        self.observation = observation.make_observation(self.game, observation.INFO_STATE_OBS_TYPE if recalls else None)
        self.players, self.moves = self.game.num_players(), self.game.num_distinct_actions()
        self.seats = np.eye(self.players, dtype=np.float32)
        self.scale = max(abs(self.game.min_utility()), abs(self.game.max_utility())) or 1
        has_chance = kind.chance_mode != kind.ChanceMode.DETERMINISTIC
        self.max_length = LONGEST_GAME if has_chance else min(self.game.max_game_length() + 1, LONGEST_GAME)
        if has_chance:
            self.chances = lambda state: state.chance_outcomes()
            self.resolve = self.play

    def start(self) -> Any:
        return self.game.new_initial_state()

    def copy_state(self, state: Any) -> Any:
        return state.clone()

    def truncated(self, state: Any) -> bool:
        return bool(state.move_number() >= self.max_length and not state.is_terminal())

    def player(self, state: Any) -> int:
        if state.is_terminal() or state.move_number() >= self.max_length:
            return GAME_OVER
        mover: int = state.current_player()
        return mover if mover >= 0 else CHANCE

    def legal_moves(self, state: Any) -> Any:
        return state.legal_actions()

    def play(self, state: Any, move: int) -> None:
        state.apply_action(move)

    def returns(self, state: Any) -> Any:
        return np.clip(np.array(state.returns()) / self.scale, -1, 1)

    def observe(self, state: Any) -> NDArray[np.float32]:
        """Many of OpenSpiel's observations do not say whose turn it is, so the seat follows."""
        mover = state.current_player()
        self.observation.set_from(state, mover)
        return np.concatenate((self.observation.tensor, self.seats[mover]))

    def board(self, state: Any) -> str:
        if self.player(state) < 0:
            return str(state)
        kind = self.game.get_type()
        shown = (
            state.information_state_string()
            if self.hidden_information and kind.provides_information_state_string
            else state
        )
        return f"{str(shown).rstrip()}\nMoves: " + ", ".join(
            f"{move} = {state.action_to_string(move)}" for move in state.legal_actions()
        )
