"""Proof search, mining and ranking on public graphs, which are read from $ROLLICK_DATA/graphs."""

import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from rollick_program import bench, program
from tables import median, median_and_range, table
from trials import Contender, Figures, Trials, alternate

NO_DATA = "Not run: ROLLICK_DATA is not set."


def proof_steps(repeats: int) -> str:
    """64 envs on one thread: WN18RR's rules and training queries, half of them corrupted, and a random policy. A step
    includes every successor's tokens."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    contenders = {"rollick": bench("proof-steps")}
    if released := os.environ.get("ROLLICK_RELEASED"):
        contenders["The release"] = bench("proof-steps", executable=released)
    columns = {"Steps/s": median_and_range("rate", ",.0f"), "Actions in a state": median("actions", ".1f")}
    return table("Program", alternate(contenders, repeats), columns)


def measured(*words: object) -> tuple[Figures, str]:
    """A whole command's time and peak memory, and what it prints."""
    start = time.perf_counter()
    with subprocess.Popen([program(), *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"rollick {words[0]} failed")
    return {"time": time.perf_counter() - start, "memory": usage.ru_maxrss / 1000}, printed


def whole_command(*words: object) -> Contender:
    return lambda _seed: measured(*words)[0]


def public_graph(name: str, scratch: Path) -> Path:
    folder = Path(os.environ["ROLLICK_DATA"]) / "graphs" / name
    if folder.exists():
        return folder
    shutil.unpack_archive(folder.with_name(f"{name}.tar.gz"), scratch / name)
    return next((scratch / name).rglob("train.txt")).parent


def calibration_error(graph: Path, run: Path) -> float:
    """Of the three best answers to 1,000 test queries: the mean gap between probability and truth, over ten bins.
    Answers that make a valid fact are left out, as they are when a rank is filtered."""

    def facts_in(name: str) -> list[tuple[str, ...]]:
        lines = (graph / name).read_text().splitlines()
        return [tuple(line.split("\t")) for line in lines]

    test, valid = facts_in("test.txt"), set(facts_in("valid.txt"))
    asked = random.Random(0).sample(test, 500)
    queries = run / "queries.txt"
    queries.write_text("".join(f"{head}\t{link}\t?\n?\t{link}\t{tail}\n" for head, link, tail in asked))
    results = json.loads(measured("prove", graph, "--policy", run, "--queries", queries, "--top", 3, "--json")[1])
    gaps, count, truths = [0.0] * 10, 0, set(test)
    for answer in (answer for result in results["queries"] for answer in result["answers"]):
        fact = tuple(answer["proof"][part] for part in ("head", "relation", "tail"))
        if answer["height"] > 0 and fact not in valid:
            gaps[min(int(10 * answer["probability"]), 9)] += answer["probability"] - (fact in truths)
            count += 1
    return sum(map(abs, gaps)) / count


def ranked(graph: Path, method: str, out: Path) -> Contender:
    def run(seed: int) -> Figures:
        if method == "mined rules":
            learning = measured("mine", graph, "--seconds", 110, "--out", out)[0]
        else:
            learning = measured("train", "ranker", "proof", f"env.graph={graph}", "--seed", seed, "--out", out)[0]
        ranking, printed = measured("rank", graph, "--rules" if method == "mined rules" else "--policy", out, "--json")
        scores = {name: json.loads(printed)[name] for name in ("mrr", "hits_at_1", "hits_at_10")}
        return scores | ranking | {"learning": learning["time"]}

    return run


def graph_ranking(_repeats: int) -> str:
    """Test facts, filtered, among all entities, with ties at their mean rank; one run on all cores. Rules are from
    `mine --seconds 110`, and the ranker has its defaults. Times are of whole commands."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    with tempfile.TemporaryDirectory() as folder:
        graphs = {name: public_graph(name, Path(folder)) for name in ("wn18rr", "fb15k-237", "umls")}
        contenders = {
            f"{name.upper()}, {method}": ranked(graph, method, Path(folder, f"{name} {method}"))
            for name, graph in graphs.items()
            for method in ("mined rules", "ranker")
        }
        rows = alternate(contenders, 1)
    columns = {
        "Learning (s)": median("learning", ".0f"),
        "MRR": median("mrr", ".3f"),
        "Hits@1": median("hits_at_1", ".3f"),
        "Hits@10": median("hits_at_10", ".3f"),
        "Ranking (s)": median("time", ".1f"),
        "Its memory (MB)": median("memory", ",.0f"),
    }
    return table("Graph", rows, columns)


def copy_ten_times(graph: Path, to: Path) -> None:
    """Each copy has entities of its own."""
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
        shutil.copyfile(graph / "rules.txt", Path(larger, "rules.txt"))
        commands = {
            "Load and index WN18RR": whole_command("prove", graph, query, "--height", "0"),
            "Ten times its facts": whole_command("prove", larger, query, "--height", "0"),
            "Load it, and search its test set to height 3": whole_command(
                "prove", graph, "--queries", graph / "test.txt"
            ),
        }
        columns = {"Time (s)": median_and_range("time", ".3f"), "Peak resident memory (MB)": median("memory", ".0f")}
        return table("Work", alternate(commands, repeats), columns)


def graph_calibration(_repeats: int) -> str:
    """The mean gap between a ranker's probability and the truth, for its three best answers to 1,000 test queries,
    after up to 20 s of training."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    errors: Figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, length in (("wn18rr", "--seconds 20"), ("fb15k-237", "--seconds 20"), ("umls", "--steps 30k")):
            graph, out = public_graph(name, Path(folder)), Path(folder, f"{name} run")
            measured("train", "ranker", "proof", f"env.graph={graph}", *length.split(), "--out", out)
            errors[name.upper()] = calibration_error(graph, out)
    return table("Graph", {"Calibration error": Trials([errors])}, {name: median(name, ".3f") for name in errors})


def graph_scaling(_repeats: int) -> str:
    """FB15k-237, and ten copies of it that share their relations; one run on all cores. Both rank the original's test
    facts. The ranker trains for 20,000 queries."""
    if "ROLLICK_DATA" not in os.environ:
        return NO_DATA
    with tempfile.TemporaryDirectory() as folder:
        graph, larger = public_graph("fb15k-237", Path(folder)), Path(folder, "larger")
        larger.mkdir()
        copy_ten_times(graph, larger)
        shutil.copyfile(graph / "test.txt", larger / "test.txt")

        def at_both_sizes(*words: str) -> Contender:
            def run(_seed: int) -> Figures:
                small, large = (
                    measured(*(word.format(graph=each, out=f"{folder}/{size}") for word in words))[0]
                    for size, each in enumerate((graph, larger))
                )
                return small | {f"{name} ratio": large[name] / small[name] for name in small}

            return run

        commands = {
            "`mine`": at_both_sizes("mine", "{graph}", "--out", "{out}.rules"),
            "`rank --rules`": at_both_sizes("rank", "{graph}", "--rules", "{out}.rules"),
            "`train ranker`": at_both_sizes(
                "train", "ranker", "proof", "env.graph={graph}", "--steps", "20k", "--out", "{out}.run"
            ),
            "`rank --policy`": at_both_sizes("rank", "{graph}", "--policy", "{out}.run"),
        }
        rows = alternate(commands, 1)
    columns = {
        "Time (s)": median("time", ".1f"),
        "At ten times the facts": lambda trials: f"{trials.median('time ratio'):.1f}x",
        "Memory (MB)": median("memory", ",.0f"),
        "Memory at ten times": lambda trials: f"{trials.median('memory ratio'):.1f}x",
    }
    return table("Command", rows, columns)
