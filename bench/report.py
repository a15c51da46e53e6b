"""Measures workloads and prints their tables, with progress on standard error. Start it through bench/run."""

import argparse
import inspect
import json
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import rollick_program
import tables
from trials import physical_cores
from workloads import WORKLOADS

RESULTS = Path(__file__).with_name("results.json")


def cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", cpuinfo, re.MULTILINE))
    # A virtual machine often hides the product's name but keeps its numbers.
    return (
        "{model name} (family {cpu family}, model {model})".format(**fields) if len(fields) == 3 else platform.machine()
    )


def peer_version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} not installed"


def preamble() -> str:
    peers = ", ".join(
        map(
            peer_version,
            (
                "stable-baselines3",
                "sbx-rl",
                "torch",
                "gymnasium",
                "numpy",
                "rltools",
                "mkl",
                "envpool",
                "open_spiel",
                "mctx",
                "pgx",
                "jax",
                "numba",
                "ale-py",
            ),
        )
    )
    return (
        f"- CPU: {cpu_model()}; cores available: {len(physical_cores())}\n"
        f"- {rollick_program.describe()}\n"
        f"- Peers: {peers}; Python {platform.python_version()}"
    )


def record(name: str, machine: str, text: str) -> None:
    """Replaces one workload's entry in the file of results. Each figure keeps five digits."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    runs = json.loads(json.dumps(tables.RECORDED), parse_float=lambda digits: float(f"{float(digits):.5g}"))
    results[name] = {"machine": machine, "about": inspect.getdoc(WORKLOADS[name]), "tables": text, "runs": runs}
    lines = (f"{json.dumps(key)}: {json.dumps(results[key])}" for key in WORKLOADS if key in results)
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measures rollick beside its peers.")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each contender (default: 5)")
    parser.add_argument("--record", action="store_true", help="keep the figures in bench/results.json")
    arguments = parser.parse_intermixed_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"expected one of {', '.join(WORKLOADS)}, got {name}")
    if arguments.repeats < 1:
        parser.error(f"--repeats: expected at least 1, got {arguments.repeats}")

    machine = preamble()
    print(f"{machine}\n- Medians over seeds 1 to {arguments.repeats}, with the range in brackets", flush=True)
    for name in arguments.workloads or WORKLOADS:
        print(name, file=sys.stderr)
        tables.RECORDED.clear()
        text = WORKLOADS[name](arguments.repeats)
        print(f"\n### {name}\n\n{inspect.getdoc(WORKLOADS[name])}\n\n{text}", flush=True)
        if arguments.record:
            record(name, machine, text)


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
