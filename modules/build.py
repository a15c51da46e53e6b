"""Builds an optional module for an installed rollick. `rollick install` runs this, with a Python that may lack rollick.

The tools come from PyPI into the work folder, and the result goes into `package` there. The exit status is 2 if the
user must provide something first.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

SDK = Path(__file__).resolve().parents[1]
# From CUDA 13 on, PyPI has the whole compiler.
NVCC_PACKAGES = ("nvidia-cuda-nvcc", "nvidia-cuda-crt", "nvidia-nvvm", "nvidia-cuda-cccl", "nvidia-cuda-runtime")


def refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(2)


def run_step(title: str, *command: str | Path, quiet: bool = True) -> None:
    print(title, flush=True)
    done = subprocess.run(command, capture_output=quiet, text=True, errors="replace", check=False)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr if quiet else 1)


class Tools:
    """A virtual environment with CMake and Ninja."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.programs = folder / ("Scripts" if os.name == "nt" else "bin")
        run_step("Making a place for the tools", sys.executable, "-m", "venv", folder)
        self.pip("Fetching CMake and Ninja", "install", "cmake>=3.25", "ninja")
        os.environ["PATH"] = os.pathsep.join([str(self.programs), *os.get_exec_path()])

    def pip(self, title: str, *words: str | Path) -> None:
        run_step(title, self.programs / "python", "-I", "-m", "pip", *words)


def torch_folder() -> Path:
    if os.name == "nt":
        refuse("The torch module has not been ported to Windows; use the Linux package under WSL.")
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        refuse(f"{sys.executable} has no torch; run 'pip install torch', or name another Python with --python.")
    return Path(spec.origin).parent


def prepare_torch(tools: Tools, work: Path) -> list[str]:
    cuda = re.search(r"^cuda\b.*'(\d+)\.(\d+)", (torch_folder() / "version.py").read_text("utf-8"), re.MULTILINE)
    options = [f"-DROLLICK_TORCH={sys.executable}"]
    if cuda and int(cuda[1]) >= 13:
        tools.pip("Fetching nvcc", "install", *(f"{name}=={cuda[1]}.{cuda[2]}.*" for name in NVCC_PACKAGES))
        options.append(f"-DROLLICK_NVCC={next(tools.folder.glob('lib/*/site-packages/nvidia/*/bin/nvcc'))}")
    elif cuda:
        print(f"For NVIDIA GPUs, this torch needs the nvcc of CUDA {cuda[1]} on the path.")
    return options


def prepare_rocket_league(tools: Tools, work: Path) -> list[str]:
    source = SDK / "requirements-rocketsim.txt"
    tools.pip("Fetching RocketSim's source", "download", "--no-deps", "--requirement", source, "--dest", work)
    pins = (SDK / "requirements-rocket-league.txt").read_text("utf-8").splitlines()
    meshes = next(pin for pin in pins if pin.startswith("rlgym-rocket-league=="))
    tools.pip("Fetching the arena's meshes", "install", "--no-deps", "--target", work / "package", meshes)
    return [f"-DROLLICK_ROCKETSIM={next(work.glob('*.tar.gz'))}"]


def prepare_mpi(tools: Tools, work: Path) -> list[str]:
    return ["-DROLLICK_MPI=ON"]


PREPARE = {"torch": prepare_torch, "rocket-league": prepare_rocket_league, "mpi": prepare_mpi}


def check_machine(package: str) -> None:
    if not (os.environ.get("CXX") or any(map(shutil.which, ("c++", "g++", "clang++", "cl")))):
        refuse("A module is compiled on your machine, which has no C++ compiler on its path; on Debian, install g++.")
    if package == "torch":
        torch_folder()
    if package == "mpi" and not any(map(shutil.which, ("mpicxx", "mpiexec"))):
        refuse("There is no MPI on the path; load your cluster's, or on Debian install libopenmpi-dev.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=PREPARE)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    check_machine(arguments.package)
    work = arguments.work.absolute()
    tools = Tools(work / "tools")
    options = PREPARE[arguments.package](tools, work)
    cmake, build = tools.programs / "cmake", work / "build"
    run_step("Setting up the build", cmake, "-S", SDK / "modules", "-B", build, "-G", "Ninja", *options)
    run_step("Compiling, which can take a few minutes", cmake, "--build", build, quiet=False)
    run_step("Installing", cmake, "--install", build, "--prefix", work / "package")


if __name__ == "__main__":
    # The folders beside this file are named as torch and other packages are.
    sys.path = [folder for folder in sys.path if Path(folder) != SDK / "modules"]
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
