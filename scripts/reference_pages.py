"""Writes the manual's reference pages from the program, the Python package and the public headers."""

import dataclasses
import inspect
import itertools
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
MODULES = ("rollick", "rollick.deploy", "rollick.games", "rollick.graphs", "rollick.gym", "rollick.narde")


def printed(*words: str) -> str:
    return subprocess.check_output([sys.executable, "-P", "-m", "rollick", *words], text=True)


def as_text(text: str) -> str:
    """Markdown that shows the text as it is, but for what is already in backticks."""
    escapes = {"*": r"\*", "|": r"\|", "<": "&lt;"}
    return re.sub(r"`[^`]*`|[*|<]", lambda found: escapes.get(found[0], found[0]), text)


def options() -> Iterator[str]:
    yield "Set an option with `key=value`, or in the TOML file of `--config`; see [Training](training.md#options)."
    yield "These defaults apply where no preset says otherwise."
    yield "`rollick train ALGO ENV --help` shows the values of a preset."
    declared = json.loads(printed("list", "--json"))["options"]
    for table, members in itertools.groupby(declared, lambda option: option["name"].split(".")[0]):
        yield from ("", f"## {table}", "", "| Option | Default | Takes | Meaning |", "|---|---|---|---|")
        for option in members:
            default = "" if option["default"] is None else f"`{option['default']}`"
            yield f"| `{option['name']}` | {default} | {option['takes']} | {as_text(option['help'])} |"


def entries(help_text: str, title: str) -> list[tuple[str, str]]:
    """The names and the meanings in one section of --help. A long name has its meaning on the next line."""
    section = re.search(rf"^{title}:\n((?: .*\n)*)", help_text, re.MULTILINE)
    pairs = re.findall(r"^  (\S+(?: \S+)*)\s{2,}(.*)", section[1], re.MULTILINE) if section else []
    return [(name, meaning) for name, meaning in pairs if name not in ("-h,--help", "--json")]


def commands() -> Iterator[str]:
    yield "Every command takes `--help`, and `--json` to print [one JSON object](training.md#scripting)."
    for command, purpose in entries(printed("--help"), "Subcommands"):
        help_text = printed(command, "--help")
        usage = help_text.partition("Usage: ")[2].partition("\n")[0].replace(" [OPTIONS]", "")
        yield from ("", f"## {command}", "", f"{purpose}: `{usage}`")
        if rows := entries(help_text, "Positionals") + entries(help_text, "Options"):
            yield from ("", "| Argument | Meaning |", "|---|---|")
        for name, meaning in rows:
            yield f"| `{name.replace(' REQUIRED', '')}` | {as_text(meaning)} |"


def call_of(name: str, function: Callable[..., Any]) -> str:
    """Without annotations, and without self."""
    given = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def docstring(thing: object) -> Iterator[str]:
    """Its own, with a section of arguments as a list."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if isinstance(thing, type) and text.startswith(f"{thing.__name__}("):  # A dataclass makes one up.
        return
    for paragraph in filter(None, text.split("\n\n")):
        yield ""
        if paragraph.startswith("Args:"):
            yield as_text(re.sub(r"(?m)^(\w+):", r"- `\1`:", textwrap.dedent(paragraph.partition("\n")[2])))
        else:
            yield paragraph if paragraph.startswith("    ") else as_text(paragraph)


def class_members(owner: type) -> Iterator[str]:
    if dataclasses.is_dataclass(owner):
        yield from ("", f"Fields: {', '.join(f'`{field.name}`' for field in dataclasses.fields(owner))}.")
    for name, member in vars(owner).items():
        if name.startswith("_") or not (isinstance(member, property) or inspect.isfunction(member)):
            continue
        yield from ("", f"**`{name if isinstance(member, property) else call_of(name, member)}`**")
        yield from docstring(member)


def python_api() -> Iterator[str]:
    yield "These are the public names of the package. [Python](python.md) shows how to use them."
    for module in map(import_module, MODULES):
        yield from ("", f"## {module.__name__}")
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.ismodule(member):
                continue
            yield from ("", f"### {name}")
            is_made_by_users = (
                isinstance(member, type) and "__init__" in vars(member) and not dataclasses.is_dataclass(member)
            )
            if inspect.isfunction(member) or is_made_by_users:
                yield from ("", f"`{call_of(f'{module.__name__}.{name}', member)}`")
            yield from docstring(member) if callable(member) else ("", f"The constant `{member!r}`.")
            if isinstance(member, type):
                yield from class_members(member)


def headers() -> Iterator[str]:
    yield "These headers are the public C++ and C API. Each states the contracts of what it declares."
    yield from ("", "| Header | Declares |", "|---|---|")
    declaration = re.compile(
        r"^(?:typedef )?(?:struct|class|concept|enum(?: class)?) (?:ROLLICK_\w+ )?(\w+)"
        r"|^#define (ROLLICK_\w+)\(|^\w[^(=;{\n]* \**(\w+)\(",
        re.MULTILINE,
    )
    for header in sorted(ROOT.glob("include/rollick/*.h")):
        text = header.read_text()
        names = dict.fromkeys("".join(groups) for groups in declaration.findall(text))
        names = names or dict.fromkeys(re.findall(r'^#(?:define |include "rollick/)([\w.]+)', text, re.MULTILINE))
        yield f"| [{header.name}](../include/rollick/{header.name}) | {', '.join(f'`{name}`' for name in names)} |"


def pages() -> dict[Path, str]:
    note = "<!-- Written by scripts/reference_pages.py. Make changes in the source. -->"
    writers = {
        "commands": ("Commands", commands),
        "options": ("Options", options),
        "python-api": ("The Python API", python_api),
        "headers": ("The C++ and C headers", headers),
    }
    return {
        ROOT / f"docs/{name}.md": "\n".join([f"# {title}", "", note, "", *lines(), ""])
        for name, (title, lines) in writers.items()
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page)
