"""A user's Gymnasium vector env, in any autoreset mode."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from rollick._envs.info_statistics import add_vector_info
from rollick._envs.step_buffer import ACTING, RESET, REWARD, STEP, TERMINATED, TRUNCATED, Batch, Plan, unpack
from rollick._errors import InputError, MisfitError
from rollick._layout import MASK_KEY, write_mask


def autoreset_mode(env: Any, name: str) -> AutoresetMode:
    # Some versions of Gymnasium share one metadata dict among vector envs, so the attribute comes first.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise InputError(f"{name} does not say when it resets; set metadata['autoreset_mode']") from None


def mask_method(env: Any) -> Any:
    """What gives the masks of all envs, or None."""
    for holder in (env, env.unwrapped):
        if hasattr(holder, "action_masks"):
            return holder.action_masks
    call = getattr(env.unwrapped, "call", None)
    if call is None or not all(call("has_wrapper_attr", "action_masks")):
        return None
    return lambda: [
        np.concatenate(mask, axis=None) if isinstance(mask, tuple) else mask for mask in call("action_masks")
    ]


class VectorBatch(Batch):
    """The engine may use fewer envs than there are. The rest take their first legal action."""

    def __init__(self, plan: Plan, first: int, count: int) -> None:
        self.env = plan.recipe.make(plan.render_mode)
        super().__init__(plan, first, self.env.num_envs)
        self.used = count
        self.mode = autoreset_mode(self.env, plan.recipe.name)
        self.ask_for_mask = mask_method(self.env) if plan.columns.masks == "method" else None
        self.sight = self.table[:, plan.columns.sight]
        self.final_sight = self.table[:, plan.columns.final_sight]
        self.masks = self.sight[:, plan.columns.layout.observation.size :]

    def reset(self, seeds: list[int]) -> None:
        try:
            self.see(*unpack(self.env.reset(seed=seeds[0]), "reset", RESET))
        except MisfitError as problem:
            raise self.plan.misfit("batch", problem) from None
        self.table[:, ACTING] = 1

    def see(self, observations: Any, info: Any) -> None:
        if self.plan.columns.masks != "info":
            self.plan.columns.write(self.sight, observations, info, self.ask_for_mask)
            return
        self.plan.columns.layout.observation.write(observations, self.sight)
        self.take_masks(info, self.masks)

    def take_masks(self, info: Any, out: Any) -> None:
        """An info has masks only for the envs that it flags."""
        if MASK_KEY not in info:
            return
        masks = info[MASK_KEY]
        rows = np.flatnonzero(info.get(f"_{MASK_KEY}", np.ones(len(out), bool)))
        if getattr(masks, "dtype", None) == np.dtype(object):
            for row in rows:
                write_mask(masks[row], out[row])
            return
        flags = np.empty_like(out)
        write_mask(masks, flags)
        out[rows] = flags[rows]

    def fill_spare_actions(self) -> None:
        flat = self.plan.columns.layout.flat
        spare = self.actions[self.used :]
        if not flat.choices:
            spare[:] = np.clip(0, flat.low, flat.high)
        elif self.plan.columns.masks:
            parts = np.split(self.masks[self.used :], np.cumsum(flat.choices)[:-1], axis=1)
            spare[:] = np.stack([part.argmax(axis=1) for part in parts], axis=1)

    def step(self) -> None:
        if self.used < len(self.table):
            self.fill_spare_actions()
        try:
            self.record(*unpack(self.env.step(self.plan.columns.layout.actions.read(self.actions)), "step", STEP))
        except MisfitError as problem:
            raise self.plan.misfit("batch", problem) from None

    def record(self, observations: Any, rewards: Any, terminated: Any, truncated: Any, info: Any) -> None:
        acted = self.table[:, ACTING] != 0
        for column, values in ((REWARD, rewards), (TERMINATED, terminated), (TRUNCATED, truncated)):
            if np.shape(values) != acted.shape:
                raise MisfitError(f"{STEP[column + 1]} in the shape {np.shape(values)}, not {acted.shape}")
            self.table[:, column] = np.where(acted, values, 0)
        ended = self.table[:, TERMINATED : TRUNCATED + 1].any(axis=1)
        self.see(observations, info)
        same_step = self.mode == AutoresetMode.SAME_STEP
        if self.plan.training:
            add_vector_info(self.sums, info, acted & ~ended if same_step else acted, ended)
            if same_step and isinstance(info.get("final_info"), dict):
                add_vector_info(self.sums, info["final_info"], ended, ended)
        if self.mode == AutoresetMode.NEXT_STEP:
            self.table[:, ACTING] = ~ended
        if not ended.any():
            return
        if same_step:
            self.see_finals(info)
            return
        self.final_sight[ended] = self.sight[ended]
        if self.mode == AutoresetMode.DISABLED:
            going_on = self.sight[~ended]
            self.see(*unpack(self.env.reset(options={"reset_mask": ended}), "reset", RESET))
            self.sight[~ended] = going_on

    def see_finals(self, info: Any) -> None:
        columns = self.plan.columns
        size = columns.layout.observation.size
        self.final_sight[:, size:] = 1  # A method can no longer say what was legal there.
        if columns.masks == "info":
            self.take_masks(info.get("final_info", {}), self.final_sight[:, size:])
        for row in np.flatnonzero(self.table[:, TRUNCATED] > self.table[:, TERMINATED]):
            if "final_obs" not in info:
                raise MisfitError("no info['final_obs'], which its autoreset mode, SAME_STEP, promises")
            columns.layout.observation.write(info["final_obs"][row], self.final_sight[row])
            if columns.masks == "observation":
                write_mask(info["final_obs"][row][MASK_KEY], self.final_sight[row, size:])

    def render(self) -> Any:
        frames = self.env.render()
        return frames[0] if frames is not None else None

    def close(self) -> None:
        self.plan.recipe.release(self.env)
