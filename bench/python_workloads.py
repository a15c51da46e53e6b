"""The sections of the report that go through the Python package."""

import statistics
import sys
from pathlib import Path

from tables import every_seed, median, median_and_range, ratio, table
from trials import Contender, Trials, alternate, run_pinned


def script(name: str, *arguments: object, cores: int = 1) -> Contender:
    path = Path(__file__).with_name(name)
    variables = {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    return lambda seed: run_pinned([sys.executable, "-O", path, *arguments, seed], cores, variables)


def vector_env(repeats: int) -> str:
    """4,096 CartPoles through Gymnasium's vector interface, with random actions."""
    contenders = {
        "EnvPool, 1 thread": script("vector_env.py", "envpool"),
        "EnvPool, 2 threads": script("vector_env.py", "envpool", cores=2),
        "Gymnasium's NumPy env": script("vector_env.py", "numpy"),
        "rollick, 1 thread": script("vector_env.py", "rollick"),
    }
    rows = alternate(contenders, repeats)
    best = max((trials for name, trials in rows.items() if "rollick" not in name), key=lambda one: one.median("rate"))
    return table(
        "Library",
        rows,
        {"Steps/s": median_and_range("rate", ",.0f"), "Speed over the best peer's": ratio("rate", best)},
    )


def gym_training(repeats: int) -> str:
    """100,000 steps on one core, of LunarLander with the Zoo's settings and of Hopper with CleanRL's. A return is the
    mean of 20 episodes with deterministic actions, outside the clock."""

    def mean_return(trials: Trials) -> str:
        return f"{statistics.mean(trials.values('return')):,.0f}"

    tables = []
    for env in ("LunarLander-v3", "Hopper-v5"):
        libraries = {"Stable-Baselines3": "sb3", "rollick": "rollick"}
        rows = alternate({name: script("gym_training.py", each, env) for name, each in libraries.items()}, repeats)
        columns = {
            "Wall time (s)": median("time", ".1f"),
            "In the env (s)": median("env", ".1f"),
            "Outside it (s)": median("outside", ".1f"),
            "Outside, over rollick's": ratio("outside", rows["rollick"], ".1f"),
            "Return by seed": every_seed("return", ".0f"),
            "Mean return": mean_return,
        }
        tables.append(table(env, rows, columns))
    return "\n\n".join(tables)
