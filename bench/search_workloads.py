"""The sections of the report about tree search."""

import os
import tempfile

from python_workloads import script
from rollick_program import bench, program
from search_peers import POSITIONS, ROLLOUTS
from tables import median, median_and_range, ratio, table
from trials import Figures, alternate, run_pinned


def self_play_table(name: str, repeats: int) -> str:
    contenders = {"1": bench(name), "2": bench(name, threads=2), "1, in int8": bench(name, "search.precision=int8")}
    if released := os.environ.get("ROLLICK_RELEASED"):
        contenders["1, the release"] = bench(name, executable=released)
    rows = alternate(contenders, repeats)
    columns = {
        "Simulations/s": median_and_range("rate", ",.0f"),
        "Speed": ratio("rate", rows["1"]),
        "Bare network (rows/s a thread)": median("network", ",.0f"),
        "Share of that (%)": median("share-of-network", ".0f"),
        "Outside it (µs a simulation)": median("outside-network", ".2f"),
    }
    return table("Threads", rows, columns)


def search_azul(repeats: int) -> str:
    """Two-player self-play, 20 simulations a move, with no cache; a 128-128 trunk and a 128-wide layer in each head.
    The bare network runs at the same batch, 64. Outside it are the tree, Azul's rules and the replay."""
    return self_play_table("search-azul", repeats)


def rollouts(seed: int) -> Figures:
    with tempfile.NamedTemporaryFile("w") as file:
        print("\n".join(moves or "start" for moves in POSITIONS), file=file, flush=True)
        command = [program(), "analyze", "connect-four", f"mcts:{ROLLOUTS}", "--positions", file.name, "--seed", seed]
        found = run_pinned([*command, "--json"])
    return {"rate": found["simulations"] / found["seconds"]}


def search_connect_four(repeats: int) -> str:
    """One core. With rollouts: UCT with a solver, 20,000 simulations from each of 8 openings. With a network: Gumbel
    search, 256 games, 32 simulations a move, the layers of `search-azul`, no cache; JAX's compilation is not timed.
    Each library plays its own Connect Four, and a rollout is mostly the game, so that row compares the games as much as
    the searches."""
    pairs = {
        "Random rollouts": {"OpenSpiel, C++": script("search_peers.py", "openspiel"), "rollick": rollouts},
        "A network": {"mctx with Pgx": script("search_peers.py", "mctx"), "rollick": bench("search-connect-four")},
    }
    tables = []
    for heading, contenders in pairs.items():
        rows = alternate(contenders, repeats)
        columns = {"Simulations/s": median_and_range("rate", ",.0f"), "Speed": ratio("rate", next(iter(rows.values())))}
        tables.append(table(heading, rows, columns))
    return "\n\n".join(tables)


def muzero_narde(repeats: int) -> str:
    """Self-play with the preset's networks and search, from new weights. The bare networks run at the same batch, 64,
    in the same mix of roots and leaves."""
    return self_play_table("muzero-narde", repeats)


def narde_steps(repeats: int) -> str:
    """Random play in 64 games on one thread, with the dice and a mask of 145 floats for every step."""
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "With the observation too": median_and_range("with-observations", ",.0f"),
    }
    return table("Game", alternate({"narde": bench("narde-steps")}, repeats), columns)
