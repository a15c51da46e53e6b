import json
import random
import subprocess

import pyspiel
import pytest

from rollick.games import Game

SMALL = (
    "alphazero.games=16 alphazero.horizon=32 search.simulations=4 network.hidden=[16] network.residual_blocks=0 "
    "eval.every=512 eval.episodes=6 eval.simulations=2"
)


def positions(rollick, *lines):
    (rollick.folder / "positions").write_text("\n".join(lines))
    return "--positions positions"


@pytest.mark.parametrize("game", ["connect-four", "tic-tac-toe"])
def test_random_games_agree_with_openspiel(game):
    ours, theirs, chance = Game(game), pyspiel.load_game(game.replace("-", "_")), random.Random(0)
    for _ in range(1000):
        position, state = ours.position(), theirs.new_initial_state()
        while not state.is_terminal():
            assert (position.player, position.legal_moves()) == (state.current_player(), state.legal_actions())
            state.apply_action(move := chance.choice(state.legal_actions()))
            position = position.play(move)
        assert (position.player, position.returns()) == (None, state.returns())


def test_tic_tac_toe_is_perfect_in_every_position(rollick):
    values, lines = {}, {}

    def solve(state):
        if (key := str(state)) not in values:
            mover = max if state.current_player() == 0 else min
            values[key] = (
                state.returns()[0]
                if state.is_terminal()
                else mover(solve(state.child(move)) for move in state.legal_actions())
            )
            if not state.is_terminal():
                lines["".join(str(move + 1) for move in state.history()) or "start"] = state
        return values[key]

    solve(pyspiel.load_game("tic_tac_toe").new_initial_state())
    rollick.run("train alphazero tic-tac-toe --out run")
    found = rollick.json(f"analyze tic-tac-toe run {positions(rollick, *lines)} --simulations 32")["positions"]
    assert len(found) == 4520
    assert all(
        solve(state.child(int(each["best"]) - 1)) == solve(state)
        for state, each in zip(lines.values(), found, strict=True)
    )
    assert rollick.json("match tic-tac-toe run random --games 2000 --simulations 0")["losses"] == 0
    assert rollick.metrics("run")[-1]["rating/elo"] > 100


def test_ppo_learns_a_game_by_self_play(rollick):
    rollick.run("train ppo tic-tac-toe --out run")
    assert rollick.json("match tic-tac-toe run random --games 500")["score"] > 0.88
    assert rollick.json("match tic-tac-toe run random --simulations 400")["losses"] == 0


def test_moves_reads_positions_as_people_write_them(rollick):
    (rollick.folder / "p").write_bytes(
        b"\xef\xbb\xbfstart\r\n\r\n# note\r\n 444444 -3\r\n1, 1 1,1 1 1\r\n444 444\n44444 4\n44444,4\n1212121"
    )
    found = ["".join(each["moves"]) for each in rollick.json("moves connect-four --positions p")["positions"]]
    assert found == ["1234567", "123567", "234567", "123567", "1234567", "123567", ""]


def test_analyze_gives_the_movers_best_and_value(rollick):
    found = rollick.json(f"analyze connect-four mcts:2000 {positions(rollick, '121212', '44553')}")["positions"]
    assert (found[0]["best"], found[0]["value"], found[1]["value"]) == ("1", 1, -1)


BOARD = "-,-,-,-,-/-,-,-,-,-/-/0"


@pytest.mark.parametrize(
    ("command", "line", "message"),
    [
        ("moves connect-four", "4444444", "positions:2: move 7: '4' is not a legal move"),
        ("moves connect-four", "12121213", "after the end"),
        ("moves connect-four", "@1", "chance is not to move"),
        ("analyze connect-four greedy", "1212121", "positions:2: the game is over"),
        ("moves azul", f"1 BBBBB,-,-,-,- * {BOARD} {BOARD}", "at most 4"),
        ("moves azul", f"1 BBBB,-,-,-,- - {BOARD} {BOARD}", "start marker"),
        ("moves azul env.players=3", f"1 BBBB,-,-,-,- * {BOARD} {BOARD}", "3 boards"),
        ("moves azul env.players=5", "start", "from 2 to 4"),
        ("moves cartpole", "start", "not a game"),
        ("moves conect-four", "start", "did you mean 'connect-four'"),
        ("analyze azul gredy", "start", "unknown player"),
        ("analyze azul mcts:0", "start", "mcts:N"),
        ("analyze azul greedy search.rules=puct", "start", "did you mean 'search.rule'"),
    ],
)
def test_bad_input_gets_one_line(rollick, command, line, message):
    assert message in rollick.refuses(f"{command} {positions(rollick, 'start', line)}")


@pytest.mark.parametrize("command", ["alphazero cartpole", "q-learning azul", "alphazero azul eval.opponents=[best]"])
def test_a_pair_that_makes_no_sense_is_refused(rollick, command):
    rollick.refuses(f"train {command}")
    assert not (rollick.folder / "runs").exists()


def test_play_asks_again_after_an_illegal_move(rollick):
    done = rollick.run("play tic-tac-toe mcts:5000 --seed 1 --json", input="0\n\n1\n1\n" + "\n".join("23456789"))
    assert "'0' is not a legal move" in done.stderr
    assert " X | 2 | 3\n---+---+---\n 4 | O | 6" in done.stderr
    assert done.stderr.endswith("You lose.\n")
    assert json.loads(done.stdout)["returns"] == [-1, 1]
    assert "left before the end" in rollick.run("play azul greedy --seat 2", input="?\nquit\n").stdout


@pytest.mark.parametrize("game", ["connect-four", "azul env.players=3"])
def test_a_run_resumes_exactly_with_its_ratings_and_every_tool_takes_it(rollick, game):
    rollick.run(f"train alphazero {game} {SMALL} --steps 3072 --out whole --threads 1")
    rollick.run(f"train alphazero {game} {SMALL} --steps 1024 --out parts --threads 3")
    rollick.run("resume parts --steps 3072")
    assert rollick.outcome("whole") == rollick.outcome("parts")
    assert {"rating/elo", "rating/score_vs_greedy", "rating/score_vs_older"} <= set(rollick.metrics("whole")[-1])
    search = json.loads((rollick.folder / "whole/profile.json").read_text())["search"]
    assert 0 < search["evaluations"] + search["cache_hits"] <= search["simulations"] + 3072 <= 5 * 3072
    assert search["games_per_second"] > 0 < search["batch_fill"] <= 1

    name = game.split()[0]
    result = rollick.json(f"match {name} whole parts/best.safetensors --games 6 --simulations 5")
    assert result["wins"] + result["draws"] + result["losses"] == 6
    best = rollick.json(f"analyze {name} whole {positions(rollick, 'start')}")["positions"][0]["best"]
    assert best in rollick.json(f"moves {game} --positions positions")["positions"][0]["moves"]
    assert "Player 2 plays" in rollick.run(f"play {name} whole --seed 0", input=best).stdout
    assert rollick.json("eval whole --episodes 7")["episodes"] == 7
    assert "other moves" in rollick.refuses("match tic-tac-toe whole random")


def test_a_stored_run_goes_on(rollick, repository):
    subprocess.run(["cp", "-r", repository / "tests/fixtures/alphazero-run-v1", rollick.folder / "run"], check=True)
    assert rollick.json("match tic-tac-toe run random --simulations 0 --games 400")["score"] > 0.8
    before = rollick.metrics("run")[-1]
    rollick.run(f"resume run --steps {before['step'] + 1}")
    assert rollick.metrics("run")[-1]["train/policy_loss"] == pytest.approx(before["train/policy_loss"], rel=0.2)
