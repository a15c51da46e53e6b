"""Under a launcher, with no mpi module."""

import os
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_it_refuses_to_run_copies_into_one_folder(rollick, tmp_path_factory, variable):
    built, bare = Path(rollick.launcher[0]), tmp_path_factory.mktemp("bare")
    for path in (built, *built.parent.glob("librollick.so*"), *built.parent.glob("librollick_runtime.so*")):
        shutil.copy(path, bare)
    rollick.launcher = (str(bare / built.name),)
    launched = os.environ | {variable: "8", "LD_LIBRARY_PATH": str(bare)}
    assert "scripts/build-mpi" in rollick.refuses("train ppo cartpole --out run", env=launched)
    assert "one process" in rollick.refuses("sweep ppo cartpole", env=launched)
    assert not any(rollick.folder.iterdir())
    for number, alone in enumerate(({"ROLLICK_MPI": "0"}, {variable: "1", "SLURM_NTASKS": "8"})):
        rollick.run(f"train ppo cartpole --steps 1 --out run{number}", env=launched | alone)
