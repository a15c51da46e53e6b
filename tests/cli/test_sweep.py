import json
import shutil
import signal
import statistics

import pytest

SWEEP = "sweep ppo cartpole ppo.learning_rate=0,1e-3,1e-2 network.hidden=[8],[16,16] --seeds 3 --steps 100k"


def test_it_ranks_by_mean_and_its_winning_config_repeats_a_trial(rollick):
    result = rollick.json(f"{SWEEP} --out s")
    ranking = result["ranking"]
    means = [each["mean_return"] for each in ranking]
    assert (result["trials"], means) == (18, sorted(means, reverse=True))
    assert [each["settings"]["ppo.learning_rate"] for each in ranking[-2:]] == ["0", "0"]
    for each in ranking:
        assert each["mean_return"] == pytest.approx(statistics.mean(each["returns"]))
        assert each["interval"] == pytest.approx(4.303 * statistics.stdev(each["returns"]) / 3**0.5)
    rollick.run(f"train ppo cartpole --config {result['best_config']} --seed 1 --out again")
    assert rollick.outcome("again") == rollick.outcome(result["best_run"])
    assert rollick.json("eval again --seed 1")["mean_return"] == ranking[0]["returns"][0]


@pytest.mark.parametrize(
    ("stop", "again"),
    [(signal.SIGKILL, "resume s"), (signal.SIGTERM, f"{SWEEP} --out s --threads 1")],
    ids=["kill", "term"],
)
def test_it_gives_the_same_table_when_stopped_and_resumed(rollick, stop, again):
    process = rollick.start(f"{SWEEP} --out s")
    rollick.wait_for("s/trials/003-*/metrics.jsonl")
    process.send_signal(stop)
    assert process.wait() in (-signal.SIGKILL, 128 + signal.SIGTERM)
    assert not (rollick.folder / "s/best.toml").exists()
    finished = {path: path.stat().st_mtime_ns for path in rollick.folder.glob("s/trials/*/score.json")}
    assert rollick.json(again)["ranking"] == rollick.json(f"{SWEEP} --out whole")["ranking"]
    assert finished
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_stopping_early_drops_poor_settings_and_leaves_the_others_as_they_would_have_been(rollick):
    command = "sweep ppo cartpole ppo.learning_rate=0,1e-7,3e-3 ppo.gamma=0.9,0.95,0.99 --seeds 2 --steps 60k"
    ranking = rollick.json(f"{command} --stop-early --out s")["ranking"]
    assert [each["share_trained"] for each in ranking] == pytest.approx([1] * 3 + [1 / 3] * 6)
    assert {each["settings"]["ppo.learning_rate"] for each in ranking[:3]} == {"3e-3"}
    assert rollick.metrics("s/trials/001-seed1")[-1]["step"] < 25_000
    assert ranking[:3] == rollick.json(f"{command} --out whole")["ranking"][:3]
    assert rollick.json("resume s")["ranking"] == ranking
    assert "give --steps" in rollick.refuses("sweep q-learning lake q.epsilon=0.1,0.2 --stop-early")


def test_it_carries_on_past_a_setting_that_cannot_run(rollick):
    done = rollick.run("sweep ppo cartpole ppo.minibatch=1e6,128 --seeds 2 --steps 1k")
    assert "0, 2 failed" in done.stdout
    assert "Rank 2 failed: ppo.minibatch is 1000000" in done.stdout


def test_a_random_search_works_for_q_learning_too(rollick):
    ranking = rollick.json(
        "sweep q-learning frozen-lake q.epsilon=0.1..0.9 q.learning_rate=log:1e-3..1 --samples 5 --seeds 1 --steps 50k"
    )["ranking"]
    assert len({each["settings"]["q.epsilon"] for each in ranking}) == 5
    assert ranking[0]["interval"] is None


def test_a_folder_holds_one_sweep_and_nothing_replaces_it(rollick):
    rollick.run("sweep q-learning lake q.epsilon=0.1,0.2 --out s")
    before = rollick.files("s")
    assert "another sweep" in rollick.refuses("sweep q-learning lake q.epsilon=0.1,0.3 --out s")
    assert "already holds" in rollick.refuses("train q-learning lake --out s")
    assert "only --threads" in rollick.refuses("resume s --steps 1M")
    assert "is a sweep" in rollick.refuses("eval s")
    assert rollick.files("s") == before
    (rollick.folder / "s/sweep.json").write_text('{"version": 1')
    assert "is damaged" in rollick.refuses("resume s")


def test_a_changed_map_is_refused(rollick):
    command = "sweep q-learning grid env.map=m q.epsilon=0.1,0.2 --steps 1k --out s"
    (rollick.folder / "m").write_text("S.G")
    rollick.run(command)
    (rollick.folder / "m").write_text("S..G")
    for again in (command, "resume s"):
        assert "changed since the sweep began" in rollick.refuses(again)


def test_a_report_of_many_folders_leaves_a_sweep_out(rollick):
    rollick.run("sweep q-learning lake --out s")
    rollick.run("train q-learning lake --out a")
    assert "s is a sweep" in rollick.run("report s a").stderr
    assert (rollick.folder / "a/report.html").exists()


def test_a_version_1_sweep_goes_on(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/sweep-v1", rollick.folder / "s")
    stored = json.loads((rollick.folder / "s/trials/001-seed1/score.json").read_text())
    by_rate = {each["settings"]["q.learning_rate"]: each for each in rollick.json("resume s")["ranking"]}
    assert by_rate["0.1"]["return_while_learning"] == stored["while_learning"]
    assert by_rate["0.5"]["returns"] == [-7]
