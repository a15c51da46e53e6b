"""The sections of the report on bf16 and int8."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from off_policy_workloads import trained
from python_workloads import script
from rollick_program import bench, program
from tables import every_seed, median, median_and_range, ratio, table
from trials import Contender, Figures, NotRunError, Trials, alternate, physical_cores, run_pinned


def ppo_256(repeats: int) -> str:
    """`ppo-wide` with 256-256 ReLU networks, on one core. PyTorch's acting and loss are compiled, and it steps
    Gymnasium's NumPy vector env."""
    contenders = {
        "PyTorch, fp32": script("torch_ppo.py", "fp32"),
        "PyTorch, bf16": script("torch_ppo.py", "bf16"),
        "rollick, fp32": bench("ppo-256"),
        "rollick, bf16": bench("ppo-256", "run.precision=bf16"),
    }
    rows = alternate(contenders, repeats)
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over PyTorch's in bf16": ratio("rate", rows["PyTorch, bf16"]),
        "Speed over rollick's in fp32": ratio("rate", rows["rollick, fp32"]),
        "Share of FMA peak (%)": median("share-of-peak", ".0f"),
    }
    return table("Library", rows, columns)


def bf16_returns(repeats: int) -> str:
    """Runs that stop before their task is solved, with 64-64 networks on Gymnasium's envs and 128-128 on ours. A return
    is the last policy's mean over 100 episodes."""
    tasks = [
        "ppo pendulum --steps 30k",
        "ppo gym:LunarLander-v3 --steps 100k",
        "ppo gym:HalfCheetah-v5 --steps 100k",
        "sac pendulum --steps 2500",
        "dqn cartpole --steps 10k",
    ]
    with tempfile.TemporaryDirectory() as scratch:

        def contender(task: str, precision: str) -> Contender:
            width = 64 if "gym:" in task else 128
            words = f"{task} network.hidden=[{width},{width}] eval.episodes=0 run.precision={precision}".split()
            return lambda seed: trained(Path(scratch, f"{task} {precision} {seed}"), seed, *words)

        contenders = {f"`{task}`, {each}": contender(task, each) for task in tasks for each in ("fp32", "bf16")}
        rows = alternate(contenders, repeats)

    def mean(trials: Trials) -> str:
        return f"{sum(trials.values('return')) / len(trials.runs):,.0f}"

    return table("Run", rows, {"Mean return": mean, "By seed": every_seed("return", ",.0f")})


def int8_strength(repeats: int) -> str:
    """AlphaZero on Connect Four for 45 s, learning in fp32. The two runs of a seed each have a core, at the same time.
    Their policies then play 1,000 games from random openings, both in fp32 and at 32 simulations."""

    def train(precision: str, seed: int, scratch: str, core: int) -> int:
        task = f"alphazero connect-four run.precision=fp32 search.precision={precision} eval.episodes=0"
        more = ["--seconds", 45, "--seed", seed, "--out", Path(scratch, precision), "--json"]
        return int(run_pinned([program(), "train", *task.split(), *more], first_core=core)["steps"])

    def pair(seed: int) -> Figures:
        if len(physical_cores()) < 2:
            raise NotRunError("needs 2 cores")
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
            runs = {
                each: pool.submit(train, each, seed, scratch, (seed + i) % 2) for i, each in enumerate(("int8", "fp32"))
            }
            steps = {precision: run.result() for precision, run in runs.items()}
            players = [f"{scratch}/{precision}:32" for precision in steps]
            match = run_pinned(
                [program(), "match", "connect-four", *players, "--games", 1000, "--opening", 4, "--json"]
            )
        return {"steps": steps["int8"] / steps["fp32"], "score": 100 * match["score"]}

    columns = {"Steps over fp32's, by seed": every_seed("steps", ".2f"), "Score (%)": every_seed("score", ".1f")}
    return table("Self-play", alternate({"int8 against fp32": pair}, min(repeats, 3)), columns)
