"""Checks every kernel and backend of a device against the CPU, trains on it, and times it beside PyTorch and JAX."""

import argparse
import json
import sys
import tempfile
import traceback
from importlib.util import find_spec
from pathlib import Path

from gpu_binaries import build, build_as_tested, pack
from gpu_parts import PARTS, Check, Row


def markdown(rows: list[Row]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return "n/a" if value is None else str(value)

    names = list({name: None for row in rows for name in row})
    lines = [[name[0].upper() + name[1:] for name in names], *([cell(row.get(name)) for name in names] for row in rows)]
    heading, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([heading, "|---|" + "---:|" * (len(names) - 1), *body])


def run_parts(check: Check, names: list[str], json_file: Path | None) -> None:
    """Standard output gets only the tables. Each row goes to standard error and to the file as soon as it is known."""
    report: dict[str, list[Row]] = {name: [] for name in names}
    for name, rows in report.items():
        try:
            for row in PARTS[name](check):
                rows.append(row)
                print(f"{name}: {json.dumps(row)}", file=sys.stderr, flush=True)
                if json_file:
                    json_file.write_text(json.dumps(report), encoding="utf-8")
        except Exception:  # Time on a GPU is short, so the other parts still run.
            check.fail(f"{name}: {traceback.format_exc()}")
        if rows:
            print(f"### {name}\n\n{PARTS[name].__doc__}.\n\n{markdown(rows)}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument(
        "--device", default="cuda", choices=["cuda", "mps", "torch-cpu"], help="CUDA_VISIBLE_DEVICES picks a GPU"
    )
    parser.add_argument("--build", type=Path, metavar="FOLDER", help="binaries that are built or packed already")
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="only gather the binaries, for another machine")
    parser.add_argument("--torch", type=Path, metavar="FOLDER", help="the torch package (default: this Python's)")
    parser.add_argument("--quick", action="store_true", help="only see that each part runs")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if arguments.pack:
        pack(arguments.build or build_as_tested(), arguments.pack)
        return 0
    found = find_spec("torch")
    torch = arguments.torch or (found and found.origin and Path(found.origin).parent)
    if not torch:
        parser.error(f"{sys.executable} has no torch")
    with tempfile.TemporaryDirectory() as scratch:
        check = Check((arguments.build or build()).resolve(), torch, arguments.device, arguments.quick, Path(scratch))
        if not check.train("ppo cartpole --steps 1 eval.episodes=0")[0]:
            print("gpu-check: even the shortest run fails; the other parts may show why", file=sys.stderr)
        run_parts(check, arguments.only, arguments.json)
    for failure in check.failures:
        print(f"FAILED: {failure.splitlines()[0]}")
    return 1 if check.failures else 0
