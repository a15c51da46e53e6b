"""Runs clang-tidy in parallel from the repository's root, and skips files that have passed as they now are.

A pass is remembered in the user's cache folder with the digest of every file that was read, under a key made of the
tool's version, its configuration and the flags. No key holds the root's path, so clones share their passes.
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
import time
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rollick" / "tidy"
PEERS = Path(os.environ.get("ROLLICK_PEERS") or "build/peers")
PEER_HEADERS = PEERS.glob("lib/*/site-packages/rltools/external/rl_tools/include")
# For programs that the build does not know: examples/ and bench/.
OUTSIDE_FLAGS = ["-std=c++20", "-Iinclude", *(f"-isystem{folder}" for folder in PEER_HEADERS)]
# -H lists the headers that are read. One instruction set is enough to check a kernel.
EXTRA_FLAGS = ["-H", "-DHWY_COMPILE_ONLY_STATIC"]
LISTED_HEADER = re.compile(r"^\.+ (.+)\n", re.MULTILINE)
MISSING_PEER = re.compile(r"'rl_tools/[^']+' file not found")


class Verdict(Enum):
    UNCHANGED = "unchanged"
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"


def portable(text: str) -> str:
    """`text` with paths under the root made relative to it."""
    return text.replace(f"{Path.cwd()}/", "")


def outside_flags(source: str) -> list[str]:
    return ["-std=c99", "-Iinclude"] if source.endswith(".c") else OUTSIDE_FLAGS


def build_flags(build: Path) -> dict[str, list[str]]:
    """For each source of the build, the flags that decide what it means."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        kept = [portable(word) for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]
        flags[portable(entry["file"])] = kept
    return flags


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


def check(source: str, flags: list[str], tool: str, began: float) -> tuple[Verdict, str]:
    """The verdict on `source` and what to print. `tool` identifies clang-tidy and its configuration."""
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", source, "--", *flags, *EXTRA_FLAGS]
    record = CACHE / hashlib.sha256(repr((tool, command)).encode()).hexdigest()
    if still_holds(record):
        return Verdict.UNCHANGED, ""

    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if source.startswith("bench/") and MISSING_PEER.search(result.stdout):
        return Verdict.SKIPPED, f"{source}: skipped until bench/run has installed RLtools\n"
    if result.returncode != 0:
        return Verdict.FAILED, portable(result.stdout + LISTED_HEADER.sub("", result.stderr))

    read = {source, *map(portable, LISTED_HEADER.findall(result.stderr))}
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
    flags = build_flags(arguments.build)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host CPU")[0]
    tool = f"{version} {digest('.clang-tidy')}"
    CACHE.mkdir(parents=True, exist_ok=True)

    counts = dict.fromkeys(Verdict, 0)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        checks = pool.map(
            lambda name: check(name, flags.get(name, outside_flags(name)), tool, began), arguments.sources
        )
        for verdict, output in checks:
            counts[verdict] += 1
            print(output, end="", flush=True)
    print(", ".join(f"{count} {verdict.value}" for verdict, count in counts.items() if count))
    return 1 if counts[Verdict.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
