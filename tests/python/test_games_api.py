import os
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest

import rollick
from rollick.games import CHANCE, GAME_OVER, Game, match, search

EXAMPLES = Path(__file__).parents[2] / "examples/games"


class Guess:
    """A coin that lands on 1 four times in five is tossed after the call."""

    players, moves = 1, 2

    def start(self):
        return np.array([-1, -1])

    def player(self, state):
        return 0 if state[0] < 0 else CHANCE if state[1] < 0 else GAME_OVER

    def legal_moves(self, state):
        return range(2)

    def play(self, state, move):
        return np.array([move, -1])

    def returns(self, state):
        return [1 if state[0] == state[1] else -1]

    def observe(self, state):
        return state


class ListedChance(Guess):
    def chances(self, state):
        return {0: 0.2, 1: 0.8}

    def resolve(self, state, outcome):
        state[1] = outcome


class SampledChance(Guess):
    def sample(self, state, generator):
        state[1] = generator.random() < 0.8


@pytest.mark.parametrize("kind", [ListedChance, SampledChance])
def test_a_class_with_chance_is_searched_and_learnt(kind):
    game = Game(kind)
    (found,) = search([game.position()], "mcts:3000")
    assert (found.best, found.value) == (1, pytest.approx(0.6, abs=0.3))
    policy = rollick.train("alphazero", kind, 2000, simulations=8, quiet=True)
    assert match(game, policy, "random", games=500, simulations=0).score == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"legal_moves": lambda *_: [0, 2]}, "the move 2"),
        ({"legal_moves": lambda *_: [0.5]}, "not a whole number"),
        ({"returns": lambda *_: [1, 2]}, "from returns"),
        ({"returns": lambda *_: [5]}, "not from -1 to 1"),
        ({"play": lambda *_: [0.5, -1]}, "cannot hold"),
        ({"start": lambda _: None}, "must return the first state"),
    ],
)
def test_a_faulty_class_is_named(change, message):
    with pytest.raises(rollick.Error, match=message):
        match(Game(type("Faulty", (ListedChance,), change)), "mcts:10", "random")


def test_a_position_never_changes_and_chance_follows_its_seed():
    game = Game("azul", players=3)
    first = game.position(seed=1)
    assert first == game.position(seed=1) != game.position(seed=2)
    second = first.play(game.move_name(first.legal_moves()[0]))
    assert (first.player, second.player, second.observation().shape) == (0, 1, (game.observation_size,))
    with pytest.raises(rollick.InputError, match="not a legal move"):
        first.play("CB1")


def test_an_evaluator_sees_batches_and_steers_the_search():
    game, sizes = Game("connect-four"), []

    def evaluator(observations, masks):
        sizes.append(len(observations))
        assert np.array_equal(masks, observations[:, 168:210].reshape(-1, 7, 6).any(axis=2))
        return np.zeros(masks.shape), 0.3 * (observations[:, 30:36].sum(axis=1) - observations[:, 72:78].sum(axis=1))

    positions = [game.position(f"{a}{b}") for a in "1234" for b in "1234"]
    found = search(positions, evaluator, simulations=30, options={"search.cache": 0})
    assert {each.best for each in found} == {5}
    assert sizes == [16] * 31
    assert all(each.visits.sum() == 30 and each.policy.sum() == pytest.approx(1) for each in found)
    sizes.clear()
    search([game.position("444444")], evaluator, simulations=200, options={"search.leaves": 8})
    assert max(sizes) == 8


def test_an_evaluators_faults_arrive():
    start = [Game("tic-tac-toe").position()]
    with pytest.raises(ZeroDivisionError):
        search(start, lambda *_: 1 / 0)
    with pytest.raises(rollick.Error, match=r"not logits \(1, 9\)"):
        search(start, lambda _, masks: (masks[:, :3], [0]))
    with pytest.raises(rollick.Error, match="not finite"):
        search(start, lambda _, masks: (masks, [np.nan]))


def test_ctrl_c_ends_a_search_at_once():
    calls = []

    def interrupt(observations, masks):
        calls.append(os.kill(os.getpid(), signal.SIGINT))
        return masks, [0]

    with pytest.raises(KeyboardInterrupt):
        search([Game("connect-four").position()], interrupt, simulations=1000)
    assert len(calls) == 1


def test_search_with_a_policy_equals_the_commands(command):
    policy = rollick.train("alphazero", "tic-tac-toe", 5000, out="run", quiet=True)
    Path("p").write_text("15")
    (from_command,) = command.json("analyze tic-tac-toe run --positions p --simulations 50")["positions"]
    (from_python,) = search([Game("tic-tac-toe").position("15")], policy, simulations=50)
    assert (str(from_python.best + 1), from_python.value) == (from_command["best"], from_command["value"])


def build_pig():
    compiler = ["c++", "-std=c++20", "-O2", "-shared", "-fPIC", "-I", rollick.get_include()]
    subprocess.run([*compiler, EXAMPLES / "pig.cpp", "-o", "libpig.so"], check=True)


@pytest.mark.parametrize(
    ("game", "position", "best"),
    [("./libpig.so", "roll @6 roll @6 roll @6 roll @6 hold roll @2", "roll"), ("game:nim:Nim", "start", "a2")],
)
def test_an_example_game_works_with_every_command(command, game, position, best):
    build_pig() if "pig" in game else shutil.copy(EXAMPLES / "nim.py", ".")
    assert f"train alphazero {game}" in command.run(f"check {game}").stdout
    command.run(f"train alphazero {game} --steps 20k --out run")
    assert command.json(f"match {game} run random --games 200 --simulations 30")["score"] > 0.65
    Path("p").write_text(position)
    assert command.json(f"analyze {game} run --positions p")["positions"][0]["best"] == best
    assert "Player 1 plays" in command.run(f"play {game} run --seat 2", input="").stdout


def test_precision_is_the_runs_and_the_search_has_a_keyword_of_its_own():
    run = rollick.train("alphazero", "tic-tac-toe", 1, precision="fp32", search_precision="int8", quiet=True).run
    config = tomllib.loads((run / "config.toml").read_text())
    assert (config["run"]["precision"], config["search"]["precision"]) == ("fp32", "int8")
