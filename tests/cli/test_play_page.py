"""The pages of `play --web` and `tournament`, as headless Chromium shows them."""

import http.client
import json
import shutil
import signal
import urllib.parse

import psutil
import pytest
from playwright.sync_api import expect


def serve(program, words):
    process = program.start(f"play {words} --web --json --seed 1")
    return process, json.loads(process.stdout.readline())["url"]


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails if the page has an error or asks another place for anything."""
    context = browser.new_context()
    problems = []

    def open_page(address):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda request: address.rstrip("/") in request.url or problems.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert problems == []


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=60_000)
    return page.locator("#moves button").all_inner_texts()


def click(page, label):
    settled(page)
    page.get_by_role("button", name=label, exact=True).first.click()
    return settled(page)


@pytest.mark.parametrize("game", ["tic-tac-toe", "connect-four"])
def test_a_click_plays_a_hint_shows_values_and_undo_takes_back(rollick, visit, game):
    page = visit(serve(rollick, f"{game} mcts:500")[1])
    moves = click(page, "Play 5")
    assert (moves[0], len(moves)) == ("5", 2)
    click(page, "Hint")
    expect(page.locator("#board .best .value")).to_have_text(page.locator("#advice td").nth(1).inner_text())
    assert click(page, "Undo") == []
    page.get_by_label("Seat").select_option(index=1)
    assert len(click(page, "New game")) == 1


def test_azul_takes_a_tile_and_then_a_line(rollick, visit):
    page = visit(serve(rollick, "azul greedy env.players=3")[1])
    settled(page)
    take = page.locator(".source button").first.get_attribute("aria-label")
    click(page, take)
    moves = click(page, f"Play {take[5:]}5")
    assert (moves[0], len(moves)) == (f"{take[5:]}5", 3)
    assert page.locator(".player").first.locator(".line").nth(4).locator(f".tile.{take[-1]}").count() > 0


def test_narde_moves_a_checker_from_point_to_point(rollick, visit, tmp_path):
    (tmp_path / "r.txt").write_text("@21 24/22 22/21 @21 24/22 22/21 @65")
    page = visit(serve(rollick, "narde greedy --open r.txt")[1])
    for label in ("Last", "Point 24", "Point 18", "Point 21"):
        click(page, label)
    assert click(page, "Point 16")[4:6] == ["24/18", "21/16"]
    assert [page.get_by_label(f"Point {point}", exact=True).locator(".seat0").count() for point in (21, 18, 16)] == [
        0,
        1,
        1,
    ]


def test_any_other_game_has_a_plain_board_whose_text_stays_text(command, visit, repository, tmp_path):
    shutil.copy(repository / "examples/games/nim.py", tmp_path)
    (tmp_path / "odd.py").write_text(
        "from nim import Nim\nclass Odd(Nim):\n  def board(self, state): return '<b>x</b>'"
    )
    page = visit(serve(command, "game:odd:Odd random")[1])
    assert click(page, "Play a1")[0] == "a1"
    expect(page.locator("#board pre")).to_have_text("<b>x</b>")


def test_a_record_is_opened_stepped_through_judged_and_saved(rollick, visit, tmp_path):
    (tmp_path / "r.txt").write_text("5\n# player 1: <i>Ann</i>\n1 2 5 9 4 6 7\n")
    (tmp_path / "bad.txt").write_text("1 1")
    page = visit(serve(rollick, "tic-tac-toe mcts:200000")[1])
    settled(page)
    page.locator("#file").set_input_files(tmp_path / "bad.txt")
    expect(page.get_by_role("alert")).to_contain_text("bad.txt:1: move 2")
    page.locator("#file").set_input_files(tmp_path / "r.txt")
    expect(page.locator("#moves button")).to_have_count(1)
    settled(page)
    page.get_by_label("Game", exact=True).select_option(index=1)
    expect(page.locator("#players")).to_contain_text("<i>Ann</i>")
    click(page, "Next")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#board .O")).to_have_count(1)
    assert click(page, "Find mistakes") == ["1", "2?", "5", "9", "4", "6", "7"]
    expect(page.locator("#advice")).to_contain_text("5 is better")
    click(page, "Last")
    expect(page.locator("#status")).to_have_text("Player 1 wins.")
    with page.expect_download() as download:
        click(page, "Save")
    assert download.value.path().read_text().endswith("# returns: 1 -1\n1 2 5 9 4 6 7\n\n")


def test_the_server_is_on_loopback_answers_only_its_own_page_and_stops(rollick):
    process, address = serve(rollick, "azul random")
    port = urllib.parse.urlsplit(address).port
    assert [each.laddr for each in psutil.Process(process.pid).net_connections()] == [("127.0.0.1", port)]

    def status(path="/show", body="{}", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", path, body, {"Content-Type": "application/json"} | headers)
        return connection.getresponse().status

    assert (
        status(Host="other.example"),
        status(Origin="http://other.example"),
        status(**{"Content-Type": "text/plain"}),
    ) == (403, 403, 403)
    assert (
        status(body="{"),
        status("/play", '{"move": "no"}'),
        status("/new", '{"seat": 7}'),
        status("/choose", '{"game": -1}'),
    ) == (400,) * 4
    assert status() == 200
    assert "cannot listen" in rollick.refuses(f"play azul random --web --port {port}")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


def test_a_tournaments_page_charts_each_player(rollick, visit, tmp_path):
    rollick.run("tournament connect-four random greedy mcts:50 --games 20 --out t.html")
    page = visit((tmp_path / "t.html").as_uri())
    places = [circle.bounding_box()["x"] for circle in page.locator("circle").all()]
    assert (len(places), places) == (3, sorted(places, reverse=True))
    expect(page.locator("tr").last).to_contain_text("3. random")
