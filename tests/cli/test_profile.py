"""The table that ends a run, profile.json, the traces and TensorBoard's events."""

import json
import re
import signal

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def profile_of(rollick, run):
    return json.loads((rollick.folder / run / "profile.json").read_text())


def leaves(zones):
    for zone in zones:
        yield from leaves(zone["children"]) if zone["children"] else [zone]


def test_the_table_and_the_file_agree(rollick, small):
    table = rollick.run(f"{small} --steps 4096 --threads 2 --out a").stderr
    profile = profile_of(rollick, "a")
    for activity in ("env", "inference", "learning", "evaluation", "saving", "waiting", "setup"):
        share = float(re.search(rf"^  {activity} .* ([\d.]+)%", table, re.MULTILINE)[1])
        assert share == pytest.approx(100 * profile["breakdown"][activity] / profile["seconds"], abs=0.051)
    assert f"Bottleneck: {profile['advice']}" in table
    assert f"{profile['gflops']:.3g} GFLOP/s" in table
    assert (profile["state"], profile["first_step"], profile["last_step"]) == ("finished", 0, 4096)
    counters = profile["counters"]
    assert counters["inference_rows"] == 4096
    assert profile["gflops"] * 1e9 * (profile["seconds"] - profile["breakdown"]["setup"]) == pytest.approx(
        counters["inference_flop"] + counters["learning_flop"]
    )


def test_setting_up_and_closing_are_in_the_profile(rollick):
    trained = rollick.json("train q-learning lake --steps 1k --out a")
    profile = profile_of(rollick, "a")
    around = {zone["name"]: zone["seconds"] for zone in profile["zones"] if zone["activity"] == "setup"}
    assert around.keys() == {"set up", "close"}
    assert profile["seconds"] > trained["seconds"] + sum(around.values()) > trained["seconds"]


@pytest.mark.parametrize("threads", [1, 2])
def test_leaf_zones_account_for_the_run(rollick, repository, threads):
    rollick.run(
        "train ppo cartpole --config",
        repository / "configs/bench/ppo-wide.toml",
        *f"--steps 200k --threads {threads} --out a".split(),
    )
    profile = profile_of(rollick, "a")
    share = sum(zone["seconds"] for zone in leaves(profile["zones"])) / (threads * profile["seconds"])
    assert share == pytest.approx(profile["accounted"])
    assert 0.95 <= share <= 1.0001


def test_a_trace_nests_and_the_stacks_add_up(rollick, small):
    rollick.run(f"{small} --steps 2048 --threads 2 --trace --out a")
    trace = json.loads((rollick.folder / "a/trace.json").read_text())
    spans = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    assert sum(span["name"] == "iteration" for span in spans) == 8
    for thread in (1, 2):
        ends = []
        assert any(span["tid"] == thread and span["name"] == "env step" for span in spans)
        for span in (span for span in spans if span["tid"] == thread):
            while ends and ends[-1] <= span["ts"]:
                ends.pop()
            ends.append(span["ts"] + span["dur"])
            assert len(ends) == 1 or ends[-1] <= ends[-2]
    stacks = dict(line.rsplit(" ", 1) for line in (rollick.folder / "a/profile.folded").read_text().splitlines())
    assert "run;iteration;epoch;gradients;backward" in stacks
    assert sum(map(int, stacks.values())) == pytest.approx(2e6 * profile_of(rollick, "a")["seconds"], abs=len(stacks))


def test_a_long_trace_is_bounded_and_says_what_it_dropped(rollick, small):
    assert "of the last 100,000 zones" in rollick.run(f"{small} --steps 300k --threads 1 --trace --out a").stderr
    path = rollick.folder / "a/trace.json"
    assert path.stat().st_size < 10e6
    assert json.loads(path.read_text())["otherData"]["earlier_spans_dropped"] > 0


def assert_tensorboard_reads_the_metrics(rollick):
    assert len(list(rollick.folder.glob("a/events.out.tfevents.*"))) == 1
    events = EventAccumulator(
        str(rollick.folder / "a"), size_guidance={"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    rows = rollick.metrics("a")
    names = {name for row in rows for name in row} - {"step", "seconds"}
    assert (
        set(events.Tags()["scalars"])
        == names
        >= {"rollout/ep_rew_mean", "train/approx_kl", "eval/mean_reward", "time/fps"}
    )
    for name in names:
        expected = [(row["step"], np.float32(row[name])) for row in rows if name in row]
        assert [(event.step, event.value) for event in events.Scalars(name)] == expected


def test_tensorboard_reads_the_metrics_across_a_resume(rollick, small):
    rollick.run(f"{small} --steps 2048 --out a")
    assert_tensorboard_reads_the_metrics(rollick)
    rollick.run("resume a --steps 4096")
    assert_tensorboard_reads_the_metrics(rollick)
    assert profile_of(rollick, "a")["first_step"] == 2048


def test_tensorboard_forgets_what_came_after_the_checkpoint(rollick, small):
    rollick.run(f"{small} run.checkpoint_seconds=0 --steps 2048 --out a")
    for path in rollick.checkpoints("a")[1:]:
        path.unlink()
    [events] = rollick.folder.glob("a/events.*")
    events.write_bytes(events.read_bytes()[:-7])
    rollick.run("resume a --steps 3072")
    assert_tensorboard_reads_the_metrics(rollick)


def test_an_interrupted_run_has_its_profile_and_trace(rollick, small):
    process = rollick.start(f"{small} run.checkpoint_seconds=0 --steps 1e9 --trace --out a")
    rollick.wait_for("a/profile.json")
    assert profile_of(rollick, "a")["state"] == "running"
    process.send_signal(signal.SIGTERM)
    assert "Bottleneck" in process.communicate()[1]
    assert profile_of(rollick, "a")["state"] == "interrupted"
    assert json.loads((rollick.folder / "a/trace.json").read_text())["traceEvents"]
