"""Reads the examples of a Markdown page, and compares printed text with the output that a page shows.

A block marked `text output` or `text sample` shows what the last `sh` or `python` block printed. In both, spacing is
free and a line of `...` stands for any lines. In a sample, numbers and their units may differ too.
"""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

FENCE = re.compile(r"^( *)(```+|~~~+)(.*)\n((?s:.*?))^\1\2 *$", re.M)
INLINE_COMMAND = re.compile(r"(rollick |pip |python3? |(scripts|bench|\.ci)/\w)")


@dataclass
class Shown:
    """Output that a page shows, and the examples that print it."""

    place: str
    text: str
    exact: bool
    examples: list


@dataclass(eq=False)
class Example:
    """One shell command, one command quoted in prose (language `inline`), or a whole block of any other kind."""

    place: str
    language: str
    text: str

    @property
    def label(self):
        return f"`{self.text}`" if self.language == "inline" else self.text


@dataclass
class Page:
    examples: list = field(default_factory=list)
    shown: list = field(default_factory=list)


def shell_commands(code):
    """The line number and the text of each command, without its comment."""
    for line in re.finditer(r"(?:.*\\\n)*.+", code):
        text = re.sub(r"(^|\s)#.*", "", line[0].replace("\\\n", " "))
        for command in filter(str.strip, text.split("&&")):
            yield code.count("\n", 0, line.start()), command.strip()


def read_page(name):
    text, page, last = (ROOT / name).read_text(), Page(), []
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        language, code = block[3].strip(), re.sub(f"(?m)^{block[1]}", "", block[4])
        if language in ("text output", "text sample"):
            page.shown.append(Shown(f"{name}:{line}", code, language == "text output", last))
            continue
        if language == "sh" and not code.startswith("#!"):
            last = [Example(f"{name}:{line + 1 + below}", "sh", each) for below, each in shell_commands(code)]
        else:
            last = [Example(f"{name}:{line}", "script" if language == "sh" else language, code)]
        page.examples += last
    prose = FENCE.sub(lambda block: "\n" * block[0].count("\n"), text)
    assert "```" not in prose, f"{name} has a block that is not closed"
    for span in re.finditer(r"`([^`]+)`", prose):
        if INLINE_COMMAND.match(command := " ".join(span[1].split())):
            line = prose.count("\n", 0, span.start()) + 1
            page.examples.append(Example(f"{name}:{line}", "inline", command))
    return page


def words_of(command):
    """The words of a command, without any launcher, and with `rollick` for each way to name the program."""
    words = shlex.split(re.sub(r"^mpirun -n \d+ ", "", command))
    return ["rollick", *words[1:]] if words[0] in ("scripts/run", "build/release/rollick") else words


def loosened(text):
    text = re.sub(r"^Bottleneck:.*?(?=\n\n|\Z)", "Bottleneck:", text, flags=re.M | re.S)  # It follows the timings.
    text = re.sub(r" #+$", "", text, flags=re.M)
    return re.sub(r"(?<![\w.])[-+]?\d[\d,]*(\.\d*)?(e[-+]\d+)?[kMG]?( (us|ms|s|B|kB|MB|GB)\b)?", "0", text)


def first_missing(shown, printed):
    """The first part of the shown output that was not printed in its place, or None."""
    prepare = str if shown.exact else loosened
    rest = f" {' '.join(prepare(printed).split())} "
    for part in re.split(r"^ *\.\.\.\n", shown.text, flags=re.M):
        _, found, after = rest.partition(f" {' '.join(prepare(part).split())} " if part.strip() else " ")
        if not found:
            return part
        rest = f" {after}"
    return None
