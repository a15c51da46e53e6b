"""Builds the binaries that gpu-check runs, and packs them for another machine."""

import filecmp
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build() -> Path:
    """Without the libraries to build with, CMake would fetch them; so a machine with no network takes --build."""
    folder = ROOT / "build/gpu-check"
    options = [f"-DROLLICK_TORCH={sys.executable}", "-DROLLICK_TESTS=ON", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
    for command in (
        ["-S", ROOT, "-B", folder, "-GNinja", *options],
        ["--build", folder, "-t", "rollick_cli", "torch_test"],
    ):
        if shutil.which("cmake") is None or subprocess.run(["cmake", *map(str, command)], check=False).returncode:
            sys.exit(
                "gpu-check: cannot build here. Run 'scripts/gpu-check --pack FOLDER' elsewhere, then --build FOLDER"
            )
    return folder


def build_as_tested() -> Path:
    script = (
        'source scripts/setup.sh; need "${toolchain[@]}" "${test_libraries[@]}"; need_libtorch; need_rocket_league; '
        'need "${mpi[@]}"; build optional "$@"'
    )
    subprocess.run(["bash", "-ec", script, "gpu-check", "rollick_cli", "torch_test"], cwd=ROOT, check=True)
    return ROOT / "build/optional"


def pack(folder: Path, to: Path) -> None:
    """All that runs, but torch and the C and C++ runtimes. It copies only what has changed."""
    (to / "tests").mkdir(parents=True, exist_ok=True)
    linked = subprocess.check_output(["ldd", folder / "rollick"], text=True)
    libraries = [*folder.glob("librollick_[tc]*.so"), *map(Path, re.findall(r"=> (\S*/lib(?:rollick|hwy)\S*)", linked))]
    files = {to / path.name: path for path in [folder / "rollick", *libraries]}
    files[to / "tests/torch_test"] = folder / "tests/torch_test"
    changed = [copy for copy, path in files.items() if not (copy.exists() and filecmp.cmp(path, copy))]
    for copy in changed:
        shutil.copy2(files[copy], copy)
    size = sum(copy.stat().st_size for copy in files)
    print(f"{size / 1e6:.1f} MB in {to}; {len(changed)} files copied. Run: scripts/gpu-check --build {to}")
