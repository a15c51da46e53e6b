"""The example notebook, run by a real kernel and shown by Chromium."""

import nbclient
import nbconvert
import nbformat
import pytest
from playwright.sync_api import expect


class Client(nbclient.NotebookClient):
    updates = 0

    def process_message(self, message, *rest):
        self.updates += message["msg_type"] == "update_display_data"
        return super().process_message(message, *rest)


@pytest.fixture
def executed(repository, tmp_path, monkeypatch):
    for name, value in {"SDL_VIDEODRIVER": "dummy", "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    client = Client(nbformat.read(repository / "examples/notebook/cartpole.ipynb", 4), timeout=300)
    client.execute()
    return client


def test_the_notebook_shows_live_progress_a_summary_and_a_video(executed, browser):
    assert executed.updates > 0
    outputs = [output for cell in executed.nb.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "stream"] == []
    page = browser.new_page()
    page.set_content(nbconvert.HTMLExporter(template_name="basic").from_notebook_node(executed.nb)[0])
    expect(page.locator("progress")).to_have_attribute("value", "1.000")
    expect(page.get_by_role("img", name="Learning curve").locator("polyline")).to_have_count(2)
    expect(page.get_by_role("row", name="Layers")).to_contain_text("dense 64 tanh")
    page.locator("video").scroll_into_view_if_needed()  # Only a video in sight plays by itself.
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert page.locator("video").evaluate("video => video.videoWidth") == 600
    expect(page.get_by_text("Comparison(difference=")).to_be_visible()
