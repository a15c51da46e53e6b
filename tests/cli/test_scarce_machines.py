"""Machines with no locks, no room on the disk, or little memory; and names that a terminal would obey."""

import json
import os
import resource
import shlex
import subprocess

import pytest


def limited(kind, limit):
    return lambda: resource.setrlimit(kind, (limit, limit))


@pytest.mark.parametrize("cause", ["ENOSYS", "ENOLCK", "524"])
def test_a_file_system_with_no_locks_gets_a_notice(rollick, cause):
    shim = rollick.folder / "shim.so"
    source = f"#include <errno.h>\nint flock(int file, int how) {{ errno = {cause}; return -1; }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=source, text=True, check=True)
    for command in ("train q-learning lake --steps 1k --out a", "resume a --steps 2k"):
        assert "note: cannot lock a" in rollick.run(command, env=os.environ | {"LD_PRELOAD": str(shim)}).stderr


@pytest.mark.parametrize(
    "command",
    [
        "train ppo cartpole --out b",
        "resume a --steps 10k --out b",
        "sweep ppo cartpole --out b",
        "solve cartpole --seconds 1 --out b",
        "report a",
        "export a --out b.onnx",
        "distill a --out b",
        "mine demo --out rules.txt",
    ],
)
def test_a_full_disk_is_status_1(rollick, command):
    rollick.run("train ppo cartpole --steps 1 --out a")
    done = rollick.run(command, status=1, preexec_fn=limited(resource.RLIMIT_FSIZE, 0))
    assert "error: cannot write" in done.stderr


def test_a_file_that_ends_in_tmp_outlasts_an_export_and_a_resume(rollick):
    rollick.run("train ppo cartpole --steps 1 --out a")
    own = [rollick.folder / "b.safetensors.tmp", rollick.folder / "a/policy.safetensors.tmp"]
    for path in own:
        path.write_text("mine")
    rollick.run("export a --out b.safetensors")
    rollick.run("resume a --steps 5k")
    assert [path.read_text() for path in own] == ["mine", "mine"]


@pytest.mark.parametrize("command", ["moves connect-four", "analyze connect-four random --threads 1"])
def test_positions_are_streamed(rollick, command):
    count = 80_000
    (rollick.folder / "many").write_text("4455\n" * count)
    done = rollick.run(f"{command} --positions many --json", preexec_fn=limited(resource.RLIMIT_AS, 100_000_000))
    assert len(json.loads(done.stdout)["positions"]) == count


def test_a_bad_position_far_down_a_file_is_refused_before_any_output(rollick):
    (rollick.folder / "many").write_text("4455\n" * 5000 + "9\n")
    assert "many:5001" in rollick.refuses("moves connect-four --positions many")


def test_running_out_of_memory_is_one_clear_line(rollick):
    rollick.run("train q-learning lake --steps 1k --out a")
    (rollick.folder / "a/metrics.jsonl").write_text(
        json.dumps({"step": 1, "seconds": 1, "x": [[0]] * 2_000_000}) + "\n"
    )
    for megabytes in (60, 80, 100, 120):
        done = rollick.run("report a", status=1, preexec_fn=limited(resource.RLIMIT_AS, megabytes * 1_000_000))
        assert done.stderr.startswith("error: out of memory")
        assert done.stderr.count("\n") == 1


def test_a_name_cannot_command_the_terminal_and_its_next_command_still_works(rollick):
    name = "a\x1b[2J\x9b\nb"
    trained = rollick.run("train alphazero tic-tac-toe --steps 1 --out", name)
    others = [rollick.run("report", name), rollick.run("match tic-tac-toe --games 2", name, "random")]
    for done in (trained, *others):
        assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr)
        assert "\nb" not in done.stdout
    pasted = trained.stdout.splitlines()[-1].replace("Next: rollick", shlex.join(rollick.launcher))
    assert subprocess.run(["bash", "-c", pasted], cwd=rollick.folder, capture_output=True).returncode == 0
