"""An installation works after it has been moved, and an outside project can build against it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# The expected largest of n uniform crowds is n / (n + 1). Four squares are open on the first evening, then three.
BEST_BUSKER_RETURN = 4 / 5 + 6 * 3 / 4


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("package")
    output_of("cmake", "--install", os.environ.get("ROLLICK_BUILD", ROOT / "build/test"), "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_the_installed_program_reports_its_version(prefix: Path) -> None:
    assert re.search(r"\d+\.\d+\.\d+", output_of(prefix / "bin/rollick", "--version"))


def test_the_installed_program_needs_only_its_own_files_and_the_language_runtimes(prefix: Path) -> None:
    libraries = dict(re.findall(r"(\S+?)\.so\S* => (.+)", output_of("ldd", prefix / "bin/rollick")))
    outside = {name for name, path in libraries.items() if not path.startswith(str(prefix))}
    assert "librollick" in libraries
    assert outside <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}


def test_an_outside_project_learns_its_own_env(prefix: Path, tmp_path: Path) -> None:
    example = ROOT / "examples/custom_env"
    output_of("cmake", "-S", example, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    printed = output_of(tmp_path / "busker", cwd=tmp_path)

    match = re.fullmatch(r"mean return (\S+) over 1000 episodes\n", printed)
    assert match, printed
    # Random play earns 3.5. Play that ignored the legal actions could earn 5.6.
    assert BEST_BUSKER_RETURN - 0.3 < float(match[1]) < BEST_BUSKER_RETURN + 0.1


def test_outside_programs_act_with_only_the_runtime_library(prefix: Path, tmp_path: Path) -> None:
    output_of("cmake", "-S", ROOT / "examples/runner", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    run = ROOT / "tests/fixtures/run-v1"
    assert output_of(tmp_path / "balance", run).startswith("balanced for 500 ticks")
    assert output_of(tmp_path / "decide", run, "0", "0", "-0.1", "-1") == "push left\n"
    assert "librollick.so" not in output_of("ldd", tmp_path / "balance")
