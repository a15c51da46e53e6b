"""Games with states of any kind, OpenSpiel's games, hidden information, and functions as players."""

import inspect
import json
import random
from pathlib import Path

import numpy as np
import pyspiel
import pytest

import rollick
from rollick._envs.game_states import ObjectStates
from rollick.games import CHANCE, GAME_OVER, Game, match, search


class Race:
    """To 12, by a step of 1 or 2 or by a die of 0 to 3. The state grows, and cannot be pickled."""

    players, moves = 2, 3

    def start(self):
        return {"steps": [], "rolls": False, "total": lambda steps: sum(steps)}

    def player(self, state):
        return (
            GAME_OVER if state["total"](state["steps"]) >= 12 else CHANCE if state["rolls"] else len(state["steps"]) % 2
        )

    def legal_moves(self, state):
        return [0, 1, 2]

    def play(self, state, move):
        state["steps"] += [move] if move else []
        state["rolls"] = move == 0

    def sample(self, state, generator):
        return state | {"steps": [*state["steps"], int(generator.integers(4))], "rolls": False}

    def returns(self, state):
        return [1, -1] if len(state["steps"]) % 2 else [-1, 1]

    def observe(self, state):
        return np.append(np.eye(12)[sum(state["steps"])], state["rolls"])

    def observer(self, state):
        return len(state["steps"]) % 2

    def parse(self, text):
        return self.start() | {"steps": [int(text[1:]), 0]} if text.startswith("=") else None


def test_a_helper_named_score_does_not_stop_training_until_an_option_uses_it():
    class Counted(Race):
        def score(self, state, player):
            return 40

    options = {"alphazero.games": 4, "eval.episodes": 0}
    assert rollick.train("alphazero", Counted, 100, quiet=True, options=options).steps >= 100
    with pytest.raises(rollick.Error, match="score"):
        rollick.train("alphazero", Counted, 100, quiet=True, options=options | {"alphazero.score_share": 0.5})


def test_a_state_is_any_object_and_its_cache_changes_nothing(monkeypatch):
    options = {"alphazero.games": 16, "eval.episodes": 0}
    whole = rollick.train("alphazero", Race, 3000, out="whole", quiet=True, options=options)
    game = Game(Race)
    assert match(game, whole, "random", games=200, simulations=20).score > 0.65
    monkeypatch.setattr(ObjectStates, "GENERATION", 5)
    rollick.train("alphazero", Race, 1000, out="parts", quiet=True, options=options)
    rollick.resume("parts", Race, steps=3000, quiet=True)
    assert Path("whole/policy.safetensors").read_bytes() == Path("parts/policy.safetensors").read_bytes()
    position = game.position("=10")
    assert search([position], "mcts:300")[0].best == 2
    position.state["steps"].clear()
    assert position.state["steps"] == [10, 0]


def test_a_game_longer_than_its_states_can_hold_says_what_to_do():
    with pytest.raises(rollick.Error, match="larger max_length"):
        match(Game(type("Short", (Race,), {"max_length": 3})), "random", "random")


def test_a_function_is_a_player_and_forfeits_an_illegal_move(capsys):
    def leftmost(position):
        return position.game.move_name(position.legal_moves()[0])

    result = match("connect-four", leftmost, lambda _: 6, games=2, opening=0, record="r.txt")
    assert (result.by_seat, result.forfeits) == (((1, 0, 0), (0, 0, 1)), 0)
    assert "# player 1: leftmost\n# player 2: <lambda>\n# returns: 1 -1\n1 7 1 7 1 7 1\n" in Path("r.txt").read_text()
    result = match("connect-four", lambda _: 7, "random", games=4)
    assert (result.losses, result.forfeits, result.mean_returns) == (4, 4, (-1, 1))
    assert "forfeits 4 games: it played the illegal move 7" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        match("connect-four", lambda _: 1 / 0, "random")


@pytest.mark.parametrize("name", ["othello", "hex(board_size=4)", "pig(winscore=20)", "mancala", "python_tic_tac_toe"])
def test_an_openspiel_game_is_the_same_game_here(name):
    game, chance = Game(f"openspiel:{name}"), random.Random(0)
    for seed in range(5):
        position = game.position(seed=seed)
        while position.player is not None:
            state = position.state
            assert (position.player, position.legal_moves()) == (state.current_player(), state.legal_actions())
            assert position.observation()[:-2].tolist() == state.observation_tensor()
            position = position.play(chance.choice(state.legal_actions()), seed=chance.getrandbits(32))
        replayed = pyspiel.load_game(name).new_initial_state()
        for action in position.state.history():
            replayed.apply_action(action)
        assert position.returns() == replayed.returns()


def test_an_openspiel_game_trains_and_plays_with_no_glue(command):
    game = "openspiel:hex"
    command.run(f"train alphazero {game} env.board_size=3 --steps 6k eval.episodes=4 --out run")
    assert command.json(f"match {game} run:20 random --games 100")["score"] > 0.8
    assert command.json("eval run --episodes 4")["episodes"] == 4
    assert "4 = b2" in command.run(f"play {game} run", input="").stdout
    assert "did you mean 'othello'" in command.refuses("check openspiel:otello")
    assert "board_size" in command.refuses(f"check {game} env.boardsize=3")
    assert "do not take turns" in command.refuses("check openspiel:matrix_rps")
    assert "ppo" in command.refuses("train alphazero openspiel:kuhn_poker")
    command.run("train ppo openspiel:kuhn_poker --steps 1 ppo.envs=4")


HANDS = """
import numpy as np
class Hands:
    players, moves = 2, 3
    def start(self): return ()
    def player(self, state): return len(state) if len(state) < 2 else -2
    def legal_moves(self, state): return [0, 1, 2]
    def play(self, state, move): return (*state, move)
    def returns(self, state): return [(0, 1, -1)[(state[i] - state[1 - i]) % 3] for i in (0, 1)]
    def observe(self, state): return np.eye(2)[len(state)]
class Declared(Hands):
    hidden_information = True
class Shown(Hands):
    def observe(self, state): return np.eye(4)[state[0] if state else 3]
class Mirrored(Shown):
    def symmetry(self, state, generator): return state, [1, 0, 2]
"""


def test_hidden_information_is_found_warned_of_and_when_declared_refused(command):
    Path("hands.py").write_text(HANDS)
    checked = command.run("check game:hands:Hands").stdout
    assert "hidden information: player 2" in checked
    assert "train ppo" in checked
    assert "hidden information" in command.run("train alphazero game:hands:Hands --steps 1 eval.episodes=0").stderr
    for words in ("train alphazero {}", "train muzero {}", "match {} mcts:9 random", "train ppo {} eval.simulations=2"):
        assert "train it with ppo" in command.refuses(words.format("game:hands:Declared"))
    command.run("train ppo game:hands:Declared --steps 1 ppo.envs=4 --out run")
    assert command.json("match game:hands:Declared run random --games 4")["games"] == 4
    for game in ("game:hands:Shown", "tic-tac-toe", "connect-four", "azul", "narde", "openspiel:connect_four"):
        assert "hidden" not in command.run(f"check {game}").stdout


def test_train_checks_symmetries_first_and_check_skips_what_does_not_apply(command):
    Path("hands.py").write_text(HANDS)
    assert "alphazero.symmetries=false" in command.refuses("train alphazero game:hands:Mirrored --out run")
    assert not Path("run").exists()
    command.run("train alphazero game:hands:Mirrored --steps 1 eval.episodes=0 alphazero.symmetries=false")
    for game, verdict in (("narde", "skipped"), ("connect-four", "passed")):
        assert [each["verdict"] for each in command.json(f"check {game}")["checks"] if "symmetry" in each["rule"]] == [
            verdict
        ]


def test_check_finds_a_score_against_the_result_and_a_board_that_fails(command):
    Path("backwards.py").write_text(
        f"import numpy as np\nfrom rollick.games import CHANCE, GAME_OVER\n{inspect.getsource(Race)}"
        "    def score(self, state, player): return -0.5 * self.returns(state)[player]\n"
        "class Blind(Race):\n    def board(self, state): return state['missing']\n"
    )
    checks = json.loads(command.run("check game:backwards:Race --json", status=1).stdout)["checks"]
    failed = [check["rule"] for check in checks if check["verdict"] == "failed"]
    assert failed == ["a better result has no worse a score"]
    assert "'missing'" in command.run("check game:backwards:Blind", status=1).stderr


def test_a_function_with_a_position_and_more_is_a_player():
    def leftmost(position, offset=0):
        return position.legal_moves()[offset]

    assert match("connect-four", leftmost, "random", games=100).score > 0.6


def test_a_run_that_had_other_options_gets_a_notice(command):
    command.run("train alphazero openspiel:pig env.winscore=10 alphazero.games=4 eval.episodes=0 --steps 1 --out a")
    assert "trained with other" not in command.run("match openspiel:pig a:0 random --games 2").stderr
    said = command.run("match openspiel:pig a:0 random --games 2 env.winscore=10 env.diceoutcomes=4").stderr
    assert "trained with other options of the game: env.winscore=10" in said
