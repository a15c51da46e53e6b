"""Nothing is lost to a signal, a kill, a full disk or a damaged file."""

import json
import os
import resource
import signal
import time

import pytest

EACH_ITERATION = "run.checkpoint_seconds=0"


def assert_resumes_exactly(rollick, small, run="a"):
    steps = max([int(path.stem.removeprefix("step-")) for path in rollick.checkpoints(run)], default=0) + 1024
    done = rollick.run(f"resume {run} --steps {steps}")
    rollick.run(f"{small} --steps {steps} --out {run}-whole")
    assert rollick.outcome(run) == rollick.outcome(f"{run}-whole")
    return done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_exits(rollick, small, stop):
    process = rollick.start(
        f"{small} --steps 1e9 --out a --json", preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)
    )
    rollick.wait_for("a/metrics.jsonl")
    process.send_signal(stop)
    output, errors = process.communicate()
    assert process.returncode == 128 + stop
    assert json.loads(output)["interrupted"]
    assert errors.endswith("Next: rollick resume a\n")
    assert rollick.json("eval a --episodes 1")["episodes"] == 1
    assert_resumes_exactly(rollick, small)


def test_a_second_interrupt_exits_without_finishing_the_iteration(rollick):
    process = rollick.start("train ppo cartpole ppo.horizon=100k ppo.epochs=10k --out a")
    rollick.wait_for("a/metrics.jsonl")
    for _ in range(2):
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == 128 + signal.SIGINT
    assert rollick.checkpoints("a") == []


def test_an_abandoned_iteration_leaves_a_checkpoint_from_which_resume_is_exact(rollick):
    slow = "train ppo cartpole ppo.epochs=10k ppo.minibatch=16 run.schedule_steps=1e9"
    assert "saved as it was at step 0" in rollick.run(f"{slow} --seconds 0.01 --out a").stderr
    rollick.run("resume a --steps 4k ppo.epochs=1 --out branch")
    rollick.run(f"{slow} ppo.epochs=1 --steps 4k --out whole")
    assert rollick.outcome("branch")[1] == rollick.outcome("whole")[1]


@pytest.mark.parametrize("victim", ["checkpoints/*.tmp", "policy.safetensors.*.tmp"])
def test_a_kill_during_a_save_loses_nothing(rollick, small, victim):
    large = f"{small} network.hidden=[256,256]"
    process = rollick.start(f"{large} {EACH_ITERATION} --steps 1e9 --out a")
    rollick.wait_for("a/policy.safetensors")
    rollick.kill_while_writing(process, f"a/{victim}")
    assert rollick.json("eval a --episodes 1")["episodes"] == 1
    assert "note" not in assert_resumes_exactly(rollick, large)
    assert not any(rollick.folder.glob("a/**/*.tmp"))


def test_a_run_killed_before_its_first_checkpoint_starts_over(rollick, small):
    rollick.run(f"{small} --steps 512 --out earlier")
    (rollick.folder / "a").mkdir()
    for name in ("config.toml", "metrics.jsonl"):
        (rollick.folder / "earlier" / name).rename(rollick.folder / "a" / name)
    assert "starts over" in assert_resumes_exactly(rollick, small)


@pytest.mark.parametrize(("limit", "victim"), [(6_000, "checkpoints"), (40_000, "metrics.jsonl")])
def test_a_full_disk_stops_with_its_cause_and_loses_nothing(rollick, small, limit, victim):
    rollick.run(f"{small} {EACH_ITERATION} --steps 512 --out a")
    done = rollick.run(
        "resume a --steps 1e9", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert f"error: cannot write a/{victim}" in done.stderr
    assert not any(rollick.folder.glob("a/**/*.tmp"))
    assert_resumes_exactly(rollick, small)


def flip_last_byte(data):
    return data[:-1] + bytes([data[-1] ^ 1])


DAMAGE = [flip_last_byte, lambda data: data[: len(data) // 2], lambda data: b"", lambda data: bytes(len(data))]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(rollick, small, damage):
    rollick.run(f"{small} {EACH_ITERATION} --steps 2048 --out a")
    assert [path.stem[-4:] for path in rollick.checkpoints("a")] == ["1536", "1792", "2048"]
    newest = rollick.checkpoints("a")[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    errors = assert_resumes_exactly(rollick, small)
    assert "using the earlier checkpoint" in errors
    assert "from step 1,792" in errors


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_policy_is_refused_and_resume_writes_it_again(rollick, small, damage):
    rollick.run(f"{small} --steps 512 --out a")
    policy = rollick.folder / "a/policy.safetensors"
    whole = policy.read_bytes()
    policy.write_bytes(damage(whole))
    assert "a/policy.safetensors is damaged" in rollick.refuses("eval a")
    rollick.run("resume a")
    assert policy.read_bytes() == whole


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda path: path.write_bytes(b"rubbish"), "no earlier checkpoint is whole"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'"version":"2"', b'"version":"9"')), "upgrade"),
        (lambda path: path.unlink(), "lost its checkpoints"),
    ],
)
def test_with_no_usable_checkpoint_resume_touches_nothing(rollick, small, change, expected):
    rollick.run(f"{small} {EACH_ITERATION} --steps 512 --out a")
    for path in rollick.checkpoints("a"):
        change(path)
    before = rollick.files("a")
    assert expected in rollick.refuses("resume a --steps 1k")
    assert rollick.files("a") == before


def test_two_processes_cannot_share_a_run(rollick, small):
    rollick.start(f"{small} --steps 1e9 --out a")
    rollick.wait_for("a/metrics.jsonl")
    assert "in use by another process" in rollick.refuses("resume a")


def test_closed_output_pipes_lose_nothing(rollick, small):
    ours, theirs = os.pipe()
    os.close(ours)
    assert rollick.start(f"{small} --steps 1024 --out a", stdout=theirs, stderr=theirs).wait() == 0
    assert rollick.metrics("a")[-1]["step"] == 1024
    assert_resumes_exactly(rollick, small)


def test_closed_standard_streams_do_not_write_into_the_run(rollick, small):
    rollick.start(f"{small} --steps 1024 --out a", preexec_fn=lambda: os.closerange(0, 3)).wait()
    assert_resumes_exactly(rollick, small)
