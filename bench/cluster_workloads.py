"""MPI: two ranks beside one, and a prediction for more from what they measured."""

import json
import math
import shutil
import tempfile
from pathlib import Path

from rollick_program import program
from tables import median, median_and_range, ratio, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

CONFIGS = Path(__file__).parents[1] / "configs/bench"
# Each workload's words, and what a rank has of the options that count all ranks together.
SHARES: dict[str, tuple[list[object], dict[str, int]]] = {
    "ppo-wide": (
        ["ppo", "cartpole", "--config", CONFIGS / "ppo-wide.toml"],
        {"ppo.envs": 64, "ppo.minibatch": 2048, "run.steps": 1_048_576},
    ),
    "AlphaZero, Connect Four": (
        ["alphazero", "connect-four", "eval.episodes=0"],
        {"alphazero.games": 128, "alphazero.minibatch": 512, "run.steps": 24_576},
    ),
}
# Assumed: the seconds that a message takes, and bytes a second.
NETWORKS = {"InfiniBand": (2e-6, 10e9), "10 Gb Ethernet": (30e-6, 1e9)}


def on_ranks(name: str, ranks: int) -> Contender:
    def run(seed: int) -> Figures:
        if shutil.which("mpirun") is None or not Path(program()).with_name("librollick_mpi.so").exists():
            raise NotRunError("the mpi module is not built")
        words, shares = SHARES[name]
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "run"
            launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "core", "-n", ranks]
            sizes = [f"{option}={share * ranks}" for option, share in shares.items()]
            command = [program(), "train", *words, *sizes]
            result = run_pinned([*launcher, *command, "--seed", seed, "--out", out, "--json"], 2)
            each = json.loads((out / "profile.json").read_text()).get("ranks", {}).get("each")
        figures = {"rate": result["steps_per_second"], "seconds": result["seconds"]}
        if each:
            figures["waiting"] = sum(rank["communication_seconds"] for rank in each) / ranks / result["seconds"]
            figures |= {
                f"{kind} {key}": each[0][kind][key] for kind in ("sums", "gathers") for key in ("calls", "bytes")
            }
        return figures

    return run


def efficiency(two: Trials, ranks: int, latency: float, bandwidth: float) -> float:
    """docs/clusters.md explains the model."""
    waiting = two.median("waiting") * two.median("seconds")
    compute = two.median("seconds") - waiting
    rounds = math.ceil(math.log2(ranks))
    sums = two.median("sums calls") * 2 * rounds * latency + 2 * two.median("sums bytes") * (1 - 1 / ranks) / bandwidth
    gathers = two.median("gathers calls") * 2 * rounds * latency + two.median("gathers bytes") * (ranks - 1) / bandwidth
    return compute / (compute + waiting * math.sqrt(math.pi * 2 * math.log(ranks)) + sums + gathers)


def ranks(repeats: int) -> str:
    """One thread a rank, each on a core of its own and with the workload's whole size, over shared memory. Both
    workloads learn, and so send gradients. The last table is no measurement, but a prediction by the
    [cost model](clusters.md#what-more-ranks-would-give)."""
    measured, predicted = [], {}
    for name in SHARES:
        rows = alternate({"1 rank": on_ranks(name, 1), "2 ranks": on_ranks(name, 2)}, repeats)
        columns = {
            "Steps/s": median_and_range("rate", ",.0f"),
            "Speed": ratio("rate", rows["1 rank"]),
            "Communication and waiting": median("waiting", ".1%"),
            "Sums": median("sums calls", ",.0f"),
            "Their bytes": median("sums bytes", ",.0f"),
        }
        measured.append(table(name, rows, columns))
        for network, costs in NETWORKS.items() if rows["2 ranks"].runs else ():
            predicted[f"{name}, {network}"] = Trials(
                [{str(n): efficiency(rows["2 ranks"], n, *costs) for n in (8, 32, 256)}]
            )
    counts = {f"{n} ranks": median(str(n), ".0%") for n in (8, 32, 256)}
    return "\n\n".join([*measured, table("Predicted efficiency", predicted, counts)])
