"""The sections of the report. Each takes the number of repeats, measures, and returns Markdown."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import rltools_build
from cluster_workloads import ranks
from default_workloads import defaults
from deploy_workloads import compression, latency
from network_workloads import architectures, auto_device, training_step
from off_policy_workloads import dqn_lander, off_policy_learning, sac_pendulum, sac_wide, slow_env, update_ratios
from proof_workloads import proof_search, proof_steps
from python_workloads import gym_training, vector_env
from rocket_league_workloads import bot_latency, rocket_league_collection
from rollick_program import bench, preset, program, unprofiled_program
from search_workloads import muzero_narde, narde_steps, search_azul, search_connect_four
from tables import every_seed, median, median_and_range, ratio, table
from trials import Contender, Figures, NotRunError, Trials, alternate, run_pinned

SB3 = "Stable-Baselines3"

PRESET_THRESHOLDS = {
    "cartpole": 475,
    "pendulum": -200,
    "acrobot": -100,
    "mountain-car": -120,
    "mountain-car-continuous": 90,
}


def sb3(workload: str) -> Contender:
    def run(seed: int) -> Figures:
        if find_spec("stable_baselines3") is None:
            raise NotRunError("not installed")
        # -O drops the assertions in Gymnasium's and SB3's inner loops.
        return run_pinned([sys.executable, "-O", Path(__file__).with_name("sb3_ppo.py"), workload, seed])

    return run


def ppo_wide(repeats: int) -> str:
    """CartPole; 64 envs x 128 steps, 4 epochs, minibatch 2048; separate 64-64 tanh actor and critic. The share is of
    the peak of all the cores in use. SB3 steps Gymnasium's NumPy vector env; most of its memory is PyTorch itself."""
    contenders = {
        f"{SB3}, 1 thread": sb3("ppo-wide"),
        "rollick, 1 thread": bench("ppo-wide"),
        "rollick, 2 threads": bench("ppo-wide", threads=2),
    }
    rows = alternate(contenders, repeats)
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over SB3's": ratio("rate", rows[f"{SB3}, 1 thread"]),
        "Speed over rollick's on 1 thread": ratio("rate", rows["rollick, 1 thread"]),
        "Share of FMA peak (%)": median("share-of-peak", ".0f"),
        "Peak resident memory (MB)": median("memory", ",.1f"),
    }
    return table("Library", rows, columns)


def ppo_pendulum(repeats: int) -> str:
    """RLtools' benchmark on one thread: 307,200 steps; 4 envs x 1024 steps, 2 epochs, minibatch 256; separate 64-64
    ReLU actor and critic. A return is the mean of 100 episodes with deterministic actions, outside the clock."""
    contenders = {
        "RLtools, OpenBLAS": rltools_build.pendulum(rltools_build.OPENBLAS),
        "RLtools, MKL": rltools_build.pendulum(rltools_build.MKL),
        "rollick": bench("ppo-pendulum"),
    }
    rows = alternate(contenders, repeats)
    peers = [trials for name, trials in rows.items() if name != "rollick" and trials.runs]
    fastest = max(peers, key=lambda trials: trials.median("rate"), default=Trials())
    columns = {
        "Time (s)": median_and_range("time", ".3f"),
        "Steps/s": median("rate", ",.0f"),
        "Speed over RLtools' best": ratio("rate", fastest),
        "Return": median_and_range("return", ".0f"),
    }
    return table("Library", rows, columns)


def cartpole_solve(repeats: int) -> str:
    """Time until the last 100 training episodes average 475, on one thread, each library with its best settings."""
    rows = alternate({SB3: sb3("cartpole-solve"), "rollick": bench("cartpole-solve")}, repeats)
    columns = {
        "Time (s)": median("time", ".3f"),
        "Time over rollick's": ratio("time", rows["rollick"]),
        "Steps": median("steps", ",.0f"),
        "Time by seed (s)": every_seed("time", ".3f"),
    }
    return table("Library", rows, columns)


def scaling(repeats: int) -> str:
    """`ppo-wide` on one thread: 40 iterations with ten times the envs; then one short run and one long one."""

    def compare(heading: str, rows: dict[str, Trials]) -> str:
        smallest = next(iter(rows.values()))
        columns = {
            "Time (s)": median("time", ".2f"),
            "Time ratio": ratio("time", smallest),
            "Peak resident memory (MB)": median("memory", ".1f"),
            "Memory ratio": ratio("memory", smallest),
        }
        return table(heading, rows, columns)

    widths = {str(envs): bench("ppo-wide", f"ppo.envs={envs}", f"run.steps={40 * 128 * envs}") for envs in (64, 640)}
    lengths = {steps: bench("ppo-wide", f"run.steps={steps}") for steps in ("1M", "20M")}
    return f"{compare('Envs', alternate(widths, repeats))}\n\n{compare('Steps', alternate(lengths, repeats=1))}"


def presets(repeats: int) -> str:
    """`rollick train ppo ENV --threads 2`, timed as a whole command. A return is the mean of `rollick eval` over 100
    episodes."""

    def passed(trials: Trials) -> str:
        return f"{sum(run['return'] >= run['threshold'] for run in trials.runs)} of {len(trials.runs)}"

    rows = alternate({env: preset(env, threshold, threads=2) for env, threshold in PRESET_THRESHOLDS.items()}, repeats)
    columns = {
        "Return by seed": every_seed("return", ".1f"),
        "Threshold": median("threshold", ".0f"),
        "Seeds passed": passed,
        "Steps": median("steps", ",.0f"),
        "Wall time (s)": median_and_range("time", ".2f"),
    }
    return table("Env", rows, columns)


def plain_python(interpreter: str) -> Contender:
    return lambda seed: run_pinned([interpreter, Path(__file__).with_name("q_grid.py"), seed])


def q_grid(repeats: int) -> str:
    """Q-learning on the 5x5 lake, 10,000 episodes an agent, on one thread. The Python loop has no NumPy and keeps no
    statistics; it runs in each interpreter at hand, since builds differ. Rates are env steps of all agents together."""
    interpreters = {
        "Python, the peers' interpreter": sys.executable,
        "Python, the system's": shutil.which("python3", path=os.defpath),
    }
    contenders = {name: plain_python(path) for name, path in interpreters.items() if path}
    rows = alternate(
        contenders | {"rollick, 1 agent": bench("q-grid"), "rollick, 512 agents": bench("q-grid-512")}, repeats
    )
    fastest = max((rows[name] for name in contenders), key=lambda trials: trials.median("rate"))
    return table(
        "Program",
        rows,
        {"Steps/s": median_and_range("rate", ",.0f"), "Speed over Python's best": ratio("rate", fastest)},
    )


def profiler(repeats: int) -> str:
    """`ppo-wide` on one thread, beside a build with the profiler compiled away. The cost is far below the machine's
    drift, so each round is many short runs in turn, and gives each build's fastest."""
    programs = {"Without the profiler": unprofiled_program(), "With it": program()}
    contenders = {name: bench("ppo-wide", "run.steps=32768", executable=path) for name, path in programs.items()}
    rows = {name: Trials() for name in programs}
    for _ in range(repeats):
        for name, trials in alternate(contenders, 20).items():
            rows[name].runs.append({"rate": max(trials.values("rate"))})
    columns = {"Steps/s": median_and_range("rate", ",.0f"), "Speed": ratio("rate", rows["Without the profiler"], ".3f")}
    return table("Build", rows, columns)


# A workload's docstring is printed above its table.
WORKLOADS: dict[str, Callable[[int], str]] = {
    "ppo-wide": ppo_wide,
    "ppo-pendulum": ppo_pendulum,
    "cartpole-solve": cartpole_solve,
    "q-grid": q_grid,
    "profiler": profiler,
    "scaling": scaling,
    "presets": presets,
    "search-azul": search_azul,
    "search-connect-four": search_connect_four,
    "muzero-narde": muzero_narde,
    "narde-steps": narde_steps,
    "proof-steps": proof_steps,
    "proof-search": proof_search,
    "training-step": training_step,
    "architectures": architectures,
    "auto-device": auto_device,
    "latency": latency,
    "compression": compression,
    "rocket-league-collection": rocket_league_collection,
    "bot-latency": bot_latency,
    "ranks": ranks,
    "vector-env": vector_env,
    "gym-training": gym_training,
    "defaults": defaults,
    "sac-pendulum": sac_pendulum,
    "sac-wide": sac_wide,
    "dqn-lander": dqn_lander,
    "slow-env": slow_env,
    "off-policy-learning": off_policy_learning,
    "update-ratios": update_ratios,
}
