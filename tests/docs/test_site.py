"""The manual as a site."""

import subprocess
import sys

import pytest
from doc_pages import ROOT


def test_the_site_builds_strictly_and_fits_a_phone(tmp_path, browser):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or pytest.fail(request.url))
    for name in ("index", "tutorial", "performance", "python-api", "proofs"):
        page.goto((tmp_path / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), name
        assert "```" not in page.inner_text("body") and "|---" not in page.inner_text("body"), name
    page.close()
