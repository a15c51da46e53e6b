"""`solve` on native envs. Where a test needs the same result each time, the budget counts steps."""

import json
import shutil
import signal
import time

import pytest

LAKE = "solve frozen-lake --steps 3M"


def state_of(rollick, run):
    return json.loads((rollick.folder / run / "solve.json").read_text())


def test_the_winner_is_an_ordinary_run_with_an_honest_return_and_a_config_that_repeats_it(rollick):
    result = rollick.json(f"{LAKE} --algorithms ppo,q-learning --out s")
    assert result["steps"] <= 3e6
    low, high = result["return_interval"]
    assert 0.6 < low < result["mean_return"] < high
    measured = rollick.json("eval s --episodes 20000")["mean_return"]
    assert measured == pytest.approx(result["mean_return"], abs=high - low)

    steps = sorted(trial["steps"] for trial in result["trials"])
    assert len(steps) > 8
    assert steps[-1] > 10 * steps[len(steps) // 2]
    assert not any(rollick.folder.glob("s/trials/*/checkpoints"))

    again = rollick.json(f"train {result['algorithm']} frozen-lake --config {result['config']} --out again")
    assert rollick.json("eval again --episodes 2000")["mean_return"] > 0.6
    assert rollick.json(f"resume s --steps {2 * again['steps']}")["steps"] >= 2 * again["steps"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_it_goes_on_after_a_stop_and_a_move_with_what_is_left_of_its_time(rollick, stop):
    (rollick.folder / "a").mkdir()
    (rollick.folder / "a/map").write_text("S..\n.H.\n..G")
    process = rollick.start("solve grid env.map=a/map --seconds 6 --threads 2 --out a/s")
    rollick.wait_for("a/s/solve.json")
    while state_of(rollick, "a/s")["round"] == 0:
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait() in (-signal.SIGKILL, 128 + signal.SIGTERM)
    (rollick.folder / "a").rename(rollick.folder / "b")
    before = state_of(rollick, "b/s")
    assert "solve has not ended" in rollick.refuses("eval b/s")
    assert "only --threads" in rollick.refuses("resume b/s --seconds 9")
    result = rollick.json("resume b/s")
    assert result["mean_return"] > 0.9
    assert result["seconds"] > before["spent"]["seconds"] > 0
    first_scores = [[trial["scores"][0] for trial in state["trials"]] for state in (before, state_of(rollick, "b/s"))]
    assert first_scores[0] == first_scores[1]
    assert rollick.json("eval b/s")["mean_return"] > 0.9


def test_the_same_command_gives_the_result_again_and_another_is_refused(rollick):
    command = "solve lake --steps 50k --algorithms q-learning --out s"
    first = rollick.json(command)
    files = rollick.files("s")
    assert rollick.json(command)["trials"] == first["trials"]
    assert "another search" in rollick.refuses(f"{command} --seed 1")
    assert rollick.files("s") == files


def test_trials_that_fail_are_reported_and_the_others_go_on(rollick):
    done = rollick.run("solve cartpole --steps 1M --algorithms ppo ppo.minibatch=1e6,128 --out s --json")
    result = json.loads(done.stdout)
    for trial in result["trials"]:
        assert (trial["error"] is not None) == (trial["settings"]["ppo.minibatch"] == "1e6")
    assert "trials failed; the first with: ppo.minibatch" in done.stderr
    assert result["mean_return"] > 400


def test_the_report_names_the_option_that_mattered(rollick, browser):
    result = rollick.json("solve cartpole --steps 3M --algorithms ppo learning_rate=0,3e-3 ppo.epochs=2 --out s")
    first = result["importance"][0]
    assert (first["option"], first["best"]) == ("ppo.learning_rate", "3e-3")
    page = browser.new_page()
    page.goto((rollick.folder / result["report"]).as_uri())
    assert page.locator("h2").all_inner_texts()[:3] == ["The winner", "What mattered", "What was tried"]
    assert page.locator("h2:text('What was tried') ~ .card").first.locator("tr").count() == len(result["trials"]) + 1


def test_a_game_is_won_by_search(rollick):
    result = rollick.json("solve tic-tac-toe --steps 60k --out s")
    assert result["algorithm"] == "alphazero"
    assert rollick.json("match tic-tac-toe s random --games 50")["losses"] <= 1


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("cartpole --seconds 0", "from 1 to"),
        ("cartpole --seconds soon", "takes a number"),
        ("cartpole --steps 10", "at least 1,000"),
        ("cartpole --algorithms sac", "needs continuous actions"),
        ("cartpole --algorithms pop", "did you mean 'ppo'"),
        ("cartpole gama=0.9", "did you mean 'gamma'"),
        ("cartpole gamma=0.9..2", "takes a number from 0 to 1"),
        ("cartpole sac.tau=0.1", "--algorithms sac"),
        ("cartpole run.seed=1", "solve sets run.seed itself"),
        ("grid env.slip=0,0.1", "scored alike"),
        ("maze --algorithms ppo,dqn", "cannot be compared"),
        ("none", "needs an env"),
    ],
)
def test_bad_input_is_refused_before_any_work(rollick, words, expected):
    assert expected in rollick.refuses(f"solve {words} --out s")
    assert not (rollick.folder / "s").exists()


def test_a_version_1_search_goes_on(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/solve-v1", rollick.folder / "s")
    assert rollick.json("resume s")["mean_return"] == pytest.approx(0.89)


def test_a_damaged_search_is_refused(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/solve-v1", rollick.folder / "s")
    state = state_of(rollick, "s") | {"alive": [1000]}
    (rollick.folder / "s/solve.json").write_text(json.dumps(state))
    assert "is damaged" in rollick.refuses("resume s")
