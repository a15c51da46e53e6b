"""What is released keeps working: the build must still have every item of the lists in this folder.

released.txt is for every build, and MODULE.txt for a build with that optional module. To add new items, run these
tests with ROLLICK_SURFACE=add. Nothing removes an item.
"""

import os
import re
from pathlib import Path

import pytest
import surface_of_program as program
import surface_of_python as python

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("ROLLICK_BUILD", HERE.parents[1] / "build/test"))

# A list, the first words of some of its items, and the function that finds those items in the build.
PARTS = {
    "commands": ("released.txt", {"command", "positional", "flag"}, program.commands),
    "names": ("released.txt", {"algorithm", "env", "game", "workload", "option", "choice", "preset"}, program.names),
    "json": ("released.txt", {"json", "metric", "profile"}, program.json_keys),
    "c": ("released.txt", {"header", "symbol"}, program.c_interface),
    "python": ("released.txt", {"python", "keyword", "gymnasium"}, python.api),
    "mpi": ("mpi.txt", {"profile"}, program.mpi_keys),
    "rocket_league": ("rocket_league.txt", {"json", "metric"}, program.rocket_league_keys),
}


def lines_of(name):
    return (HERE / name).read_text().splitlines()


def is_only_looser(item, found):
    """Whether an argument that was required has become optional, which breaks no call."""
    function, is_requirement, needed = item.partition(" requires ")
    if is_requirement:
        now = (each.partition(" requires ") for each in found)
        return any(name == function and set(rest.split(", ")) <= set(needed.split(", ")) for name, _, rest in now)
    return any(re.sub(r"=[^)]*\)", ")", each) == item for each in found if each.startswith("python "))


@pytest.mark.parametrize("part", PARTS)
def test_no_released_item_is_gone_and_each_new_one_is_listed(part, rollick, command):
    name, kinds, find = PARTS[part]
    if name != "released.txt" and not (BUILD / f"librollick_{part}.so").exists():
        pytest.skip(f"{BUILD} has no {part} module")
    listed = {line for line in lines_of(name) if line.split()[0] in kinds}
    found = set(find(program.Build(BUILD, rollick, command)))
    assert {item.split()[0] for item in found} <= kinds
    gone = sorted(item for item in listed - found if not is_only_looser(item, found))
    new = sorted(found - listed - set(lines_of("released.txt")))
    if gone:
        pytest.fail("\n  ".join(["These are released, and must keep working:", *gone]), pytrace=False)
    if new and os.environ.get("ROLLICK_SURFACE") == "add":
        (HERE / name).write_text("".join(f"{line}\n" for line in sorted(lines_of(name) + new)))
    elif new:
        advice = (
            f"These are new. If they are to be public for good, add them to tests/surface/{name}, or run "
            "'ROLLICK_SURFACE=add pytest tests/surface' in one process:"
        )
        pytest.fail("\n  ".join([advice, *new]), pytrace=False)


@pytest.mark.parametrize("path", sorted(HERE.glob("*.txt")), ids=lambda path: path.name)
def test_a_list_is_sorted_and_every_line_of_it_is_checked(path):
    lines = lines_of(path.name)
    assert lines == sorted(set(lines))
    checked = set().union(*(kinds for name, kinds, _ in PARTS.values() if name == path.name))
    assert {line.split()[0] for line in lines} == checked
