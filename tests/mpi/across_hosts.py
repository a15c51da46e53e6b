"""Training on two network namespaces, which only TCP joins. `scripts/test --optional` runs this."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

PROGRAM = os.environ["ROLLICK_PROGRAM"]
ADDRESSES = ("192.0.2.1", "192.0.2.2")  # These are kept for documentation, and neither host has a route to any other.
TASK = "train ppo cartpole ppo.envs=8 ppo.horizon=64 ppo.minibatch=256 eval.episodes=0"


def ip(words):
    return subprocess.run(["ip", *words.split()], capture_output=True, text=True, check=True).stdout


def processes_in(host):
    return [int(word) for word in ip(f"netns pids {host}").split()]


@pytest.fixture
def hosts(rollick):
    """Two namespaces with a cable between them. `rollick` then starts a rank in each."""
    first, second = names = [f"rollick-{os.getpid()}-{index}" for index in (0, 1)]
    if subprocess.run(["ip", "netns", "add", first], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user may not make network namespaces")
    try:
        ip(f"netns add {second}")
        ip(f"link add cable netns {first} type veth peer name cable netns {second}")
        for name, address in zip(names, ADDRESSES, strict=True):
            for words in (f"address add {address}/24 dev cable", "link set cable up", "link set lo up"):
                ip(f"-n {name} {words}")
        # It stands in for ssh. The second host has a name of its own, so that MPI does not take the two for one.
        agent = rollick.folder / "agent"
        agent.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {second} unshare --uts sh -c "hostname second; $*"\n')
        agent.chmod(0o755)
        settings = {"plm_rsh_agent": agent, "btl": "self,tcp", "btl_tcp_if_include": "cable", "pml": "ob1"}
        settings |= {"oob_tcp_if_include": "cable", "mpi_yield_when_idle": 1, "rtc": "^hwloc"}
        launcher = ["ip", "netns", "exec", first, "mpirun", "--allow-run-as-root", "--bind-to", "none"]
        launcher += [word for name, value in settings.items() for word in ("--mca", name, str(value))]
        rollick.launcher = (*launcher, "--host", ",".join(ADDRESSES), "-n", "2", PROGRAM)
        yield names
    finally:
        for name in names:
            for process in processes_in(name) if Path("/run/netns", name).exists() else ():
                subprocess.run(["kill", "-KILL", str(process)], capture_output=True, check=False)
            subprocess.run(["ip", "netns", "delete", name], capture_output=True, check=False)


def test_two_hosts_learn_as_one_process_does_and_their_gradients_cross_the_network(rollick, hosts):
    two = rollick.json(f"{TASK} --steps 4096 --threads 1 --out two")
    ranks = json.loads((rollick.folder / "two/profile.json").read_text())["ranks"]["each"]
    assert ranks[1]["host"] == "second" != ranks[0]["host"]
    (cable,) = json.loads(ip(f"-n {hosts[1]} -json -statistics link show cable"))
    assert cable["stats64"]["tx"]["bytes"] > ranks[1]["sums"]["bytes"] / 2 > 100_000
    rollick.launcher = (PROGRAM,)
    assert rollick.json(f"{TASK} --steps 4096 --out one")["mean_return"] == pytest.approx(two["mean_return"], rel=1e-3)


def test_killing_the_rank_on_the_other_host_ends_the_job_and_it_resumes(rollick, hosts):
    job = rollick.start(f"{TASK} --steps 1G --threads 1 run.checkpoint_seconds=0.2 --out run")
    rollick.wait_for("run/checkpoints/*.safetensors")
    (rank,) = [
        each for each in processes_in(hosts[1]) if Path(f"/proc/{each}/exe").resolve() == Path(PROGRAM).resolve()
    ]
    os.kill(rank, signal.SIGKILL)
    output, errors = job.communicate(timeout=60)
    assert job.returncode != 0 and re.search("signal 9", output + errors), errors
    deadline = time.monotonic() + 60
    while processes_in(hosts[0]) or processes_in(hosts[1]):
        assert time.monotonic() < deadline, "a process outlived the job"
        time.sleep(0.01)
    saved = int(re.search(r"\d+", rollick.checkpoints("run")[-1].name)[0])
    assert f"from step {saved:,}" in rollick.run(f"resume run --steps {saved + 1} --threads 1").stderr
