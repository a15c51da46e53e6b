"""The table through which a batch of Python envs speaks to the engine: one row of floats for each agent of each env."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rollick._envs.env_factory import Recipe
from rollick._envs.info_statistics import Sums
from rollick._errors import Error, MisfitError
from rollick._layout import MASK_KEY, Layout, Numbers, write_mask

REWARD, TERMINATED, TRUNCATED, ACTING, FIRST_SIGHT = range(5)
MaskSource = Literal["observation", "method", "info"] | None


class Columns:
    """After the four above: the observation and mask to act on, then those at which an episode was truncated."""

    def __init__(self, layout: Layout, masks: MaskSource) -> None:
        self.layout = layout
        self.masks = masks
        size = layout.observation.size + (layout.choices if masks else 0)
        self.sight = slice(FIRST_SIGHT, FIRST_SIGHT + size)
        self.final_sight = slice(self.sight.stop, self.sight.stop + size)

    def write(self, out: Numbers, observation: Any, info: Any, ask_for_mask: Any = None) -> None:
        """`out` is one sight, or a batch of them."""
        self.layout.observation.write(observation, out)
        if self.masks is None:
            return
        if self.masks == "info" and not (isinstance(info, Mapping) and MASK_KEY in info):
            raise MisfitError(f"an info with no {MASK_KEY!r}, though its first had one")
        holder = observation if self.masks == "observation" else info
        mask = ask_for_mask() if self.masks == "method" else holder[MASK_KEY]
        write_mask(mask, out[..., self.layout.observation.size :])


@dataclass(frozen=True)
class Plan:
    """All that a batch needs, in this process or in a worker."""

    recipe: Recipe
    columns: Columns
    agents: tuple[Any, ...] | None  # PettingZoo's possible agents.
    one_episode: bool = False
    training: bool = False
    render_mode: str | None = None

    @property
    def rows_per_env(self) -> int:
        return len(self.agents) if self.agents else 1

    def misfit(self, env: int | str, problem: MisfitError) -> Error:
        return Error(f"env {env} of {self.recipe.name} gave {problem}")


def unpack(result: Any, method: str, names: tuple[str, ...]) -> Any:
    if not isinstance(result, tuple) or len(result) != len(names):
        found = f"{len(result)} values" if isinstance(result, tuple) else f"one {type(result).__name__}"
        raise MisfitError(f"{found} from {method}, not ({', '.join(names)})")
    return result


RESET = ("observation", "info")
STEP = ("observation", "reward", "terminated", "truncated", "info")


class Batch(ABC):
    """The engine writes `actions`, calls `step` and reads `table`. It keeps their addresses: never replace them."""

    def __init__(self, plan: Plan, first: int, count: int) -> None:
        self.plan = plan
        self.first = first
        self.table = np.zeros((count * plan.rows_per_env, plan.columns.final_sight.stop), np.float32)
        self.actions = np.zeros((len(self.table), plan.columns.layout.actions.size), np.float32)
        self.sums: Sums = {}

    @abstractmethod
    def reset(self, seeds: list[int]) -> None: ...

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def render(self) -> Any:
        """What the first env draws."""

    def take_sums(self) -> Sums:
        sums = self.sums.copy()
        self.sums.clear()
        return sums
