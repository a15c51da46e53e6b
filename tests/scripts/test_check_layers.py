"""The layer check accepts what the rules allow and names what they forbid."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check_layers.py"


def check(root: Path, name: str, header: str) -> subprocess.CompletedProcess[str]:
    """Runs the check on a tree of one file, which includes `header` on its second line."""
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text(f"\n#include {header}\n")
    return subprocess.run([sys.executable, SCRIPT], cwd=root, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("src/learn/a.cpp", '"core/b.h"'),
        ("src/nn/native/a.cpp", '"nn/b.h"'),
        ("src/core/a.h", '"rollick/error.h"'),
        ("src/core/os/a.cpp", "<unistd.h>"),
        ("src/domains/narde/a.cpp", '"domains/narde/b.h"'),
        ("src/domains/narde/a.cpp", '"domains/registration.h"'),
        ("src/learn/a.cpp", "<vector>  // It improves."),
        ("src/core/a.cpp", "<fmt/format.h>"),
        ("src/kernels/a.cpp", "<hwy/highway.h>"),
        ("include/rollick/a.h", "<string_view>"),
        ("include/rollick/a.h", '"rollick/b.h"'),
    ],
)
def test_an_allowed_include_passes(tmp_path: Path, name: str, header: str) -> None:
    result = check(tmp_path, name, header)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "header", "reason"),
    [
        ("src/core/a.cpp", '"nn/b.h"', "nn/ is not in a row below core/"),
        ("src/core/a.cpp", "<nn/b.h>", "nn/ is not in a row below core/"),
        ("src/policy/a.h", '"games/b.h"', "games/ is not in a row below policy/"),
        ("src/train/a.cpp", '"domains/b.h"', "domains/ is not in a row below train/"),
        ("src/domains/narde/a.cpp", '"domains/proofs/b.h"', "no other domain"),
        ("src/train/a.cpp", "<vector>  // For Rocket League.", "names a domain"),
        ("src/cli/a.cpp", "<vector>  // proof_steps", "names a domain"),
        ("src/report/a.js", "<vector>  // Narde", "names a domain"),
        ("src/core/a.cpp", "<sys/stat.h>", "core/os/"),
        ("src/cli/a.cpp", '<cstdlib>  // std::getenv("HOME")', "core/os/"),
        ("src/nn/a.cpp", "<bit>  // __builtin_ctz(set)", "MSVC lacks"),
        ("include/rollick/a.h", "<bit>  // __attribute__((packed))", "MSVC lacks"),
        ("src/core/a.cpp", '"../nn/b.h"', "by their path"),
        ("src/nn/a.cpp", "<hwy/highway.h>", "Highway"),
        ("src/nn/a.cpp", '"kernels/vectors-inl.h"', "Highway"),
        ("src/kernels/a.h", "<hwy/highway.h>", "Highway"),
        ("include/rollick/a.h", '"core/b.h"', "a public header"),
        ("include/rollick/detail/a.h", "<unistd.h>", "a public header"),
    ],
)
def test_a_forbidden_include_fails_with_its_place_and_reason(
    tmp_path: Path, name: str, header: str, reason: str
) -> None:
    result = check(tmp_path, name, header)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{name}:2: ")
    assert reason in result.stderr


def test_a_folder_without_a_row_fails(tmp_path: Path) -> None:
    result = check(tmp_path, "src/utils/a.h", "<vector>")
    assert result.returncode == 1
    assert "src/utils/a.h: not in a folder that has a row" in result.stderr
