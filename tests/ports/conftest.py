import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def ported(rollick):
    """The program of the build under test, under its emulator if it has one."""
    program = os.environ["ROLLICK_PROGRAM"]
    rollick.launcher = (
        *os.environ.get("ROLLICK_EMULATOR", "").split(),
        program if Path(program).exists() else f"{program}.exe",
    )
    return rollick


@pytest.fixture
def native(rollick):
    """This machine's own program, in the same folder."""
    return type(rollick)(rollick.folder, (ROOT / "build/release/rollick",))
