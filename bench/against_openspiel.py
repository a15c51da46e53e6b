"""A trained player against OpenSpiel's own MCTS bot, in C++, with the same time for each move on one thread."""

import argparse
import statistics
import time

import pyspiel

from rollick.games import Game, Position, match


class TimedBot:
    """With the settings of OpenSpiel's MCTS example: one random game from each leaf, c = 2, and the solver on."""

    def __init__(self, name: str, seconds: float) -> None:
        self.bot = pyspiel.MCTSBot(
            pyspiel.load_game(name),
            pyspiel.RandomRolloutEvaluator(1, 0),
            uct_c=2,
            max_simulations=10**9,
            max_memory_mb=4000,
            solve=True,
            seed=0,
            verbose=False,
            max_wall_clock_time=seconds,
        )
        self.times: list[float] = []

    def __call__(self, position: Position) -> int:
        began = time.perf_counter()
        move: int = self.bot.step(position.state)
        self.times.append(time.perf_counter() - began)
        return move


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="OpenSpiel's name for it")
    parser.add_argument("run")
    parser.add_argument("--seconds", type=float, default=0.02)
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    bot = TimedBot(arguments.game, arguments.seconds)
    start = time.perf_counter()
    result = match(
        Game(f"openspiel:{arguments.game}"),
        f"{arguments.run}:seconds={arguments.seconds}",
        bot,
        games=arguments.games,
        threads=1,
    )
    low, high = result.score_interval
    print(
        f"{arguments.game}: {result.score:.1%} ({low:.1%} to {high:.1%}); "
        f"the bot took {statistics.mean(bot.times):.4f} s a move, "
        f"and {sum(bot.times) / (time.perf_counter() - start):.0%} of the time"
    )
