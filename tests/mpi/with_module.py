"""Training on several ranks of this machine. `scripts/test --optional` runs this."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

PROGRAM = os.environ["ROLLICK_PROGRAM"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]
SHARED_MEMORY, TCP = ["--mca", "btl", "self,vader"], ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
ENDLESS = "train ppo cartpole --steps 1G run.checkpoint_seconds=0.2 eval.episodes=0 --out run"
TASKS = {
    "ppo": "ppo pendulum ppo.envs=6 ppo.horizon=64 ppo.minibatch=128 network.normalize_observations=true",
    "pool": "ppo tic-tac-toe selfplay.share=0.5 selfplay.every=300 ppo.envs=6 ppo.horizon=64 ppo.minibatch=128",
    "alphazero": "alphazero tic-tac-toe alphazero.games=24 alphazero.horizon=16 alphazero.replay=500",
    "muzero": "muzero cartpole muzero.envs=48 muzero.horizon=8 muzero.replay=500 muzero.reanalyze=0.5",
}


def on(ranks, rollick, *program):
    """The same folder's program, under mpirun."""
    rollick.launcher = (*MPIRUN, *SHARED_MEMORY, "-n", str(ranks)) * (ranks > 1) + (program or (PROGRAM,))
    return rollick


def weights(rollick, run):
    return load_file(rollick.folder / run / "policy.safetensors")


def ranks_of(job):
    """The children of the launcher that the test started, in the order of their ranks."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"PPid:\t{job.pid}\n" in (process / "status").read_text():
                found[re.search(rb"OMPI_COMM_WORLD_RANK=(\d+)", (process / "environ").read_bytes())[1]] = int(
                    process.name
                )
    return [found[rank] for rank in sorted(found)]


@pytest.mark.parametrize(
    "task",
    [
        "pendulum env.max_steps=50 network.normalize_observations=true ppo.normalize_rewards=true ppo.target_kl=0.0005",
        "connect-four selfplay.share=0.5 network.hidden=[32]",
        "cartpole-hidden",
        "cartpole --device torch-cpu",
        "gym:CartPole-v1",
    ],
)
def test_two_ranks_match_one(rollick, task):
    program = (sys.executable, "-P", "-m", "rollick") if "gym:" in task else ()
    task = f"train ppo {task} ppo.envs=8 ppo.horizon=64 ppo.minibatch=256 ppo.epochs=2 --steps 1400"
    task += " run.checkpoint_seconds=0"
    one, two = (on(ranks, rollick, *program).json(f"{task} eval.episodes=0 --out run{ranks}") for ranks in (1, 2))
    assert (one["steps"], one["mean_return"]) == (two["steps"], pytest.approx(two["mean_return"], rel=1e-4))
    for name, expected in weights(rollick, "run1").items():
        np.testing.assert_allclose(weights(rollick, "run2")[name], expected, rtol=1e-3, atol=2e-5, err_msg=name)
    for ours, theirs in zip(rollick.outcome_rows("run2"), rollick.outcome_rows("run1"), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-2, abs=1e-4)


@pytest.mark.parametrize(
    "task, scoring, key, least",
    [
        ("ppo cartpole", "eval run", "mean_return", 475),
        ("alphazero tic-tac-toe", "match tic-tac-toe run:0 random", "score", 0.85),
        ("muzero cartpole --until-return 100 --seconds 200", "eval run --episodes 10", "mean_return", 100),
    ],
)
def test_each_algorithm_learns_on_two_ranks(rollick, task, scoring, key, least):
    assert "2 ranks of 1 thread" in on(2, rollick).run(f"train {task} --threads 1 --out run").stderr
    assert on(1, rollick).json(scoring)[key] >= least


@pytest.mark.parametrize("name", TASKS)
def test_a_checkpoint_resumes_on_any_number_of_ranks(rollick, name):
    task = f"train {TASKS[name]} eval.every=500 eval.episodes=2 run.checkpoint_seconds=0"
    on(3 if name == "pool" else 2, rollick).run(f"{task} --steps 1500 --out whole")  # Three split the shards.
    rollick.run(f"{task} --steps 700 --out parts")
    shutil.copytree(rollick.folder / "parts", rollick.folder / "moved")
    rollick.run("resume parts --steps 1500")
    assert rollick.outcome("parts") == rollick.outcome("whole")

    for ranks in (4, 1, 2):
        on(ranks, rollick).run(f"resume moved --steps {rollick.metrics('moved')[-1]['step'] + 1}")
    rows, expected = rollick.metrics("moved"), rollick.metrics("whole")
    # The first rollout after the move comes from the same weights and envs, however they are shared.
    first = len(rows) - 3
    for key in ("step", "rollout/ep_rew_mean", "train/n_updates", "train/replay_size"):
        assert rows[first].get(key) == pytest.approx(expected[first].get(key), abs=2 * (key == "train/replay_size")), (
            key
        )


def test_over_tcp_with_a_folder_for_each_rank(rollick):
    for name in ("first", "second"):
        (rollick.folder / name).mkdir()
    (rollick.folder / "first/mine.toml").write_text("[ppo]\nlearning_rate = 2e-3\n")

    def apart(words):
        ranks = [
            ["-n", "1", "-wdir", rollick.folder / name, PROGRAM, *words.split(), "--json"]
            for name in ("first", "second")
        ]
        return json.loads(
            subprocess.run(
                [*MPIRUN, *TCP, *ranks[0], ":", *ranks[1]], stdout=subprocess.PIPE, check=True, timeout=300
            ).stdout
        )

    apart("train ppo cartpole --config mine.toml --steps 10k --out a")
    apart("train ppo cartpole --init a --steps 10k --out b")
    assert apart("resume b --steps 150k")["best_return"] > 475
    assert apart("distill b --steps 20k --out c")["student"]["parameters"] > 0
    assert not any((rollick.folder / "second").iterdir())
    ranks = json.loads((rollick.folder / "first/b/profile.json").read_text())["ranks"]
    waits = [each["communication_seconds"] for each in ranks["each"]]
    assert min(waits) > 0 and ranks["slowest"] == np.argmin(waits) and ranks["each"][1]["sums"]["bytes"] > 0


SCRIPT = """
import os, sys, time, gymnasium, rollick
RANK = int(os.environ["OMPI_COMM_WORLD_RANK"])
SIZES = {"envs": 4, "horizon": 64, "eval_episodes": 0}

class Uneven(gymnasium.Wrapper):
    steps = 0
    def step(self, action):
        Uneven.steps += 1
        if RANK == 1 and sys.argv[1] == "raise" and Uneven.steps > 500:
            raise ValueError("the wheel came off")
        time.sleep(0.001 * RANK)
        return super().step(action)

policy = rollick.train("ppo", lambda: Uneven(gymnasium.make("CartPole-v1")), 2048, out="run", **SIZES)
policy.save(f"rank{RANK}")
"""


def test_a_python_program_gets_the_same_policy_on_each_rank_and_the_slow_one_is_named(rollick):
    (rollick.folder / "script.py").write_text(SCRIPT)
    assert "the slowest is rank 1" in on(2, rollick, sys.executable).run("script.py go").stderr
    assert (rollick.folder / "rank0").read_bytes() == (rollick.folder / "rank1").read_bytes()


def test_an_error_on_one_rank_ends_the_job_with_its_cause(rollick):
    (rollick.folder / "script.py").write_text(SCRIPT)
    errors = on(2, rollick, sys.executable).run("script.py raise", status=1).stderr
    assert "rank 1 of 2" in errors and "the wheel came off" in errors


@pytest.mark.parametrize("fault", ["kill", "hang", "full disk", "terminate one", "terminate all"])
def test_a_fault_ends_the_job_and_it_resumes(rollick, fault):
    rollick.launcher = tuple(word for word in on(2, rollick).launcher if word != "--quiet")
    job = rollick.start(f"{ENDLESS} run.rank_timeout=3")
    rollick.wait_for("run/checkpoints/*.safetensors")
    first, second = ranks_of(job)
    if fault == "full disk":
        resource.prlimit(first, resource.RLIMIT_FSIZE, (1000, 1000))
    else:
        number = {"kill": signal.SIGKILL, "hang": signal.SIGSTOP}.get(fault, signal.SIGTERM)
        for rank in (first, second)[fault != "terminate all" :]:
            os.kill(rank, number)
    output, errors = job.communicate(timeout=60)
    cause = {"kill": "signal 9", "hang": "has not answered", "full disk": "rank 0 of 2.*File too large"}
    assert job.returncode != 0 and re.search(cause.get(fault, "Interrupted, and saved"), output + errors), errors
    while any(Path(f"/proc/{rank}/cwd").exists() for rank in (first, second)):
        time.sleep(0.01)
    saved = int(re.search(r"\d+", rollick.checkpoints("run")[-1].name)[0])
    if fault.startswith("terminate"):
        assert saved == rollick.metrics("run")[-1]["step"]
    assert f"from step {saved:,}" in rollick.run(f"resume run --steps {saved + 1}").stderr


def test_bad_input_is_one_line_for_the_whole_job(rollick):
    for words, expected in (
        ("train ppo cartpole ppo.envs=2 ppo.minibatch=8", "each of the 3 needs one"),
        ("train ppo cartpole ppo.gama=1", "ppo.gamma"),
        ("train ppo cartpole --config absent.toml", "absent.toml"),
        ("train q-learning lake", "one process"),
        ("resume absent", "no run folder"),
    ):
        assert expected in on(3, rollick).refuses(words)
    assert not any(rollick.folder.iterdir())


def test_ranks_that_are_not_bound_share_the_cores(rollick):
    cores = len(os.sched_getaffinity(0))
    rollick.launcher = (*MPIRUN, *SHARED_MEMORY, "--bind-to", "none", "-n", "2", PROGRAM)
    threads = int(re.search(r"2 ranks of (\d+) thread", rollick.run("train ppo cartpole --steps 1").stderr)[1])
    assert 1 <= threads <= max(cores // 2, 1)


def test_ranks_share_the_trials_of_solve_and_a_single_process_goes_on_with_them(rollick):
    command = "solve cartpole --steps 1M --algorithms ppo --threads 1"
    shared = on(2, rollick).run(f"{command} --out shared --json")
    assert "2 at a time" in shared.stderr
    result = json.loads(shared.stdout)
    assert all(trial["steps"] > 0 for trial in result["trials"])
    assert result["mean_return"] > 400

    job = rollick.start(f"{command} --out stopped")
    rollick.wait_for("stopped/trials/*-round1")
    os.kill(ranks_of(job)[1], signal.SIGKILL)
    assert job.wait() != 0
    assert on(1, rollick).json("resume stopped")["mean_return"] > 400
