"""Makes the manual's pictures of the report and of a board, by training for a moment and looking through Chromium."""

import io
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

ROOT = Path(__file__).parents[1]
PROGRAM = (sys.executable, "-P", "-m", "rollick")
FIRST_CHART = 'h2:text-is("Learning") ~ .grid > .card'


def rollick(folder: Path, words: str) -> None:
    subprocess.run([*PROGRAM, *words.split()], cwd=folder, capture_output=True, check=True)


def save(page: Page, path: Path, first: str, last: str) -> None:
    """The part of the page from the top of one element to the bottom of another. Few colours keep the file small."""
    top, bottom = (page.locator(selector).first.bounding_box() for selector in (first, last))
    if top is None or bottom is None:
        raise RuntimeError(f"the page does not show {first} and {last}")
    whole = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    part = whole.crop((0, max(top["y"] - 12, 0), whole.width, bottom["y"] + bottom["height"] + 12))
    part.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def report_pictures(page: Page, scratch: Path, out: Path) -> None:
    env = re.search(r"```python\n(# greenhouse.py\n.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    (scratch / "greenhouse.py").write_text(env[1] if env else "")
    rollick(scratch, "train ppo greenhouse.py --steps 200k --out first")
    rollick(scratch, "report first")
    page.goto((scratch / "first/report.html").as_uri())
    save(page, out / "report.png", "h1", FIRST_CHART)

    for algorithm, steps in (("ppo", "200k"), ("sac", "30k")):
        rollick(scratch, f"train {algorithm} pendulum --steps {steps} --out {algorithm}")
    rollick(scratch, "report ppo sac --out both.html")
    page.goto((scratch / "both.html").as_uri())
    save(page, out / "curves.png", ".legend", FIRST_CHART)


def board_picture(page: Page, out: Path) -> None:
    words = ["play", "connect-four", "mcts:20000", "--web", "--json", "--seed", "1"]
    with subprocess.Popen([*PROGRAM, *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            page.goto(json.loads(server.stdout.readline() if server.stdout else "")["url"])
            for button in ("Play 4", "Play 4", "Play 3", "Hint"):
                expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=60_000)
                page.get_by_role("button", name=button, exact=True).first.click()
            expect(page.locator("#board .best")).to_be_visible(timeout=60_000)
            save(page, out / "board.png", "body", "#board")
        finally:
            server.send_signal(signal.SIGINT)


def main(out: Path) -> None:
    out.mkdir(exist_ok=True)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 940, "height": 700})
        report_pictures(page, Path(scratch), out)
        board_picture(page, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/pictures")
