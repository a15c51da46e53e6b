"""The HTML report, as headless Chromium shows it."""

import json
import shutil

import pytest
from playwright.sync_api import expect


@pytest.fixture
def show(rollick, browser):
    """Reports on runs and opens the page. The test fails if the page has an error or asks for anything."""
    context = browser.new_context(offline=True)
    problems = []

    def open_report(*runs, width=1200, path=None):
        path = rollick.folder / (path or rollick.json("report", *runs)["report"])
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        assert not any(word in page.inner_text("main") for word in ("NaN", "undefined", "Infinity", "[object"))
        return page

    yield open_report
    context.close()
    assert problems == []


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


@pytest.mark.parametrize("width", [1200, 360])
def test_one_run_shows_curves_losses_time_and_options(rollick, small, show, width):
    result = rollick.json(f"{small} --steps 4096 --out a")
    page = show("a", width=width)
    for title in ("Training return against steps", "Training return against seconds", "train/value_loss"):
        expect(card(page, title).locator("polyline")).to_have_count(1)
    assert f"{result['mean_return'] / 1000:.4g}k" in page.inner_text(".figures")
    assert json.loads((rollick.folder / "a/profile.json").read_text())["advice"] in page.inner_text(".advice")
    assert "[16, 16]" in page.inner_text(".options")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    losses = card(page, "train/value_loss")
    losses.locator("svg").hover()
    expect(losses.locator(".tip")).to_contain_text("steps")


def test_the_flame_graph_zooms_in_and_out(rollick, small, show):
    rollick.run(f"{small} --steps 4096 --threads 1 --out a")
    flame = show("a").locator(".flame")
    whole = flame.bounding_box()["width"]
    collect = flame.locator("[title^='collect:']")
    before = collect.bounding_box()["width"]
    collect.dispatch_event("click")
    assert before < collect.bounding_box()["width"] == pytest.approx(whole, abs=1)
    expect(flame.locator("[title^='gradients:']")).to_have_count(0)
    flame.locator("[title^='run:']").click()
    assert collect.bounding_box()["width"] == before


def test_seeds_make_a_band_and_differing_options_are_listed(rollick, small, show):
    runs = [
        rollick.json(f"{small} ppo.gamma={gamma} --seed {seed} --steps 4096")["run"]
        for gamma, seed in [(0.9, 1), (0.9, 2), (0.9, 3), (0.5, 1)]
    ]
    page = show(*runs, runs[0] + "/", width=360)
    curves = card(page, "Training return against steps")
    expect(curves.locator("polyline")).to_have_count(2)
    expect(curves.locator("polygon")).to_have_count(1)
    returns = [rollick.metrics(run)[-1]["rollout/ep_rew_mean"] for run in runs[:3]]
    last = page.evaluate("band(groups[0], 'rollout/ep_rew_mean', 0).at(-1)")
    assert last == pytest.approx([4096, sum(returns) / 3, min(returns), max(returns)], rel=1e-5)
    assert card(page, "Options that differ").locator("th").all_inner_texts() == ["Runs", "run.seed", "ppo.gamma"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="ppo.gamma=0.9 (3 seeds)").click()
    expect(curves.locator("polygon")).to_have_count(0)


def test_a_grid_has_its_heat_map_and_reward_curve(rollick, show):
    rollick.run("train q-learning lake --out a")
    page = show("a", width=360)
    expect(page.locator(".heat rect")).to_have_count(25)
    assert page.locator(".heat g").first.locator("text").all_text_contents() == ["S→", "-5.26"]
    expect(card(page, "Training return against steps").locator("polyline")).to_have_count(1)


def test_a_sweeps_page_has_its_ranking(rollick, show):
    result = rollick.json("sweep q-learning lake q.learning_rate=0,0.5 --seeds 2")
    page = show(path=result["report"])
    assert page.locator("h2:text('Ranking') + .card tr").nth(1).inner_text().split()[-1] == "0.5"
    expect(card(page, "Training return against steps").locator("polygon")).to_have_count(2)


def test_names_stay_text(rollick, small, show):
    names = ["<script>", "<!--<script>alert(1)", '"><img src=x onerror=alert(1)>{{data}}']
    for name in names:
        rollick.run(f"{small} --steps 256 --out", name)
    with (rollick.folder / "<script>/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step":300,"seconds":9,"</script><img src=x>":1}\n')
    page = show(*names)
    for name in [*names, "</script><img src=x>"]:
        assert name in page.inner_text("main")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_a_run_in_progress_and_then_killed(rollick, small, show):
    process = rollick.start(f"{small} --steps 1e9 --out a")
    rollick.wait_for("a/profile.json")
    assert "still running, or killed" in show("a").inner_text("main")
    assert process.poll() is None
    process.kill()
    process.wait()
    with (rollick.folder / "a/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step":99999')
    page = show("a")
    expect(card(page, "train/value_loss").locator("polyline")).to_have_count(1)
    expect(page.locator(".advice")).to_contain_text("Bottleneck")


def test_a_run_with_only_a_config_and_one_with_damaged_files(rollick, small, show):
    rollick.run(f"{small} --steps 512 --out a")
    (rollick.folder / "bare").mkdir()
    shutil.copy(rollick.folder / "a/config.toml", rollick.folder / "bare")
    assert "No iteration has ended yet" in show("bare").inner_text("main")
    (rollick.folder / "a/profile.json").write_text('{"version": 1, "sec')
    metrics = rollick.folder / "a/metrics.jsonl"
    metrics.write_text("rubbish\n" + metrics.read_text())
    notices = rollick.run("report a").stderr
    assert "left out 1 damaged line" in notices
    assert "profile.json is damaged" in notices
    expect(card(show("a", "bare"), "train/value_loss").locator("polyline")).to_have_count(1)


def test_a_version_1_run_still_reports(repository, show):
    page = show(repository / "tests/fixtures/run-v1", "--out", "old.html")
    expect(page.locator(".advice")).to_contain_text("Bottleneck")


def test_a_million_rows_make_a_small_page(rollick, small, show):
    rollick.run(f"{small} --steps 2048 --out a")
    row = {name: value for name, value in rollick.metrics("a")[-1].items() if name not in ("step", "seconds")}
    rest = json.dumps(row)[1:]
    with (rollick.folder / "a/metrics.jsonl").open("w") as metrics:
        metrics.writelines(f'{{"step":{i * 256},"seconds":{i / 7},{rest}\n' for i in range(1, 1_000_001))
    assert "256M" in show("a").inner_text(".figures")
    (rollick.folder / "a/metrics.jsonl").unlink()
    assert (rollick.folder / "a/report.html").stat().st_size < 2e6


def test_bad_input_is_refused_and_no_part_of_a_run_is_replaced(rollick, small):
    rollick.run(f"{small} --steps 256 --out a")
    before = rollick.files("a")
    assert "no run folder missing" in rollick.refuses("report a missing")
    assert "not a run folder" in rollick.refuses("report a/policy.safetensors")
    assert "cannot write" in rollick.refuses("report a --out nowhere/page.html")
    for out in ("a/metrics.jsonl", "a"):
        assert "choose another --out" in rollick.refuses(f"report a --out {out}")
    assert rollick.files("a") == before
    (rollick.folder / "a/profile.json").write_text('{"version": 2}')
    assert "upgrade rollick" in rollick.refuses("report a")
