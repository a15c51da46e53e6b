"""How often a Connect Four player errs, by bitbully's solver. Run it with the peers' Python that bench/run sets up.

An error is a move whose result, as win, draw or loss, is worse than the best on offer. A file has one position on each
line, as the columns played so far; Pascal Pons's test sets will do. `--make` writes other positions of like difficulty,
so that settings can be chosen without looking at those.
"""

import argparse
import functools
import json
import os
import random
import statistics
import subprocess
from pathlib import Path

import bitbully

SOLVER = bitbully.BitBully()
# The moves played, and the moves still to come with best play.
KINDS = {
    "early-medium": (range(4, 15), range(14, 28)),
    "middle-medium": (range(15, 29), range(14, 28)),
    "early-hard": (range(4, 15), range(28, 43)),
}


def board_of(moves: str) -> bitbully.Board:
    return bitbully.Board([int(column) - 1 for column in moves])


@functools.cache
def scores(moves: str) -> dict[int, int]:
    return dict(SOLVER.score_all_moves(board_of(moves)))


def sign(score: int) -> int:
    return (score > 0) - (score < 0)


def positions_in(path: Path) -> list[str]:
    return [line.split()[0] for line in path.read_text().splitlines() if line.strip()]


def error_rate(player: str, path: Path, words: list[str]) -> float:
    command = [
        os.environ.get("ROLLICK_PROGRAM", "rollick"),
        "analyze",
        "connect-four",
        player,
        "--positions",
        str(path),
    ]
    found = json.loads(subprocess.check_output([*command, *words, "--json"]))["positions"]
    return statistics.mean(
        sign(scores(moves)[int(each["best"]) - 1]) < sign(max(scores(moves).values()))
        for moves, each in zip(positions_in(path), found, strict=True)
    )


def random_position(length: int, chance: random.Random) -> str:
    """Random moves, or none if one of them lets the game be won at once."""
    board, moves = bitbully.Board(), ""
    while len(moves) < length:
        safe = [move for move in board.legal_moves() if not board.play_on_copy(move).can_win_next()]
        if not safe:
            return ""
        board.play(move := chance.choice(safe))
        moves += str(move + 1)
    return moves


def make(folder: Path, count: int, avoid: list[Path]) -> None:
    taken = {
        board.uid()
        for path in avoid
        for moves in positions_in(path)
        for board in (board_of(moves), board_of(moves).mirror())
    }
    chance = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, (played, to_come) in KINDS.items():
        found: list[str] = []
        while len(found) < count:
            moves = random_position(chance.choice(played), chance)
            if not moves or board_of(moves).uid() in taken:
                continue
            if 42 - len(moves) - 2 * max(abs(SOLVER.mtdf(board_of(moves))) - 1, 0) in to_come:
                taken.add(board_of(moves).uid())
                found.append(moves)
        (folder / name).write_text("\n".join(found) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--player", action="append", default=[], help="with any search.* options after it, in one argument"
    )
    parser.add_argument("--simulations", default="600")
    parser.add_argument(
        "--make", type=Path, metavar="FOLDER", help="write positions there that are in none of the files"
    )
    arguments = parser.parse_args()
    if arguments.make:
        make(arguments.make, 1000, arguments.files)
    for player, *options in map(str.split, arguments.player):
        rates = [
            error_rate(player, path, [*options, "--simulations", arguments.simulations]) for path in arguments.files
        ]
        print(
            player,
            *options,
            *(f"{path.name} {rate:.1%}," for path, rate in zip(arguments.files, rates, strict=True)),
            end=" ",
        )
        print(f"mean {statistics.mean(rates):.2%}", flush=True)
