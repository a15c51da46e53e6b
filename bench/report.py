"""Prints the tables of docs/performance.md as Markdown, with progress on standard error. Start it through bench/run."""

import argparse
import inspect
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import rollick_program
from trials import physical_cores
from workloads import WORKLOADS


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


def preamble(repeats: int) -> str:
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
        f"- Peers: {peers}; Python {platform.python_version()}\n"
        f"- Medians over seeds 1 to {repeats}, with the range in brackets; contenders alternate on pinned cores"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measures rollick beside its peers.")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each contender (default: 5)")
    arguments = parser.parse_intermixed_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"expected one of {', '.join(WORKLOADS)}, got {name}")
    if arguments.repeats < 1:
        parser.error(f"--repeats: expected at least 1, got {arguments.repeats}")

    print(preamble(arguments.repeats), flush=True)
    for name in arguments.workloads or WORKLOADS:
        print(name, file=sys.stderr)
        workload = WORKLOADS[name]
        print(f"\n### {name}\n\n{inspect.getdoc(workload)}\n\n{workload(arguments.repeats)}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
