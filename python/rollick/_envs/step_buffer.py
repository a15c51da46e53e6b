"""The buffer in which a batch of Python envs reports a step: one row of floats for each agent of each env."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rollick._envs.env_factory import EnvFactory
from rollick._envs.info_statistics import InfoSums
from rollick._envs.scenarios import Scenarios
from rollick._errors import BadValueError, Error
from rollick._layout import MASK_KEY, Floats, Layout

REWARD, TERMINATED, TRUNCATED, ACTING, FIRST_INPUT = range(5)
RESULT_FIELDS = {"reset": ("observation", "info"), "step": ("observation", "reward", "terminated", "truncated", "info")}
MaskSource = Literal["observation", "method", "info"] | None


class Columns:
    """A row has four scalars, the policy's inputs (observation, then mask), and a truncated episode's final inputs."""

    def __init__(self, layout: Layout, masks: MaskSource) -> None:
        self.layout = layout
        self.masks = masks
        size = layout.observation.size + (layout.choices if masks else 0)
        self.inputs = slice(FIRST_INPUT, FIRST_INPUT + size)
        self.final_inputs = slice(self.inputs.stop, self.inputs.stop + size)

    def write(self, out: Floats, observation: Any, info: Any, get_mask: Any = None) -> None:
        """Writes an observation and its mask to `out`, which is the inputs of one row or of many."""
        self.layout.observation.write(observation, out)
        if self.masks is None:
            return
        if self.masks == "info" and not (isinstance(info, Mapping) and MASK_KEY in info):
            raise BadValueError(f"an info with no {MASK_KEY!r}, though its first had one")
        holder = observation if self.masks == "observation" else info
        mask = get_mask() if self.masks == "method" else holder[MASK_KEY]
        self.layout.masks.write(mask, out[..., self.layout.observation.size :])


@dataclass(frozen=True)
class BatchConfig:
    """Everything needed to make a batch, in this process or in a worker."""

    factory: EnvFactory
    rows: tuple[Columns, ...]  # Of each row that an env has.
    agents: tuple[Any, ...] | None  # For each row, one of PettingZoo's possible agents.
    takes_turns: bool = False  # It is an AEC env.
    one_episode: bool = False
    training: bool = False
    render_mode: str | None = None
    scenarios: Scenarios | None = None

    @property
    def rows_per_env(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> Columns:
        """Of an env that has one agent."""
        return self.rows[0]

    def env_error(self, env: int | str, error: BadValueError) -> Error:
        return Error(f"env {env} of {self.factory.name} gave {error}")


def unpack(result: Any, method: str) -> Any:
    names = RESULT_FIELDS[method]
    if not isinstance(result, tuple) or len(result) != len(names):
        found = f"{len(result)} values" if isinstance(result, tuple) else f"one {type(result).__name__}"
        raise BadValueError(f"{found} from {method}, not ({', '.join(names)})")
    return result


class EnvBatch(ABC):
    """The engine writes `actions`, calls `step` and reads `buffer`. It points into both, so never rebind them."""

    def __init__(self, config: BatchConfig, first: int, count: int) -> None:
        self.config = config
        self.first = first
        rows = count * config.rows_per_env
        self.buffer = np.zeros((rows, max(row.final_inputs.stop for row in config.rows)), np.float32)
        self.actions = np.zeros((rows, max(row.layout.actions.size for row in config.rows)), np.float32)
        self.sums: InfoSums = {}

    @abstractmethod
    def reset(self, seeds: list[int]) -> None: ...

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def render(self) -> Any:
        """A frame of the first env."""

    def take_sums(self) -> InfoSums:
        sums = self.sums.copy()
        self.sums.clear()
        return sums
