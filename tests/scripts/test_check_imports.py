"""The import check finds a cycle however its imports are written, and passes a package without one."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check_imports.py"
# `rollick` imports `high`, which imports the extension and `inner.low`.
PACKAGE = {
    "python/rollick/__init__.py": "from rollick.high import train",
    "python/rollick/high.py": "import numpy\nfrom rollick import _native\nfrom rollick.inner.low import step",
    "python/rollick/inner/__init__.py": "",
    "python/rollick/inner/low.py": "def step():\n    import gymnasium",
    "src/bindings/module.cpp": 'nb::module_::import_("rollick.inner.low"); nb::module_::import_("signal");',
}


def check(root: Path, changes: dict[str, str]) -> subprocess.CompletedProcess[str]:
    for name, text in (PACKAGE | changes).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT], cwd=root, capture_output=True, text=True)


@pytest.mark.parametrize("changes", [{}, {"python/rollick/inner/__init__.py": "from . import low"}])
def test_a_package_without_a_cycle_passes(tmp_path: Path, changes: dict[str, str]) -> None:
    result = check(tmp_path, changes)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "edge"),
    [
        ("python/rollick/inner/low.py", "import rollick.high", "rollick.inner.low -> rollick.high"),
        ("python/rollick/inner/low.py", "def step():\n    from rollick import high", "low -> rollick.high"),
        ("python/rollick/inner/low.py", "if TYPE_CHECKING:\n    from ..high import train", "low -> rollick.high"),
        ("python/rollick/inner/low.py", 'importlib.import_module("rollick.high")', "low -> rollick.high"),
        ("python/rollick/inner/low.py", "from rollick import train", "rollick -> rollick.high"),
        ("python/rollick/inner/low.py", "from rollick import _native", "rollick._native -> rollick.inner.low"),
        ("python/rollick/inner/__init__.py", "from .. import high", "rollick.inner -> rollick.high"),
        ("python/rollick/_native.pyi", "from rollick.high import train", "rollick._native -> rollick.high"),
    ],
)
def test_a_cycle_fails_and_is_printed(tmp_path: Path, name: str, text: str, edge: str) -> None:
    result = check(tmp_path, {name: text})
    assert result.returncode == 1
    assert result.stderr.startswith("import cycle: ")
    assert edge in result.stderr


def test_a_binding_that_imports_a_missing_module_fails(tmp_path: Path) -> None:
    result = check(tmp_path, {"src/bindings/module.cpp": 'nb::module_::import_("rollick.low");'})
    assert (result.returncode, result.stderr) == (1, "rollick._native imports rollick.low, which is missing\n")
