"""The sections of the report on SAC, TD3, DQN and learning from data."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import rltools_build
from python_workloads import script
from rollick_program import bench
from tables import every_seed, median, median_and_range, ratio, table
from trials import Contender, Figures, Trials, alternate, run_pinned

SB3 = "Stable-Baselines3"


def training(library: str, workload: str, cores: int = 1) -> Contender:
    return script("off_policy_training.py", library, workload, cores=cores)


def rates(rows: dict[str, Trials], ours: str) -> dict[str, Callable[[Trials], str]]:
    return {
        "Steps/s": median_and_range("rate", ",.0f"),
        "rollick's speed over it": lambda trials: f"{rows[ours].median('rate') / trials.median('rate'):.2f}x",
    }


def sac_pendulum(repeats: int) -> str:
    """RLtools' SAC benchmark on one core: 10,000 steps with an update each, batch 100, 64-64 ReLU networks. SBX and SB3
    step Gymnasium's Pendulum."""
    contenders = {
        f"RLtools, {blas.name}": rltools_build.pendulum(blas, "rltools_sac.cpp")
        for blas in (rltools_build.OPENBLAS, rltools_build.MKL)
    }
    contenders |= {SB3: training("sb3", "sac-pendulum"), "SBX": training("sbx", "sac-pendulum")}
    rows = alternate(contenders | {"rollick": bench("sac-pendulum")}, repeats)
    return table("Library", rows, rates(rows, "rollick"))


def sac_wide(repeats: int) -> str:
    """SAC on HalfCheetah-v5: 2,000 steps with an update each, batch 256, 256-256 ReLU networks. The share is of the
    peak of the cores in use, in the time that is spent on updates."""
    contenders = {
        f"{SB3}, 1 core": training("sb3", "sac-wide"),
        "SBX, 1 core": training("sbx", "sac-wide"),
        "rollick, 1 core": training("fp32", "sac-wide"),
        "rollick, 2 cores": training("fp32", "sac-wide", cores=2),
        "rollick, 1 core, `auto`": training("auto", "sac-wide"),
    }
    rows = alternate(contenders, repeats)

    def share(trials: Trials) -> str:
        return median("share", ".0f")(trials) if "share" in trials.runs[0] else ""

    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over SBX's": ratio("rate", rows["SBX, 1 core"]),
        "Share of FMA peak (%)": share,
    }
    return table("Library", rows, columns)


def dqn_lander(repeats: int) -> str:
    """DQN on LunarLander-v3 with the Zoo's settings, on one core: 10,000 steps with an update each, batch 128, 256-256
    ReLU networks, and neither double targets nor duelling."""
    libraries = {SB3: "sb3", "rollick": "fp32", "rollick, `auto`": "auto"}
    rows = alternate({name: training(library, "dqn-lander") for name, library in libraries.items()}, repeats)
    return table("Library", rows, rates(rows, "rollick"))


def command(*words: object) -> dict[str, Any]:
    return run_pinned([sys.executable, "-m", "rollick", *words, "--json"])


def trained(out: Path, seed: int, *words: object) -> Figures:
    result = command("train", *words, "--seed", seed, "--out", out)
    return {"steps": result["steps"], "return": command("eval", out)["mean_return"]}


def off_policy_learning(repeats: int) -> str:
    """Presets on one core. A return is the last policy's mean over 100 episodes. The Pendulum data is 50 episodes of a
    random player and 50 of the SAC preset's policy, and the Hopper data is 50 of the PPO preset's."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        trained(folder / "sac", 0, "sac", "pendulum")
        for player, name in ((folder / "sac", "trained"), ("random", "random")):
            command("collect", player, "--env", "pendulum", "--episodes", 50, "--out", folder / f"{name}.npz")
        with np.load(folder / "trained.npz") as good, np.load(folder / "random.npz") as poor:
            arrays: dict[str, Any] = {key: np.concatenate([good[key], poor[key]]) for key in good}
        np.savez(folder / "mixed.npz", **arrays)
        teacher = trained(folder / "hopper", 1, "ppo", "gym:Hopper-v5")
        command("collect", folder / "hopper", "--episodes", 50, "--out", folder / "hopper.npz")

        def task(text: str, *more: object) -> Contender:
            return lambda seed: trained(folder / f"{text} {seed}", seed, *text.split(), *more)

        online = ["sac pendulum", "td3 pendulum", "dqn cartpole", "dqn gym:LunarLander-v3"]
        contenders = {f"`{text}`": task(text) for text in online}
        for text in ("clone pendulum", "iql pendulum"):
            contenders[f"`{text}`, mixed data"] = task(text, "--data", folder / "mixed.npz")
        contenders["`clone gym:Hopper-v5`"] = task("clone gym:Hopper-v5", "--data", folder / "hopper.npz")
        rows = alternate(contenders, min(repeats, 3))
    rows["The Hopper policy that it clones"] = Trials([teacher])
    columns = {
        "Steps": median("steps", ",.0f"),
        "Return by seed": every_seed("return", ",.0f"),
    }
    return table("Run", rows, columns)


def update_ratios(repeats: int) -> str:
    """SAC on Hopper-v5 for 20,000 steps on one core, with 64-64 networks and batches of 128. At 10 updates a step, the
    actor learns in one of them. A return is the last policy's mean over 100 episodes."""
    common = "sac gym:Hopper-v5 --steps 20k network.hidden=[64,64] sac.minibatch=128 sac.warmup=1000 eval.episodes=0"
    many = "sac.updates_per_step=10 sac.policy_delay=10"
    settings = {"1": "", "10": many, "10, with LayerNorm critics": f"{many} sac.critic_layer_norm=true"}
    with tempfile.TemporaryDirectory() as scratch:

        def task(name: str) -> Contender:
            return lambda seed: trained(Path(scratch, f"{name} {seed}"), seed, *f"{common} {settings[name]}".split())

        rows = alternate({name: task(name) for name in settings}, min(repeats, 3))
    return table("Updates a step", rows, {"Return by seed": every_seed("return", ",.0f")})


def slow_env(repeats: int) -> str:
    """SAC on a Python Pendulum whose step computes for 1 ms: 3,000 steps with 4 updates each, batch 100, 64-64
    networks. Threads do not share so small a batch, so the second core gains only by learning while the env steps."""
    rows = alternate({f"{cores}": training("fp32", "slow-env", cores) for cores in (1, 2)}, repeats)
    return table("Cores", rows, {"Steps/s": median_and_range("rate", ",.0f"), "Speed-up": ratio("rate", rows["1"])})
