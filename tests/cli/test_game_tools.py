"""Records, tournaments, players' own options, play in the terminal, and engines."""

import itertools
import json
import math
import os
import shlex
import sys
import tomllib

import psutil
import pytest

SMALL = (
    "alphazero.games=16 alphazero.horizon=32 search.simulations=4 network.hidden=[16] network.residual_blocks=0 "
    "eval.episodes=6 eval.simulations=2"
)


def write(rollick, name, text):
    (rollick.folder / name).write_text(text)
    return name


def games_in(rollick, name):
    """Each game's tags and moves."""
    blocks = [block.splitlines() for block in (rollick.folder / name).read_text().strip().split("\n\n")]
    return [(dict(line[2:].split(": ", 1) for line in block[:-1]), block[-1]) for block in blocks]


@pytest.mark.parametrize("game", ["connect-four", "narde", "azul env.players=3"])
def test_a_record_replays_to_the_results_that_the_match_reports(rollick, game):
    name, *options = game.split()
    result = rollick.json(f"match {name} greedy mcts:3 --games 12 --record r.txt", *options)
    games = games_in(rollick, "r.txt")
    seats = len(result["by_seat"])
    own = [float(tags["returns"].split()[i % seats]) for i, (tags, _) in enumerate(games)]
    assert [tags[f"player {i % seats + 1}"] for i, (tags, _) in enumerate(games)] == ["greedy"] * 12
    assert result["mean_returns"] == pytest.approx([sum(own) / 12, -sum(own) / 12 / (seats - 1)], abs=1e-5)
    assert [seat["mean_return"] * seat["games"] for seat in result["by_seat"]] == pytest.approx(
        [sum(own[i::seats]) for i in range(seats)], abs=1e-5
    )
    assert sum(seat["wins"] for seat in result["by_seat"]) == result["wins"]
    # Another seed would show any chance that the record left open.
    assert [each["moves"] for each in rollick.json(f"moves {game} --positions r.txt --seed 9")["positions"]] == [
        []
    ] * 12
    write(rollick, "bare.txt", games[0][1])
    (replayed,) = rollick.json(f"analyze {name} mcts:2 --record bare.txt", *options)["games"]
    assert replayed["returns"] == pytest.approx([float(word) for word in games[0][0]["returns"].split()], abs=1e-5)


def test_analyze_marks_the_move_that_threw_the_game(rollick):
    # After a corner, only the centre draws. X then plays perfectly.
    (rollick.folder / "r.txt").write_bytes(b"\xef\xbb\xbf# game: the final\r\n1, 2, 5, 9, 4, 6, 7\r\n")
    (game,) = rollick.json("analyze tic-tac-toe mcts:200000 --record r.txt")["games"]
    assert [each["mistake"] for each in game["moves"]] == [False, True] + [False] * 5
    assert (game["moves"][1]["best"], game["moves"][1]["value"]) == ("5", -1)
    assert game["moves"][1]["loss"] == pytest.approx(1, abs=0.05)
    assert rollick.run("analyze tic-tac-toe mcts:200000 --record r.txt").stdout.count("<- mistake") == 1


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("tic-tac-toe mcts:9", "1 2\n1 1", "r.txt:2: move 2: '1' is not a legal move"),
        ("tic-tac-toe mcts:9", "# game: connect-four\n1", "a game of 'connect-four'"),
        ("tic-tac-toe mcts:9", "# returns: -1 1\n14253", "end with the returns 1 -1"),
        ("tic-tac-toe mcts:9", "# returns: 1\n1", "each of the 2 players"),
        ("tic-tac-toe mcts:9", "# nothing", "holds no game"),
        ("narde mcts:9", "24/18", "chance is to move"),
        ("tic-tac-toe greedy", "1", "a player that searches"),
        ("tic-tac-toe mcts:9,rules=puct", "1", "did you mean 'search.rule'"),
        ("tic-tac-toe mcts:9 --positions r.txt", "1", "either"),
    ],
)
def test_a_bad_record_or_player_gets_one_line(rollick, arguments, text, message):
    assert message in rollick.refuses(f"analyze {arguments} --record {write(rollick, 'r.txt', text)}")


def test_a_record_replaces_no_other_kind_of_file(rollick):
    assert "not a record" in rollick.refuses(f"match azul random random --record {write(rollick, 'notes', 'mine')}")
    assert (rollick.folder / "notes").read_text() == "mine"


def test_training_starts_from_a_file_of_games(rollick):
    rollick.run("match tic-tac-toe mcts:300 mcts:300 --games 3000 --opening 2 --record r.txt")
    scores = []
    for name, more in (("cold", ""), ("warm", "--data r.txt")):
        rollick.run(f"train alphazero tic-tac-toe alphazero.games=2 alphazero.horizon=1 --steps 1 --out {name} {more}")
        scores.append(rollick.json(f"match tic-tac-toe {name}:0 random --games 1000")["score"])
    assert scores[1] > max(0.8, scores[0] + 0.05)
    (rollick.folder / "r.txt").unlink()
    rollick.run("resume warm --steps 4")
    assert "has a result" in rollick.refuses(f"train alphazero tic-tac-toe --data {write(rollick, 'r.txt', '1 2')}")


def test_a_run_keeps_a_thinned_series_that_a_tournament_rates(rollick):
    done = rollick.run(f"train alphazero tic-tac-toe {SMALL} eval.every=512 --steps {512 * 40} --out run")
    assert done.stderr.splitlines()[1].startswith("Elo ")
    assert done.stdout.startswith("Strength: Elo ")
    assert "recent training episodes" not in done.stdout
    series = sorted((rollick.folder / "run/policies").iterdir())
    steps = [int(path.stem[5:]) // 512 for path in series]
    assert (len(steps), steps[0], steps[-1]) == (12, 1, 40)
    assert max(b - a for a, b in itertools.pairwise(steps)) <= 8
    assert series[-1].read_bytes() == (rollick.folder / "run/policy.safetensors").read_bytes()
    samples = sorted((rollick.folder / "run/games").iterdir())
    assert [path.stem for path in samples] == [path.stem for path in series]
    assert len(rollick.json("analyze tic-tac-toe run --record", samples[-1])["games"]) == 4
    ratings = rollick.json("tournament tic-tac-toe run/policies:0 random --games 20")["ratings"]
    assert {each["player"] for each in ratings} == {"random", *(f"run/policies/{path.name}:0" for path in series)}


def test_a_tournament_of_two_agrees_with_their_match_and_more_fall_in_order(rollick):
    lead = rollick.json("match connect-four mcts:30 mcts:10 --games 400")["elo"]
    first, second = rollick.json("tournament connect-four mcts:30 mcts:10 --games 400")["ratings"]
    assert first["elo"] - second["elo"] == pytest.approx(lead, abs=2)
    ratings = rollick.json("tournament connect-four mcts:20 random mcts:400 --games 60")["ratings"]
    assert [each["player"] for each in ratings] == ["mcts:400", "mcts:20", "random"]
    assert all(each["elo_interval"][0] < each["elo"] < each["elo_interval"][1] < math.inf for each in ratings)
    assert rollick.json("tournament azul random env.players=3 greedy --games 12")["ratings"][0]["player"] == "greedy"
    assert "two players" in rollick.refuses("tournament azul random")
    assert "twice" in rollick.refuses("tournament azul random random")


def test_a_policy_keeps_its_search_and_a_player_may_change_it(rollick, repository):
    rollick.run(
        f"train alphazero connect-four {SMALL} --steps 1 --out run search.considered=2 alphazero.playing_search=[]"
    )

    def visits(player, game="connect-four"):
        (found,) = rollick.json(f"analyze {game} {player} --positions {write(rollick, 'p', 'start')}")["positions"]
        return sorted(move["visits"] for move in found["moves"] if move["visits"])

    assert visits("run") == [100, 100]
    assert visits("run:12,considered=3 search.considered=2 --simulations 5") == visits(
        "run search.considered=3 --simulations 12"
    )
    assert len(visits("run:search.rule=puct")) == 7
    old = repository / "tests/fixtures/alphazero-run-v1"
    assert visits(old, "tic-tac-toe") == visits(f"{old}:rule=puct,rescale=false,exploration=1.25", "tic-tac-toe")
    rollick.run(
        f"train alphazero connect-four {SMALL} --steps 1 --out v1 --config {write(rollick, 'c.toml', 'version = 1')}"
    )
    assert "rule=puct" in tomllib.loads((rollick.folder / "v1/config.toml").read_text())["alphazero"]["playing_search"]


@pytest.mark.parametrize("algorithm", ["alphazero", "muzero"])
def test_a_search_in_a_given_time_shares_one_tree_among_threads(rollick, algorithm):
    rollick.run(f"train {algorithm} connect-four --steps 1 eval.episodes=0 --out run")
    for rule in ("puct", "gumbel"):
        found = rollick.json(
            f"analyze connect-four run:3000,rule={rule} --seconds 200 --threads 3 --positions",
            write(rollick, "p", "44"),
        )
        assert found["simulations"] == sum(move["visits"] for move in found["positions"][0]["moves"]) == 3000
    assert 0 < rollick.json("analyze connect-four run --seconds 0.05 --positions p")["simulations"] < 5_000_000


def test_the_variation_is_the_forced_win_and_in_narde_the_whole_turn(rollick):
    (found,) = rollick.json(f"analyze connect-four mcts:20000 --positions {write(rollick, 'p', '4455')}")["positions"]
    assert (len(found["variation"]), found["variation"][0]) == (3, found["best"])
    write(rollick, "p", "4455" + "".join(found["variation"]))
    assert rollick.json("moves connect-four --positions p")["positions"][0]["moves"] == []
    (found,) = rollick.json(f"analyze narde greedy --positions {write(rollick, 'p', '24x14 20 | 13 12x14 | 2-2')}")[
        "positions"
    ]
    assert len(found["variation"]) == 4


def test_play_has_help_hint_undo_and_save(rollick):
    typed = "help\nundo\n1\nundo\n5\nhint\nsave my game\nsave notes\nquit\n"
    write(rollick, "notes", "mine")
    done = rollick.run("play tic-tac-toe mcts:5000 --seed 1 --json", input=typed)
    for expected in ("save FILE", "no move to take back", "Best line: ", "notes exists already"):
        assert expected in done.stderr
    moves = json.loads(done.stdout)["moves"]
    assert (moves[0], len(moves)) == ("5", 2)
    assert games_in(rollick, "my game") == [
        ({"game": "tic-tac-toe", "player 1": "you", "player 2": "mcts:5000"}, " ".join(moves))
    ]
    assert (
        json.loads(rollick.run("play tic-tac-toe random --json --open", "my game", input="").stdout)["moves"] == moves
    )


def test_play_takes_a_whole_narde_turn_and_undo_keeps_the_dice(rollick):
    def play(start, typed):
        done = rollick.run(f"play narde greedy --seed 3 --json --open {write(rollick, 'r.txt', start)}", input=typed)
        return json.loads(done.stdout)["moves"], done.stderr

    start = "@21 24/22 22/21 @21 24/22 22/21 @65"
    moves, _ = play(start, "24/18, 18/13\n")
    assert moves[4:6] == ["24/18", "18/13"]
    for typed in ("24/13\n", "24/18/13\n", "24/18\n18/13\n", "24/13\nundo\n24/13\n"):
        assert play(start, typed)[0] == moves
    moves, text = play(start, "24/18 24/19\n24/13 13/8\n")
    assert len(moves) == 4
    assert "'24/19' is not a legal move" in text
    assert "after the end of your turn" in text
    assert "You must play 24/18 18/13" in play("@65", "")[1]


def test_engine_answers_as_gtp_does(rollick):
    talk = [
        ("1 protocol_version", "=1 2"),
        ("known_command genmove # a comment", "= true"),
        ("play b 1", "= "),
        ("play b 2", "? illegal move: player 2 is to move"),
        ("play WHITE 1", "? illegal move"),
        ("play 2 4", "= "),
        ("play b 2", "= "),
        ("7 genmove w", "=7 3"),
        ("undo", "= "),
        ("play w 5", "= "),
        ("genmove black", "= 3"),
        ("final_score", "= 1 -1"),
        ("genmove w", "? the game is over"),
        ("8 dance", "?8 unknown command"),
        ("quit", "= "),
    ]
    done = rollick.run("engine tic-tac-toe greedy", input="".join(f"{line}\r\n\n" for line, _ in talk) + "name\n")
    assert done.stdout == "".join(f"{answer}\n\n" for _, answer in talk)


@pytest.mark.parametrize("game", ["connect-four", "narde", "azul"])
def test_an_engine_follows_the_game_through_chance(rollick, game):
    engine = f"engine:{shlex.quote(os.environ['ROLLICK_PROGRAM'])} engine {game} greedy"
    result = rollick.json(f"match {game}", engine, "random", "--games", "100")
    # Each thread's engine breaks its own ties, so the score varies a little from run to run.
    assert (result["forfeits"], result["score"] > 0.75) == ([], True)


FAULTY = """
import os, subprocess, sys
for line in sys.stdin:
    if line.startswith("genmove"):
        {fault}
    print("=\\n", flush=True)
"""
HANGS = "child = subprocess.Popen(['sleep', '99']); print(child.pid, file=open('pid', 'w'), flush=True); child.wait()"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (HANGS, "did not answer 'genmove b' within 3 s"),
        ("os._exit(3)", "ended without answering 'genmove b'"),
        ("print('= 8\\n', flush=True)", "played the illegal move '8'"),
        ("print('= resign\\n', flush=True)", "resigned"),
        ("print('thinking', flush=True)", "answered 'genmove b' with 'thinking'"),
    ],
)
def test_a_faulty_engine_forfeits_with_a_message(rollick, fault, reason):
    engine = f"engine:{shlex.quote(sys.executable)} '{write(rollick, 'my engine.py', FAULTY.format(fault=fault))}'"
    done = rollick.run(
        "match connect-four random", engine, "engine.timeout=3", "--games", "2", "--json", "--record", "r.txt"
    )
    result = json.loads(done.stdout)
    assert (result["wins"], [each["player"] for each in result["forfeits"]]) == (2, [engine] * 2)
    assert reason in result["forfeits"][1]["reason"]
    assert reason in done.stderr
    assert reason in games_in(rollick, "r.txt")[1][0]["forfeit"]
    if fault == HANGS:
        left = [
            each for each in psutil.process_iter(["status"]) if each.pid == int((rollick.folder / "pid").read_text())
        ]
        assert all(each.info["status"] == psutil.STATUS_ZOMBIE for each in left)


def test_an_engine_that_cannot_start_is_bad_input_and_no_shell_runs(rollick):
    assert "cannot start ./absent" in rollick.refuses("match azul random engine:./absent")
    assert "script" in rollick.refuses("match azul random", "engine:touch $(touch made)")
    assert not (rollick.folder / "made").exists()


@pytest.mark.parametrize("game", ["narde", "azul"])
def test_a_run_with_afterstates_resumes_exactly(rollick, game):
    words = f"train alphazero {game} {SMALL} alphazero.afterstates=true alphazero.sampled_moves=70"
    rollick.run(f"{words} --steps 5120 --out whole --threads 1")
    rollick.run(f"{words} --steps 1024 --out parts --threads 3")
    rollick.run("resume parts --steps 5120")
    assert rollick.metrics("whole")[-1]["train/n_updates"] > 0
    assert rollick.outcome_rows("whole") == rollick.outcome_rows("parts")
    assert rollick.outcome("whole")[1][0] == rollick.outcome("parts")[1][0]


def test_a_record_remembers_the_options_of_its_game(rollick):
    done = rollick.run("match azul env.players=3 random greedy --games 3 --record three.txt")
    assert "random against greedy" in done.stdout
    assert done.stdout.endswith("--record three.txt env.players=3\n")
    assert "played with env.players=3" in rollick.refuses("analyze azul mcts:2 --record three.txt")
    assert "played with env.players=3" in rollick.refuses(f"train alphazero azul {SMALL} --data three.txt")
    rollick.run(f"train alphazero azul {SMALL} env.players=3 --data three.txt --steps 1 --out run")
    assert "trained with other" not in rollick.run("match azul run:0 random --games 3").stderr
