"""Steps one Gymnasium env, and writes its row of the step buffer."""

from typing import Any

import numpy as np

from rollick._envs.info_statistics import InfoSums, add_info
from rollick._envs.step_buffer import ACTING, REWARD, TERMINATED, TRUNCATED, BatchConfig, unpack
from rollick._errors import BadValueError
from rollick._layout import Floats


def as_reward(reward: Any) -> float:
    try:
        return reward if isinstance(reward, float | int) else float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise BadValueError(f"a reward that is not one number but {reward!r:.60}") from None


def write_outcome(row: Floats, reward: Any, terminated: Any, truncated: Any) -> None:
    row[REWARD] = as_reward(reward)
    row[TERMINATED] = bool(terminated)
    row[TRUNCATED] = bool(truncated)


class SingleEnv:
    """One Gymnasium env and its row."""

    def __init__(self, config: BatchConfig, rows: Floats, actions: Floats, sums: InfoSums) -> None:
        self.env = config.factory.make(config.render_mode)
        self.config, self.rows, self.actions, self.sums = config, rows, actions, sums
        self.row, self.action, self.inputs = rows[0], actions[0], rows[0, config.columns.inputs]
        self.get_mask = self.env.get_wrapper_attr("action_masks") if config.columns.masks == "method" else None
        self.steps = 0
        self.finished = False
        self.reset_keywords: dict[str, Any] = {}
        self.last_info: Any = {}  # With several agents, it has each one's.

    def reset(self, seed: int | None) -> None:
        observation, info = unpack(self.env.reset(seed=seed, **self.reset_keywords), "reset")
        self.config.columns.write(self.inputs, observation, info, self.get_mask)
        self.row[ACTING] = 1
        self.steps, self.finished = 0, False

    def step(self) -> bool:
        """Returns whether the episode has ended."""
        columns = self.config.rows[0]
        result = self.env.step(columns.layout.actions.read(self.action))
        observation, reward, terminated, truncated, info = unpack(result, "step")
        self.last_info = info
        truncated = truncated or self.at_limit()
        write_outcome(self.row, reward, terminated, truncated)
        ended = bool(terminated or truncated)
        if self.config.training and info:
            add_info(self.sums, info, ended)
        if not terminated:
            out = self.row[columns.final_inputs] if truncated else self.inputs
            columns.write(out, observation, info, self.get_mask)
        return ended

    def at_limit(self) -> bool:
        return self.steps == self.config.factory.max_steps
