import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_page_is_current():
    page = subprocess.check_output(
        [sys.executable, ROOT / "scripts/options_page.py", os.environ["ROLLICK_PROGRAM"]], text=True
    )
    assert (ROOT / "docs/options.md").read_text() == page, "write it again with scripts/options_page.py"
