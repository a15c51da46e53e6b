"""What scripts write into the docs is up to date."""

import runpy
import subprocess
import sys

from doc_pages import ROOT
from PIL import Image


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/reference_pages.py")["pages"]().items():
        assert path.read_text() == text, "write it again with scripts/reference_pages.py"


def test_the_figures_and_the_chart_are_those_of_the_file_of_results(tmp_path):
    publish = runpy.run_path(ROOT / "bench/publish.py")
    for path, text in publish["pages"]().items():
        assert path.read_text() == text, "write it again with bench/publish.py"
    publish["draw_chart"](tmp_path / "chart.svg")
    for chart in (tmp_path / "chart.svg", publish["CHART"]):
        assert all(f">{publish['speed_text'](cases)}<" in chart.read_text() for _, _, cases in publish["headlines"]())


def test_a_speed_is_over_the_fastest_peer_whether_a_rate_or_a_time_is_measured():
    publish = runpy.run_path(ROOT / "bench/publish.py")
    ours, *peers = (publish["Measurement"](str(middle), [1, middle, 99]) for middle in (8, 2, 4))
    assert (
        publish["speed_text"]([publish["Case"]("", [ours], peers, unit) for unit in ("steps/s", "ms")])
        == "0.2x to 2.0x"
    )


def test_the_script_makes_each_picture_and_they_are_small(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/pictures.py", tmp_path], check=True)
    for kept in (ROOT / "docs/pictures").glob("*.png"):
        assert len(Image.open(tmp_path / kept.name).getcolors()) > 16
    assert max(kept.stat().st_size for kept in (ROOT / "docs/pictures").iterdir()) < 60_000
