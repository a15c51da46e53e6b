"""Checks that the Python package has no import cycle. Imports in functions, stubs and the C++ bindings count too."""

import ast
import re
import sys
from collections.abc import Container, Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

EXTENSION = "rollick._native"
IMPORT_BY_NAME = re.compile(r'\bimport_(?:module)?\(\s*"([\w.]+)"')  # nanobind's call, or importlib's.


def imports_of(path: Path, package: str, modules: Container[str]) -> Iterator[str]:
    """The full name of each module that a Python file in `package` imports."""
    text = path.read_text(encoding="utf-8")
    yield from IMPORT_BY_NAME.findall(text)
    for node in ast.walk(ast.parse(text, path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (name if (name := f"{base}.{alias.name}") in modules else base for alias in node.names)


def packages_of(module: str) -> set[str]:
    """For "a.b.c", "a" and "a.b"."""
    return {module[: dot.start()] for dot in re.finditer(r"\.", module)}


def import_graph(root: Path) -> dict[str, set[str]]:
    """For each module of the package, the modules of the package that it imports."""
    paths = [*root.glob("python/rollick/**/*.py"), *root.glob("python/rollick/**/*.pyi")]
    files = {".".join(path.relative_to(root / "python").with_suffix("").parts): path for path in paths}
    graph: dict[str, set[str]] = {name.removesuffix(".__init__"): set() for name in (*files, EXTENSION)}
    for name, path in files.items():
        graph[name.removesuffix(".__init__")].update(imports_of(path, name.rpartition(".")[0], graph))
    for path in [*root.glob("src/**/*.h"), *root.glob("src/**/*.cpp")]:
        graph[EXTENSION].update(IMPORT_BY_NAME.findall(path.read_text(encoding="utf-8")))
    for module, imports in graph.items():
        # An import also runs the __init__.py of each enclosing package, except of those that enclose the importer.
        implied = {package for name in imports for package in packages_of(name)} - packages_of(module) - {module}
        graph[module] = {name for name in imports | implied if name.partition(".")[0] == "rollick"}
    return graph


def violations(root: Path) -> list[str]:
    """One line for each import of a missing module in the tree at `root`, and one for the first cycle."""
    graph = {module: sorted(imports) for module, imports in sorted(import_graph(root).items())}
    found = [
        f"{module} imports {name}, which is missing" for module in graph for name in graph[module] if name not in graph
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        found.append(f"import cycle: {' -> '.join(reversed(error.args[1]))}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path.cwd())) or 0)
