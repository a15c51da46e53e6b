"""Proof search on WN18RR, which is read from $ROLLICK_DATA/graphs."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from rollick_program import bench, program
from tables import median, median_and_range, table
from trials import Contender, Figures, alternate

NO_DATA = "Not run: ROLLICK_DATA is not set."


def proof_steps(repeats: int) -> str:
    """64 envs on one thread: WN18RR's rules and training queries, half of them corrupted, and a random policy. A step
    includes every successor's tokens."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    columns = {"Steps/s": median_and_range("rate", ",.0f"), "Actions in a state": median("actions", ".1f")}
    return table("Env", alternate({"proof": bench("proof-steps")}, repeats), columns)


def whole_command(*words: str | Path) -> Contender:
    def run(_seed: int) -> Figures:
        start = time.perf_counter()
        process = subprocess.Popen([program(), *words], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise RuntimeError(f"rollick {words[0]} failed")
        return {"time": time.perf_counter() - start, "memory": usage.ru_maxrss / 1000}

    return run


def copy_ten_times(graph: Path, to: Path) -> None:
    """Each copy has entities of its own."""
    (to / "rules.txt").write_text((graph / "rules.txt").read_text())
    for name in ("train.txt", "valid.txt", "test.txt"):
        triples = [line.split("\t") for line in (graph / name).read_text().splitlines()]
        with (to / name).open("w") as file:
            for copy in ("", *"123456789"):
                file.writelines(f"{copy}{head}\t{relation}\t{copy}{tail}\n" for head, relation, tail in triples)


def proof_search(repeats: int) -> str:
    """`rollick prove` as a whole command, on one thread. Loading is timed with one query at height 0. The memory
    never reads below that of the Python program that starts it, so the small figures are upper bounds."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    graph = Path(os.environ["ROLLICK_DATA"]) / "graphs/wn18rr"
    query = (graph / "test.txt").read_text().partition("\n")[0]
    with tempfile.TemporaryDirectory() as larger:
        copy_ten_times(graph, Path(larger))
        commands = {
            "Load and index WN18RR": whole_command("prove", graph, query, "--height", "0"),
            "Ten times its facts": whole_command("prove", larger, query, "--height", "0"),
            "Load it, and search its test set to height 3": whole_command(
                "prove", graph, "--queries", graph / "test.txt"
            ),
        }
        columns = {"Time (s)": median_and_range("time", ".3f"), "Peak resident memory (MB)": median("memory", ".0f")}
        return table("Work", alternate(commands, repeats), columns)
