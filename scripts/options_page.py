"""Prints docs/options.md from the program's own declarations: python3 scripts/options_page.py PROGRAM"""

import itertools
import json
import subprocess
import sys

INTRODUCTION = """\
# Options

<!-- Written by scripts/options_page.py. Change an option where it is declared. -->

Set an option with `key=value`, or in the TOML file of `--config`; see [Training](training.md#options). These defaults
apply where no preset says otherwise. `rollick train ALGO ENV --help` shows the values of a preset."""


def page(program: str) -> str:
    options = json.loads(subprocess.check_output([program, "list", "--json"]))["options"]
    lines = [INTRODUCTION]
    for table, members in itertools.groupby(options, lambda option: option["name"].split(".")[0]):
        lines += ["", f"## {table}", "", "| Option | Default | Takes | Meaning |", "|---|---|---|---|"]
        for option in members:
            default = "" if option["default"] is None else f"`{option['default']}`"
            lines.append(f"| `{option['name']}` | {default} | {option['takes']} | {option['help']} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(sys.argv[1]))
