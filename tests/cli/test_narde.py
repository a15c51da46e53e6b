import os
import random
from pathlib import Path

import numpy as np
import pytest

from rollick import InputError, narde
from rollick.games import Game

WORKED = {
    "24x15 | 12x15 | 6-5": ["24x14 13"],
    "24x15 | 12x14 9 | 6-6": ["24x13 18x2"],
    "24x15 | 12x14 9 | 3-3": ["24x13 21 15", "24x13 18x2"],
    "24x15 | 12x14 9 | 5-5": ["24x14 14"],
    "24x14 1 | 13 12x14 | 6-5": ["24x13 18 1"],
    "24x14 20 | 17 14 13 12x12 | 6-1": ["24x13 19 18"],
    "11 5x3 4x3 3x3 2x3 1x2 | 12x15 | 5-5": ["11 5x3 4x3 3x3 2x3 1x2"],
    "11 5x3 4x3 3x3 2x3 1x2 | 23 12x14 | 5-5": ["6 4x3 3x3 2x3 1x2", "5 4x3 3x3 2x3 1x3"],
    "24x10 11 4 3 2 1 | 12x15 | 6-6": ["24x9 18 11 4 3 2 1"],
    "15x3 14 13 12 11 1x8 | 9x3 8x3 7x3 6x3 5x3 | 5-5": ["14 13 12 11 10x3 1x8"],
    "5 2 | 15x15 | 6-1": ["2", "1"],
    "6x2 3 | 15x14 2 | 4-4": ["6x2 3"],
}


def found_for(rollick, *lines):
    (rollick.folder / "positions").write_text("\n".join(lines))
    return rollick.json("moves narde --positions positions")["positions"]


def test_worked_positions(rollick):
    found = found_for(rollick, *WORKED)
    assert [sorted(each["ends"]) for each in found] == [sorted(ends) for ends in WORKED.values()]
    assert [found[i]["moves"] for i in (4, 6, 10)] == [["24/18"], ["pass"], ["2/1", "5/4", "5/off6"]]


@pytest.mark.parametrize("table", ["sample", "whole"])
def test_every_turn_in_the_table(rollick, repository, table):
    if table == "whole" and "ROLLICK_DATA" not in os.environ:
        pytest.skip("ROLLICK_DATA is not set")
    sample = repository / "tests/fixtures/narde-turns.tsv"
    path = sample if table == "sample" else Path(os.environ["ROLLICK_DATA"], "narde/turns.tsv")
    expected = [sorted(line.split("\t")[1].split("; ")) for line in path.read_text().splitlines()]
    assert len(expected) >= 300
    assert [sorted(each["ends"]) for each in rollick.json("moves narde --positions", path)["positions"]] == expected


def test_positions_are_read_as_people_write_them(rollick):
    found = found_for(rollick, "20 24X14|12x14  13|2 - 4", "24x14\t20 |\t13 12x14\t|\t4-2\tnote", "3 | - | 1-1")
    assert found[0]["ends"] == found[1]["ends"] == ["24x13 20 18", "24x13 22 16", "24x14 14"]
    assert found[2]["moves"] == found[2]["ends"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("24x15 | 12x15", "expected mover | opponent | roll"),
        ("24x15 12x15 6-5", "expected mover | opponent | roll"),
        ("24x15 1 | 12x15 | 6-5", "more than 15"),
        ("25 | 12x15 | 6-5", "from 1 to 24"),
        ("24x0 | 12x15 | 6-5", "'24x0'"),
        ("24x15 | 24x15 | 6-5", "both sides are on point 24"),
        ("24x15 | | 6-5", "the opponent has no points"),
        ("24x15 | 12x15 | 7-1", "two dice"),
        ("- | - | 2-1", "both sides"),
        ("@33", "not an outcome"),
        ("@65 24/18 24/19", "expected one of 18/13"),
    ],
)
def test_a_bad_position_gets_one_line(rollick, line, message):
    (rollick.folder / "positions").write_text(line)
    assert message in rollick.refuses("moves narde --positions positions")


def test_greedy_is_no_straw_man(rollick):
    assert rollick.json("match narde greedy random --games 1000")["score"] > 0.97
    assert rollick.json("match narde greedy mcts:50 --games 30")["score"] > 0.7


def test_ppo_learns_it(rollick):
    rollick.run("train ppo narde --steps 1M run.schedule_steps=1M eval.episodes=0 --out run")
    assert rollick.json("match narde run random --games 400")["score"] > 0.7


def test_the_batched_operations_follow_whole_games():
    game, chance = Game("narde"), random.Random(0)
    rows, masks = [], []
    for _ in range(30):
        board = np.zeros(24, int)
        board[23], board[11] = 15, -15
        while board.min() < 0 < board.max():
            dice = [chance.randint(1, 6), chance.randint(1, 6)]
            sides = [" ".join(f"{i + 1}x{n}" for i, n in enumerate(sign * board) if n > 0) for sign in (1, -1)]
            text = f"{sides[0]} | {sides[1]} | {dice[0]}-{dice[1]}"
            position, played, from_head = game.position(text), 0, 0
            while position.player == 0:
                rows.append((board.copy(), dice, played, from_head))
                masks.append(np.isin(np.arange(narde.ACTIONS), position.legal_moves()))
                position = position.play(move := chance.choice(position.legal_moves()), seed=0)
                die, point = move // 24 + 1, move % 24
                if die <= 6:
                    board[point] -= 1
                    board[point - die] += point >= die
                    dice, played, from_head = [die, sum(dice) - die], played + 1, from_head + (point == 23)
            board = narde.rotate(board)
    boards, dice, played, from_head = (np.array(column) for column in zip(*rows, strict=True))
    assert np.array_equal(narde.valid_actions(boards, dice, played=played, from_head=from_head), masks)
    assert np.array_equal(narde.rotate(boards[::2].reshape(1, -1, 24))[0], -np.roll(boards[::2], 12, axis=1))
    assert not narde.illegal_blocks(boards).any()


def test_a_block_follows_the_opponents_route():
    boards = np.zeros((2, 24), np.int8)
    boards[0, [2, 1, 0, 23, 22, 21]] = boards[1, 9:15] = 1
    boards[:, 7] = -15
    assert narde.illegal_blocks(boards).tolist() == [True, False]
    assert narde.valid_actions(boards[:0], [6, 5]).shape == (0, narde.ACTIONS)


@pytest.mark.parametrize(
    ("boards", "dice", "message"),
    [
        (np.zeros(23, int), [1, 2], "shape"),
        (np.zeros(24), [1, 2], "whole numbers"),
        ([[0] * 24, [0]], [1, 2], "one length"),
        (np.full(24, 256), [1, 2], "beyond 15"),
        ([[0] * 24, [1] * 24], [1, 2], "board 1 has more than 15"),
        (np.zeros(24, int), [0, 2], "dice 0-2"),
        (np.zeros((2, 24), int), [[1, 2]] * 3, "must fit"),
    ],
)
def test_bad_arrays_are_refused(boards, dice, message):
    with pytest.raises(InputError, match=message):
        narde.valid_actions(boards, dice)
