"""A user's Gymnasium vector env, in any autoreset mode."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from rollick._envs.info_statistics import add_vector_info
from rollick._envs.scenarios import info_of_row
from rollick._envs.step_buffer import ACTING, REWARD, TERMINATED, TRUNCATED, BatchConfig, EnvBatch, unpack
from rollick._errors import BadValueError, InputError
from rollick._layout import MASK_KEY


def autoreset_mode(env: Any, name: str) -> AutoresetMode:
    # Some versions of Gymnasium share one metadata dict among vector envs, so the attribute comes first.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise InputError(f"{name} does not say when it resets; set metadata['autoreset_mode']") from None


def mask_method(env: Any) -> Any:
    """A function that returns the masks of all envs, or None."""
    for holder in (env, env.unwrapped):
        if hasattr(holder, "action_masks"):
            return holder.action_masks
    call = getattr(env.unwrapped, "call", None)
    if call is None or not all(call("has_wrapper_attr", "action_masks")):
        return None
    return lambda: list(call("action_masks"))


class VectorBatch(EnvBatch):
    """The engine may use fewer envs than there are. The rest take their first legal action."""

    def __init__(self, config: BatchConfig, first: int, count: int) -> None:
        self.env = config.factory.make(config.render_mode, count)
        super().__init__(config, first, self.env.num_envs)
        self.used = count
        self.mode = autoreset_mode(self.env, config.factory.name)
        self.get_mask = mask_method(self.env) if config.columns.masks == "method" else None
        self.inputs = self.buffer[:, config.columns.inputs]
        self.final_inputs = self.buffer[:, config.columns.final_inputs]
        self.masks = self.inputs[:, config.columns.layout.observation.size :]

    def reset(self, seeds: list[int]) -> None:
        try:
            self.write_inputs(*unpack(self.env.reset(seed=seeds[0]), "reset"))
        except BadValueError as error:
            raise self.config.env_error("batch", error) from None
        self.buffer[:, ACTING] = 1

    def write_inputs(self, observations: Any, info: Any) -> None:
        if self.config.columns.masks != "info":
            self.config.columns.write(self.inputs, observations, info, self.get_mask)
            return
        self.config.columns.layout.observation.write(observations, self.inputs)
        self.write_info_masks(info, self.masks)

    def write_info_masks(self, info: Any, out: Any) -> None:
        """An info has masks only for the envs flagged in its "_action_mask"."""
        if MASK_KEY not in info:
            return
        masks = info[MASK_KEY]
        rows = np.flatnonzero(info.get(f"_{MASK_KEY}", np.ones(len(out), bool)))
        flags = np.empty_like(out)
        self.config.columns.layout.masks.write(masks, flags)
        out[rows] = flags[rows]

    def fill_unused_actions(self) -> None:
        flat = self.config.columns.layout.flat
        unused = self.actions[self.used :]
        unused[:, len(flat.choices) :] = np.clip(0, flat.low, flat.high)
        if self.config.columns.masks:
            parts = np.split(self.masks[self.used :], np.cumsum(flat.choices)[:-1], axis=1)
            unused[:, : len(parts)] = np.stack([part.argmax(axis=1) for part in parts], axis=1)

    def step(self) -> None:
        if self.used < len(self.buffer):
            self.fill_unused_actions()
        try:
            self.write_step(*unpack(self.env.step(self.config.columns.layout.actions.read(self.actions)), "step"))
        except BadValueError as error:
            raise self.config.env_error("batch", error) from None

    def write_step(self, observations: Any, rewards: Any, terminated: Any, truncated: Any, info: Any) -> None:
        acted = self.buffer[:, ACTING] != 0
        outcomes = {"reward": rewards, "terminated": terminated, "truncated": truncated}
        for column, (name, values) in zip((REWARD, TERMINATED, TRUNCATED), outcomes.items(), strict=True):
            if np.shape(values) != acted.shape:
                raise BadValueError(f"{name} in the shape {np.shape(values)}, not {acted.shape}")
            self.buffer[:, column] = np.where(acted, values, 0)
        ended = self.buffer[:, TERMINATED : TRUNCATED + 1].any(axis=1)
        self.write_inputs(observations, info)
        same_step = self.mode == AutoresetMode.SAME_STEP
        if self.config.training:
            add_vector_info(self.sums, info, acted & ~ended if same_step else acted, ended)
            if same_step and isinstance(info.get("final_info"), dict):
                add_vector_info(self.sums, info["final_info"], ended, ended)
        if scenarios := self.config.scenarios:
            for row in np.flatnonzero(np.asarray(ended)[: self.used]).tolist():
                own = info_of_row(info.get("final_info", {}) if same_step else info, row)
                scenarios.last_infos.setdefault(self.first + row, own)
        if self.mode == AutoresetMode.NEXT_STEP:
            self.buffer[:, ACTING] = ~ended
        if not ended.any():
            return
        if same_step:
            self.write_final_inputs(info)
            return
        self.final_inputs[ended] = self.inputs[ended]
        if self.mode == AutoresetMode.DISABLED:
            running_inputs = self.inputs[~ended]
            self.write_inputs(*unpack(self.env.reset(options={"reset_mask": ended}), "reset"))
            self.inputs[~ended] = running_inputs

    def write_final_inputs(self, info: Any) -> None:
        columns = self.config.columns
        size = columns.layout.observation.size
        self.final_inputs[:, size:] = 1  # The env has already reset, so `action_masks()` cannot give the final mask.
        if columns.masks == "info":
            self.write_info_masks(info.get("final_info", {}), self.final_inputs[:, size:])
        for row in np.flatnonzero(self.buffer[:, TRUNCATED] > self.buffer[:, TERMINATED]):
            if "final_obs" not in info:
                raise BadValueError("no info['final_obs'], which its autoreset mode, SAME_STEP, promises")
            columns.layout.observation.write(info["final_obs"][row], self.final_inputs[row])
            if columns.masks == "observation":
                columns.layout.masks.write(info["final_obs"][row][MASK_KEY], self.final_inputs[row, size:])

    def render(self) -> Any:
        frames = self.env.render()
        return frames[0] if frames is not None else None

    def close(self) -> None:
        self.config.factory.release(self.env)
