"""The sections of the report. Each takes the number of repeats, measures, and returns Markdown."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import rltools_build
from cluster_workloads import ranks
from default_workloads import defaults
from deploy_workloads import compression, latency
from network_workloads import architectures, torch_backend, training_step
from off_policy_workloads import dqn_lander, off_policy_learning, sac_pendulum, sac_wide, slow_env, update_ratios
from pixel_workloads import convolutions, ppo_pixels
from precision_workloads import bf16_returns, int8_strength, ppo_256
from proof_workloads import graph_calibration, graph_ranking, graph_scaling, proof_search, proof_steps
from python_workloads import gym_training, script, vector_env
from rocket_league_workloads import bot_latency, rocket_league_collection, rocket_league_learning
from rollick_program import bench, preset, program, unprofiled_program
from search_workloads import muzero_narde, narde_steps, search_azul, search_connect_four
from solve_workloads import solve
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


def pufferlib(seed: int) -> Figures:
    python = Path(f"{sys.prefix}-pufferlib/bin/python")
    requirements = Path(__file__).with_name("requirements-pufferlib.txt")
    for command in (
        [sys.executable, "-m", "venv", python.parents[1]],
        [python, "-m", "pip", "install", "-r", requirements],
    ):
        if seed == 1 and subprocess.run([str(word) for word in command], capture_output=True, check=False).returncode:
            raise NotRunError("it does not install")
    return run_pinned([python, "-O", Path(__file__).with_name("pufferlib_ppo.py"), seed])


def ppo_wide(repeats: int) -> str:
    """CartPole; 64 envs x 128 steps, 4 epochs, minibatch 2048; separate 64-64 tanh actor and critic. The share is of
    the peak of all the cores in use. SB3 and PufferLib (pufferlib-core 3.0.23) step Gymnasium's NumPy vector env. JAX
    has the env and all iterations in one function, whose compilation is not timed."""
    contenders = {
        f"{SB3}, 1 thread": sb3("ppo-wide"),
        "PufferLib, 1 thread": pufferlib,
        "JAX, 1 thread": script("jax_ppo.py", Path(__file__).parents[1] / "configs/bench/ppo-wide.toml", 40, 64),
        "rollick, 1 thread": bench("ppo-wide"),
        "rollick, 2 threads": bench("ppo-wide", threads=2),
        "rollick, 1 thread, bf16": bench("ppo-wide", "run.precision=bf16"),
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
        "rollick, bf16": bench("ppo-pendulum", "run.precision=bf16"),
    }
    rows = alternate(contenders, repeats)
    peers = [trials for name, trials in rows.items() if name.startswith("RLtools") and trials.runs]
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
    """Q-learning on the 5x5 lake, on one thread, for a second or more: 15M episodes for one agent, and 100,000 each for
    512. The peers break no ties and keep no statistics. Plain Python runs 400,000 episodes in each interpreter at hand,
    since builds differ. Rates are env steps of all agents together."""
    interpreters = {
        "Python, the peers' interpreter": sys.executable,
        "Python, the system's": shutil.which("python3", path=os.defpath),
    }
    contenders = {name: plain_python(path) for name, path in interpreters.items() if path}
    contenders |= {
        "Numba, 1 agent": script("numba_q_grid.py", 1, 15_000_000),
        "Numba, 512 agents": script("numba_q_grid.py", 512, 100_000),
        "rollick, 1 agent": bench("q-grid"),
        "rollick, 512 agents": bench("q-grid-512"),
    }
    rows = alternate(contenders, repeats)
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over rollick's one": ratio("rate", rows["rollick, 1 agent"]),
    }
    return table("Program", rows, columns)


def threads(repeats: int) -> str:
    """The training time of small presets, where threads have least to share."""
    tasks = [f"ppo {env}" for env in (*PRESET_THRESHOLDS, "lake")]
    tasks += [
        "sac pendulum",
        "td3 pendulum",
        "dqn cartpole",
        "alphazero tic-tac-toe --steps 50k",
        "muzero cartpole --steps 10k",
    ]

    def contender(task: str) -> Contender:
        def run(seed: int) -> Figures:
            seconds = {}
            for count in (1, 2):
                with tempfile.TemporaryDirectory() as out:
                    more = ["--threads", count, "--seed", seed, "--out", out, "--json"]
                    seconds[count] = run_pinned([program(), "train", *task.split(), *more], count)["seconds"]
            return {"time": seconds[1], "gain": seconds[1] / seconds[2]}

        return run

    columns = {"One thread (s)": median("time", ".2f"), "Speed on two": median_and_range("gain", ".2f")}
    return table("Preset", alternate({f"`{task}`": contender(task) for task in tasks}, repeats), columns)


def start_up(repeats: int) -> str:
    """`train ppo cartpole 'network.hidden=[2048,2048]'` on one core, with one tiny iteration, and then `resume` for one
    more. Set-up is as the profile gives it; the whole command also writes a checkpoint and a policy."""

    def run(seed: int) -> Figures:
        figures = {}
        with tempfile.TemporaryDirectory() as out:
            task = "ppo cartpole network.hidden=[2048,2048] ppo.envs=1 ppo.horizon=2 ppo.minibatch=2 eval.episodes=0"
            for name, words in {
                "start": ["train", *task.split(), "--steps", 2, "--seed", seed, "--out", out],
                "resume": ["resume", out, "--steps", 4],
            }.items():
                start = time.perf_counter()
                run_pinned([program(), *words, "--json"])
                figures[f"{name}/whole"] = time.perf_counter() - start
                figures[name] = json.loads(Path(out, "profile.json").read_text())["breakdown"]["setup"]
        return figures

    columns = {
        "Start: set-up (s)": median("start", ".2f"),
        "Whole command (s)": median("start/whole", ".2f"),
        "Resume: set-up (s)": median("resume", ".2f"),
        "Whole resume (s)": median("resume/whole", ".2f"),
    }
    return table("Network", alternate({"2048-2048": run}, repeats), columns)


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
    "ppo-256": ppo_256,
    "bf16-returns": bf16_returns,
    "int8-strength": int8_strength,
    "threads": threads,
    "start-up": start_up,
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
    "graph-ranking": graph_ranking,
    "graph-calibration": graph_calibration,
    "graph-scaling": graph_scaling,
    "ppo-pixels": ppo_pixels,
    "convolutions": convolutions,
    "training-step": training_step,
    "architectures": architectures,
    "torch-backend": torch_backend,
    "latency": latency,
    "compression": compression,
    "rocket-league-collection": rocket_league_collection,
    "rocket-league-learning": rocket_league_learning,
    "bot-latency": bot_latency,
    "ranks": ranks,
    "vector-env": vector_env,
    "gym-training": gym_training,
    "defaults": defaults,
    "solve": solve,
    "sac-pendulum": sac_pendulum,
    "sac-wide": sac_wide,
    "dqn-lander": dqn_lander,
    "slow-env": slow_env,
    "off-policy-learning": off_policy_learning,
    "update-ratios": update_ratios,
}
