"""The wheel, in a new virtual environment. `scripts/test --optional` runs this."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "PYTHONPATH")}
    done = subprocess.run(command, cwd=cwd, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.rmtree(ROOT / "build/wheel", ignore_errors=True)
    build = (sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, "-Cbuild-dir=build/wheel", ".")
    build += (
        "-Ccmake.define.ROLLICK_WERROR=ON",
    )  # With the test build's compiler and flags, ccache has the engine already.
    output_of(*build, cwd=ROOT, CCACHE_BASEDIR=str(ROOT), CCACHE_NOHASHDIR="1", CXX=os.environ.get("CXX", "c++"))
    return next(folder.glob("rollick-*.whl"))


@pytest.fixture(scope="module")
def venv(wheel):
    output_of(sys.executable, "-m", "venv", "venv", cwd=wheel.parent)
    output_of("venv/bin/pip", "install", wheel, cwd=wheel.parent)
    return wheel.parent / "venv"


def test_the_command_and_the_package_train_cartpole(venv, tmp_path):
    trained = output_of(venv / "bin/rollick", "train", "ppo", "cartpole", "--json", cwd=tmp_path)
    assert json.loads(trained)["best_return"] > 475
    program = "import rollick; print(rollick.evaluate(rollick.train('ppo', 'cartpole')).mean_return)"
    assert float(output_of(venv / "bin/python", "-c", program, cwd=tmp_path)) > 475


def test_without_the_extra_a_python_env_says_what_to_install(venv):
    done = subprocess.run([venv / "bin/rollick", "check", "gym:CartPole-v1"], env={}, capture_output=True, text=True)
    assert (done.returncode, "[gym]" in done.stderr) == (2, True)


def test_it_is_typed_and_holds_the_headers_and_highways_licence(venv):
    (package,) = venv.glob("lib/*/site-packages/rollick")
    for pattern in ("py.typed", "_native.pyi", "include/rollick/plugin.h", "**/LICENSE.highway"):
        assert list(package.glob(pattern)), pattern


def test_it_needs_only_its_own_files_and_the_language_runtimes(venv):
    (extension,) = venv.glob("lib/*/site-packages/rollick/_native*.so")
    libraries = dict(re.findall(r"(\S+?)\.so\S* => (.+)", output_of("ldd", extension, cwd=venv)))
    outside = {name for name, path in libraries.items() if not path.startswith(str(venv))}
    assert "librollick" in libraries
    assert outside <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}


def test_a_module_is_built_for_the_user_and_refused_once_rollick_has_changed(venv, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {
        "XDG_DATA_HOME": str(tmp_path / "my data"),
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    ranks = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", venv / "bin/rollick")

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)

    training = (*ranks, "train", "ppo", "cartpole", "--json")
    assert "which is not built; run 'rollick install mpi'" in run(*training).stderr
    done = run(venv / "bin/rollick", "install", "mpi", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["module"] == "mpi"
    folder = Path(json.loads(done.stdout)["folder"])
    assert folder.is_relative_to(tmp_path / "my data") and "Compiling" in done.stderr
    assert json.loads(run(*training).stdout)["best_return"] > 475

    failed = run("env", "CXX=false", venv / "bin/rollick", "install", "mpi")
    assert failed.returncode == 1 and "was not installed" in failed.stderr
    assert {path.name for path in folder.parent.iterdir()} == {".lock", "mpi"}
    assert (folder / "librollick_mpi.so").exists()

    (header,) = venv.glob("lib/*/site-packages/rollick/lib/rollick/sdk/src/core/ranks.h")
    header.write_text(header.read_text() + "// As a later release would have it.\n")
    assert "built for another rollick; run 'rollick install mpi'" in run(*training).stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["torch"], "has no torch"),
        (["trch"], "did you mean 'torch'"),
        (["mpi", "--python", "absent"], "cannot start absent"),
    ],
)
def test_install_says_what_it_lacks(venv, tmp_path, words, reason):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run([venv / "bin/rollick", "install", *words], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, reason in done.stderr) == (2, "", True), done.stderr
