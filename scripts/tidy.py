"""Runs clang-tidy from the repository's root, and checks that each file also compiles on its own.

clang-tidy spends most of its time in library headers, so it reads the files of each unit of the build (see
cmake/units.cmake) joined into one. A pass is remembered in the user's cache folder with the digest of every file that
was read, under a key made of the tool's version, its configuration and the flags. No key holds the root's path, so
clones share their passes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rollick" / "tidy"
PEERS = Path(os.environ.get("ROLLICK_PEERS") or "build/peers")
PEER_HEADERS = PEERS.glob("lib/*/site-packages/rltools/external/rl_tools/include")
# For programs that the build does not know: examples/ and bench/.
OUTSIDE_FLAGS = ["-std=c++20", "-Iinclude", *(f"-isystem{folder}" for folder in PEER_HEADERS)]
# For core/os/windows. The libraries' headers are the same for every system, so Debian's serve.
MINGW_HEADERS = Path("/usr/lib/gcc/x86_64-w64-mingw32").glob("*-posix/include/c++")
WINDOWS_FLAGS = [
    *("--target=x86_64-w64-mingw32", "-std=c++20", "-DNOMINMAX=1", "-Isrc", "-Iinclude", "-idirafter/usr/include"),
    *(f"-isystem{folder / part}" for folder in MINGW_HEADERS for part in ("", "x86_64-w64-mingw32")),
]
ONE_INSTRUCTION_SET = "-DHWY_COMPILE_ONLY_STATIC"  # That is enough to check a kernel.
LISTED_HEADER = re.compile(r"^\.+ (.+)\n", re.MULTILINE)
MISSING_PEER = re.compile(r"'rl_tools/[^']+' file not found")
# The headers that take long to read and that no macro of ours configures.
PRECOMPILED = re.compile(
    r"^#include <(?:\w+|fmt/format\.h|(?:gtest|nlohmann|ATen|c10|nanobind|benchmark)/.+)>", re.MULTILINE
)


class Verdict(Enum):
    UNCHANGED = "unchanged"
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass
class Unit:
    """Source files, by their paths from the root, that are compiled together."""

    sources: list[str]
    flags: list[str]


def portable(text: str) -> str:
    """`text` with paths under the root made relative to it."""
    return text.replace(f"{Path.cwd()}/", "")


def units_of(build: Path, sources: list[str]) -> list[Unit]:
    """The build's units that hold any of `sources`, and a unit for each source that is in none."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        flags = [portable(word) for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]
        members = [portable(entry["file"])]
        if Path(entry["file"]).parent.name == "units":
            names = re.findall(r'^#include "(.+)"', Path(entry["file"]).read_text(encoding="utf-8"), re.MULTILINE)
            roots = [flag[2:] for flag in flags if flag.startswith("-I")]
            paths = ([os.path.normpath(f"{root}/{name}") for root in roots] for name in names)
            members = [next(filter(os.path.exists, each)) for each in paths]
        if members := [member for member in members if member in sources]:
            units.append(Unit(members, flags))
    known = {source for unit in units for source in unit.sources}
    for source in sorted(set(sources) - known):
        flags = WINDOWS_FLAGS if source.startswith("src/core/os/windows/") else OUTSIDE_FLAGS
        units.append(Unit([source], ["-std=c99", "-Iinclude"] if source.endswith(".c") else flags))
    return sorted(units, key=lambda unit: -len(unit.sources))


@functools.cache
def digest(path: str) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except FileNotFoundError:
        return None


def still_holds(record: Path) -> bool:
    try:
        digests = json.loads(record.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return all(digest(path) == expected for path, expected in digests.items())


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def tidy(unit: Unit, scratch: Path) -> subprocess.CompletedProcess[str]:
    """Some checks look only at the main file, so the sources are pasted into one instead of being included."""
    places, lines = [], []
    for source in unit.sources:
        # A macro directive makes the check for repeated includes start afresh.
        for number, line in enumerate(
            ["#define ROLLICK_NEXT_FILE", *Path(source).read_text(encoding="utf-8").splitlines()]
        ):
            places.append(f"{source}:{number}")
            lines.append(line + "\n")
    joined = scratch / f"joined{Path(unit.sources[0]).suffix}"
    joined.write_text("".join(lines), encoding="utf-8")
    beside = sorted({f"-iquote{Path(source).parent}" for source in unit.sources})
    # -H lists the headers that are read.
    result = run(
        "clang-tidy",
        "--quiet",
        "--config-file=.clang-tidy",
        joined,
        "--",
        *unit.flags,
        *beside,
        ONE_INSTRUCTION_SET,
        "-H",
    )
    result.stdout = re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda match: places[int(match[1]) - 1], result.stdout)
    return result


def errors_alone(unit: Unit, headers: set[str], scratch: Path) -> str:
    """What the compiler says of each source without the others, whose includes may hide one that it lacks."""
    if len(unit.sources) == 1:
        return ""
    ours = [path for path in sorted(headers) if not os.path.isabs(path) and not path.startswith((".", "build/"))]
    includes = {line for path in ours for line in PRECOMPILED.findall(Path(path).read_text(encoding="utf-8"))}
    (scratch / "libraries.h").write_text("\n".join(sorted(includes)), encoding="utf-8")
    compiler = ("clang++", *unit.flags, ONE_INSTRUCTION_SET, "-w")
    precompiled = scratch / "libraries.pch"
    results = [
        run(*compiler, "-xc++-header", "-fpch-instantiate-templates", scratch / "libraries.h", "-o", precompiled)
    ]
    results += [run(*compiler, "-fsyntax-only", "-include-pch", precompiled, source) for source in unit.sources]
    return "".join(result.stderr or "the compiler failed\n" for result in results if result.returncode != 0)


def check(unit: Unit, tool: str, began: float) -> tuple[Verdict, str]:
    """The verdict on `unit` and what to print. `tool` identifies clang-tidy, its configuration and this script."""
    record = CACHE / hashlib.sha256(repr((tool, unit)).encode()).hexdigest()
    if still_holds(record):
        return Verdict.UNCHANGED, ""

    with tempfile.TemporaryDirectory() as scratch:
        result = tidy(unit, Path(scratch))
        if unit.sources[0].startswith("bench/") and MISSING_PEER.search(result.stdout):
            return Verdict.SKIPPED, f"{unit.sources[0]}: skipped until bench/run has installed RLtools\n"
        if result.returncode != 0:
            return Verdict.FAILED, portable(result.stdout + LISTED_HEADER.sub("", result.stderr))
        read = {*unit.sources, *map(portable, LISTED_HEADER.findall(result.stderr))}
        if errors := errors_alone(unit, read, Path(scratch)):
            return Verdict.FAILED, errors

    digests = {path: digest(path) for path in read}
    # The digest of a file that was saved meanwhile may not be of the text that passed.
    if all(Path(path).stat().st_mtime < began for path in read):
        record.write_text(json.dumps(digests), encoding="utf-8")
    return Verdict.PASSED, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder that holds compile_commands.json")
    parser.add_argument("sources", nargs="+", help="paths from the root")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    began = time.time()
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host CPU")[0]
    tool = f"{version} {digest('.clang-tidy')} {digest(__file__)}"
    CACHE.mkdir(parents=True, exist_ok=True)

    units = units_of(arguments.build, arguments.sources)
    counts = dict.fromkeys(Verdict, 0)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for unit, (verdict, output) in zip(units, pool.map(lambda unit: check(unit, tool, began), units), strict=True):
            counts[verdict] += len(unit.sources)
            print(output, end="", flush=True)
    print(", ".join(f"{count} {verdict.value}" for verdict, count in counts.items() if count))
    return 1 if counts[Verdict.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
