"""A fast reinforcement-learning engine.

    policy = rollick.train("ppo", "LunarLander-v3", steps=1_000_000)
    print(rollick.evaluate(policy).mean_return)
    action = policy.act(observation)

`rollick.gym` offers the native envs to other learners. `rollick.games` has games, search and matches.
`rollick.narde` has the rules of Long Narde over arrays of boards. `rollick.graphs` proves facts in knowledge graphs.
`rollick.deploy` serves a policy in microseconds, and exports it.
"""

from pathlib import Path as _Path

from rollick import _native, deploy, games, graphs, narde
from rollick._callbacks import Iteration
from rollick._errors import Error, InputError
from rollick._evaluation import Comparison, Evaluation, compare, evaluate
from rollick._importing import from_sb3, from_torch
from rollick._metrics import read_metrics, report
from rollick._policy import Policy, load
from rollick._solving import Solution, solve
from rollick._sweeps import Sweep, sweep
from rollick._training import resume, train

__all__ = [
    "Comparison",
    "Error",
    "Evaluation",
    "InputError",
    "Iteration",
    "Policy",
    "Solution",
    "Sweep",
    "compare",
    "deploy",
    "evaluate",
    "from_sb3",
    "from_torch",
    "games",
    "get_include",
    "graphs",
    "load",
    "narde",
    "read_metrics",
    "report",
    "resume",
    "solve",
    "sweep",
    "train",
]
__version__: str = _native.version


def get_include() -> str:
    """The folder that a compiler needs, as `-I`, to find rollick/plugin.h."""
    return str(_Path(__file__).parent / "include")
