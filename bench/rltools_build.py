"""RLtools as a contender: builds one of the rltools_*.cpp files against the headers in its wheel and one BLAS."""

import functools
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from trials import Contender, Figures, NotRunError, run_pinned

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build" / "bench"

# RLtools' own flags. Without -ffast-math it is about a quarter slower; Clang is no faster than GCC.
FLAGS = ["-std=c++17", "-O3", "-march=native", "-ffast-math", "-DNDEBUG"]


@dataclass(frozen=True)
class Blas:
    name: str
    flags: Sequence[str]


OPENBLAS = Blas("OpenBLAS", ["-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS", "-lopenblas"])

# Direct calls spare the rollout's small products MKL's dispatch. The wheel has no unversioned library names.
MKL = Blas(
    "MKL",
    [
        "-DRL_TOOLS_BACKEND_ENABLE_MKL",
        "-DMKL_DIRECT_CALL_SEQ_JIT",
        f"-I{sys.prefix}/include",
        f"-L{sys.prefix}/lib",
        f"-Wl,-rpath,{sys.prefix}/lib,--no-as-needed",
        *(f"-l:libmkl_{part}.so.3" for part in ("intel_lp64", "sequential", "core")),
    ],
)


def build(blas: Blas, source: str) -> Path:
    try:
        headers = metadata.distribution("rltools").locate_file("rltools/external/rl_tools/include")
    except metadata.PackageNotFoundError:
        raise NotRunError("rltools is not installed") from None
    BUILD.mkdir(parents=True, exist_ok=True)
    program = BUILD / f"{Path(source).stem}-{blas.name.lower()}"
    command = [
        os.environ.get("CXX", "c++"),
        *FLAGS,
        f"-isystem{headers}",
        str(HERE / source),
        *blas.flags,
        f"-o{program}",
    ]
    try:
        subprocess.run(command, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise NotRunError(f"does not build with {blas.name}") from None
    imports = subprocess.run(["nm", "--undefined-only", program], stdout=subprocess.PIPE, text=True, check=True).stdout
    if "sgemm" not in imports:
        raise NotRunError(f"the build does not call {blas.name}")
    return program


def openblas_kernels(program: Path) -> dict[str, str]:
    """The variables that give OpenBLAS modern kernels: on a CPU newer than itself it may fall back to SSE."""
    # Without a seed the program ends at once, but OpenBLAS has named its choice by then.
    probe = subprocess.run(
        [program], env={**os.environ, "OPENBLAS_VERBOSE": "2"}, capture_output=True, text=True, check=False
    )
    detected = re.search(r"Core: (\w+)", probe.stderr)
    if not detected:
        return {}
    core = detected[1]
    cpu_flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512vl" in cpu_flags:
        core = core if core in ("SkylakeX", "Cooperlake", "SapphireRapids") else "SkylakeX"
    elif "avx2" in cpu_flags:
        core = core if core in ("Haswell", "Zen") else "Haswell"
    print(f"  OpenBLAS kernels: {core}", file=sys.stderr)
    return {} if core == detected[1] else {"OPENBLAS_CORETYPE": core}


def pendulum(blas: Blas, source: str = "rltools_pendulum.cpp") -> Contender:
    @functools.cache
    def prepare() -> tuple[Path, dict[str, str]]:
        program = build(blas, source)
        return program, openblas_kernels(program) if blas is OPENBLAS else {}

    def run(seed: int) -> Figures:
        program, variables = prepare()
        return run_pinned([program, seed], variables=variables)

    return run
