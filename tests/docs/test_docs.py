"""Runs the examples of every page, in order and in one folder for each page, and checks what they print."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from doc_checks import BUDGETS, CHECKS, NOT_RUN, USUAL, Check
from doc_pages import PAGES, ROOT, Shown, first_missing, read_page, words_of

BUILD = Path(os.environ.get("ROLLICK_BUILD", ROOT / "build/test"))
END_OF_BLOCK = "--- end of block ---"
ENVIRONMENT = {
    "DISPLAY": "",
    "WAYLAND_DISPLAY": "",
    "SDL_VIDEODRIVER": "dummy",
    "ROLLICK_DATA": "",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
    # Open MPI's ranks stay on this machine, whoever the user is and however few the cores.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def checks_of(name, page):
    """Each example that is to be run or saved, with its check."""
    checks = {}
    for key, check in CHECKS.get(name, {}).items():
        matches = [
            each for each in page.examples if key in each.label and (each.language == "inline") == key.startswith("`")
        ]
        matches = [each for each in matches if each.label == key] or matches
        assert len(matches) == 1, f"{key!r} in doc_checks.py must name one example of {name}, not {len(matches)}"
        checks[matches[0]] = check
    return {
        example: checks.get(example, Check())
        for example in page.examples
        if (example in checks or example.language not in ("inline", "mermaid"))
        and not checks.get(example, Check()).not_run
        and not (example.language == "sh" and any(re.match(pattern, example.text) for pattern in NOT_RUN))
    }


def by_first_words(table, example, default):
    if example.language not in ("sh", "inline"):
        return default
    words = words_of(example.text)
    return next((value for key, value in table.items() if words[: len(key.split())] == key.split()), default)


def expected_patterns(example, check):
    usual = [] if "--json" in example.text or not check.usual else by_first_words(USUAL, example, [])
    return [*usual, *check.prints]


def text_to_run(example, check):
    text = example.text
    for old, new in check.replace.items():
        assert old in text, f"{example.place} no longer has {old!r}, which doc_checks.py replaces"
        text = text.replace(old, new)
    budget = by_first_words(BUDGETS, example, "") if check.budget is None else check.budget
    return f"{text} {budget}" if budget else text


class Clone:
    """A folder that looks like a clone in which the build under test is both built and installed."""

    def __init__(self, folder, with_package):
        self.folder = folder
        for name in ("bin", "build", "scripts"):
            (folder / name).mkdir()
        for name in ("configs", "examples", "include"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build/release").symlink_to(BUILD.resolve())
        program, python = shlex.quote(os.environ["ROLLICK_PROGRAM"]), shlex.quote(sys.executable)
        self.write_script("scripts/run", f"ROLLICK_COMMAND=$0 exec {program}")
        self.write_script("bin/python", f"exec {python}")
        self.write_script("bin/rollick", f"exec {python} -P -m rollick" if with_package else f"exec {program}")
        places = {"HOME": str(folder), "PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        self.environment = {name: value for name, value in (os.environ | ENVIRONMENT | places).items() if value}

    def write_script(self, name, command):
        (self.folder / name).write_text(f'#!/bin/sh\n{command} "$@"\n')
        (self.folder / name).chmod(0o755)

    def run(self, command, place, typed=""):
        """Both of its output streams, as a terminal would show them."""
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=self.folder,
            env=self.environment,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        if done.returncode != 0:
            pytest.fail(f"{place}: status {done.returncode} from\n  {command}\n{done.stdout}", pytrace=False)
        return done.stdout


def run_examples(clone, checks):
    """What each example printed. A page's Python blocks are one program, which runs after its commands."""
    printed, blocks = {}, {}
    for example, check in checks.items():
        if check.file:
            (clone.folder / check.file).write_text(text_to_run(example, check))
    for example, check in checks.items():
        if check.before:
            clone.run(check.before, example.place)
        if example.language == "python" and not check.file:
            blocks[example] = f"{text_to_run(example, check)}{check.then}\nprint({END_OF_BLOCK!r})\n"
            continue
        printed[example] = "" if check.file else clone.run(text_to_run(example, check), example.place, check.typed)
        if check.then:
            printed[example] += clone.run(check.then, example.place)
    if blocks:
        (clone.folder / "page.py").write_text("".join(blocks.values()))
        *parts, _ = clone.run("python page.py", next(iter(blocks)).place).split(f"{END_OF_BLOCK}\n")
        printed |= dict(zip(blocks, parts, strict=True))
    return printed


def pages_and_modules():
    for name in PAGES:
        try:
            modules = {check.needs for check in checks_of(name, read_page(name)).values()}
        except AssertionError:
            modules = {""}  # The test reports it, and the other pages still run.
        yield from (pytest.param(name, module, id=f"{name}-{module}".rstrip("-")) for module in sorted(modules))


@pytest.mark.parametrize("name, module", list(pages_and_modules()))
def test_the_examples_print_what_is_expected(name, module, tmp_path):
    if module and not (BUILD / f"librollick_{module}.so").exists():
        pytest.skip(f"{BUILD} has no {module} module")
    page = read_page(name)
    checks = {example: check for example, check in checks_of(name, page).items() if check.needs == module}
    with_package = any(
        re.search(r" (gym|game):| --data |\.py\b", each.text) for each in checks if each.language == "sh"
    )
    printed = run_examples(Clone(tmp_path, with_package), checks)
    problems = [
        f"{example.place} did not print {pattern!r}, but:\n{printed[example]}"
        for example, check in checks.items()
        for pattern in expected_patterns(example, check)
        if not re.search(pattern, printed[example], re.M)
    ]
    for shown in page.shown:
        if any(example in printed for example in shown.examples):
            text = "".join(printed.get(example, "") for example in shown.examples)
            if part := first_missing(shown, text):
                problems.append(f"{shown.place} shows:\n{part}but the example printed:\n{text}")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.mark.parametrize("name", sorted({*PAGES, *CHECKS}))
def test_every_example_is_checked_or_has_a_reason_not_to_be(name):
    page = read_page(name)
    checks = checks_of(name, page)
    for shown in page.shown:
        assert any(example in checks for example in shown.examples), f"{shown.place} follows no example that is run"
    for example, check in checks.items():
        advice = f"{example.place}: give this example an entry in tests/docs/doc_checks.py"
        assert example.language in ("sh", "inline", "python") or check.file, advice
        is_shown = any(example in shown.examples for shown in page.shown)
        asserts = example.language == "python" and re.search(r"^ *assert ", f"{example.text}{check.then}", re.M)
        is_used = check.file and any(Path(check.file).stem in each.text for each in checks if each is not example)
        assert expected_patterns(example, check) or is_shown or asserts or is_used, advice


@functools.cache
def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT).stdout


def unknown_to_rollick(words):
    program = os.environ["ROLLICK_PROGRAM"]
    if len(words) < 2 or words[1] in ("ARGS", "--help", "--version"):
        return []
    if not re.search(rf"^  {re.escape(words[1])} ", output_of(program, "--help"), re.M):
        return [words[1]]
    known = re.findall(r"--[\w-]+(?=[^\n]*  )", output_of(program, words[1], "--help"))
    known += [option["name"] for option in json.loads(output_of(program, "list", "--json"))["options"]]
    used = [match[0] for word in words[2:] if (match := re.match(r"--[\w-]+|\w+\.[\w.]+(?==)", word.lstrip("[")))]
    takes_any_env_option = any(
        word.startswith(("gym:", "game:", "openspiel:")) or word.endswith(".py") for word in words
    )
    return [
        name
        for name in used
        if name not in known and name != "env.key" and not (takes_any_env_option and name.startswith("env."))
    ]


def unknown_to_script(words):
    """A script's flags must be in its text, or in the --help of the Python program that it stands for."""
    path = ROOT / words[0]
    if not path.exists() or not (path.suffix or os.access(path, os.X_OK)):
        return [words[0]]
    flags = [word.split("=")[0] for word in words[1:] if word.startswith("--")]
    if words[0] == "bench/run":
        path, flags = ROOT / "bench/report.py", flags + [word for word in words[1:] if re.fullmatch("[a-z-]+", word)]
    if not flags:
        return []
    text = path.read_text()
    if words[0] in ("bench/run", "scripts/gpu-check"):
        text = re.sub(r"-\n +", "-", output_of(sys.executable, str(path), "--help"))
    return [flag for flag in flags if not re.search(rf"(?<![\w-]){flag}(?![\w-])", text)]


def unknown_to_installer(command):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    cmake = "".join(path.read_text() for path in [ROOT / "CMakeLists.txt", *ROOT.glob("cmake/*.cmake")])
    unknown = [name for name in re.findall(r'"(?:\.|rollick)\[(\w+)\]', command) if name not in extras]
    unknown += [name for name in re.findall(r"cmake\.define\.(\w+)", command) if not re.search(rf"\b{name}\b", cmake)]
    if "apt-get install" in command:
        set_up = re.findall(r"[\w+-]+", (ROOT / "scripts/setup.sh").read_text())
        unknown += [package for package in command.partition("apt-get install")[2].split() if package not in set_up]
    return unknown


def unknown_names(command):
    words = words_of(command)
    if words[0] == "rollick":
        return unknown_to_rollick(words)
    if words[0].startswith("python") and re.match(r"\w+/", words[1]):
        words = words[1:]
    return unknown_to_script(words) if re.match(r"(scripts|bench|\.ci)/", words[0]) else unknown_to_installer(command)


@pytest.mark.parametrize("name", PAGES)
def test_every_command_names_scripts_flags_and_options_that_exist(name):
    """This holds also for the commands that are not run, and for those in prose and tables."""
    commands = [example for example in read_page(name).examples if example.language in ("sh", "inline")]
    assert {example.place: names for example in commands if (names := unknown_names(example.text))} == {}


@pytest.mark.parametrize(
    "command, unknown",
    [
        ("rollick trian ppo cartpole", "trian"),
        ("scripts/run eval RUN [--steps N]", "--steps"),
        ("mpirun -n 2 build/release/rollick train ppo cartpole ppo.epoch=2", "ppo.epoch"),
        ("scripts/build-all", "scripts/build-all"),
        ("scripts/gpu-check --pack a --fast", "--fast"),
        ("bench/run ranks rank", "rank"),
        ('pip install ".[doom]"', "doom"),
        ("pip install . -C cmake.define.ROLLICK_MP=ON", "ROLLICK_MP"),
        ("sudo apt-get install cmake libgone-dev", "libgone-dev"),
    ],
)
def test_a_wrong_name_is_found(command, unknown):
    assert unknown_names(command) == [unknown]


@pytest.mark.parametrize(
    "text, exact, missing",
    [
        ("Took   3.5 ms\n...\nDone\n", True, None),
        ("Took 12 s\nfor 7 steps\n", False, None),
        ("Took 3.6 ms\n", True, "Took 3.6 ms\n"),
        ("Took 3.5 ms\nDone\n", False, "Took 3.5 ms\nDone\n"),
        ("Done\n...\nTook 3.5 ms\n", False, "Took 3.5 ms\n"),
        ("Don\n", False, "Don\n"),
    ],
)
def test_shown_output_must_be_printed_whole_and_in_order(text, exact, missing):
    assert first_missing(Shown("", text, exact, []), "Took 3.5 ms\nfor 1,024 steps\nDone\n") == missing
