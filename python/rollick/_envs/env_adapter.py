"""A Python env that has been looked at once, and from which the engine makes batches."""

import dataclasses
import weakref
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from rollick._envs.env_factory import Recipe
from rollick._envs.info_statistics import means, merge
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.spaces import layout_of
from rollick._envs.step_buffer import RESET, Batch, Columns, MaskSource, Plan, unpack
from rollick._envs.user_code import is_game
from rollick._envs.vector_batch import VectorBatch, autoreset_mode, mask_method
from rollick._envs.worker_batch import WorkerBatch
from rollick._errors import InputError, MisfitError
from rollick._layout import MASK_KEY, Layout
from rollick._viewer import Screen


def shared_spaces(env: Any, name: str) -> tuple[Any, Any]:
    if hasattr(env, "agent_iter"):
        raise InputError(f"{name} is a PettingZoo AEC env; use its parallel_env, or pettingzoo.utils.aec_to_parallel")
    first, *others = env.possible_agents
    spaces = (env.observation_space(first), env.action_space(first))
    for agent in others:
        if (theirs := (env.observation_space(agent), env.action_space(agent))) != spaces:
            raise InputError(f"{name}: agents share one policy, but {first!r} has {spaces} and {agent!r} has {theirs}")
    return spaces


class OpenedEnv:
    """The engine reads its attributes."""

    def __init__(self, name: str, given: Any, options: dict[str, Any]) -> None:
        self.recipe = Recipe(name, given, options)
        self.workers: int = options["workers"]
        self.step_timeout: float = options["step_timeout"]
        self.one_batch = self.recipe.is_object
        self.training: list[weakref.ref[Batch]] = []
        env = self.recipe.make()
        if not isinstance(env, gymnasium.Env | VectorEnv) and not hasattr(env, "possible_agents"):
            if is_game(env):
                raise InputError(f"{name} makes a game; pass the game's class, or an object of it")
            kind = f"{type(env).__module__}.{type(env).__name__}"
            raise InputError(f"{name} is a {kind}, not a Gymnasium env or vector env or a PettingZoo parallel env")
        try:
            self.examine(env, options["masks"])
        finally:
            self.recipe.release(env)

    def examine(self, env: Any, wants_masks: bool) -> None:
        name = self.recipe.name
        self.is_vector = isinstance(env, VectorEnv)
        agents = None if isinstance(env, gymnasium.Env | VectorEnv) else tuple(env.possible_agents)
        if self.is_vector:
            autoreset_mode(env, name)
            spaces = (env.single_observation_space, env.single_action_space)
        else:
            spaces = (
                shared_spaces(env, name)
                if agents
                else (getattr(env, "observation_space", None), getattr(env, "action_space", None))
            )
        self.layout = layout_of(*spaces, name)
        self.fixed_count = env.num_envs if self.is_vector else int(self.one_batch)
        if self.workers and self.fixed_count:
            raise InputError(f"env.workers needs an id or a function that makes one env, which {name} is not")
        self.max_steps = 0 if self.is_vector else getattr(getattr(env, "spec", None), "max_episode_steps", None) or 0
        self.check_limit()
        masks = mask_source(env, self.layout, agents) if wants_masks and self.layout.choices else None
        self.plan = Plan(self.recipe, Columns(self.layout, masks), agents)
        self.has_masks = masks is not None
        self.agents = self.plan.rows_per_env
        self.identity = f"{self.agents} agent(s){', masks' if masks else ''} {self.layout.text}".strip()
        self.render_mode = getattr(env, "render_mode", None)
        self.metadata = dict(getattr(env, "metadata", {}))

    def check_limit(self) -> None:
        wanted, name = self.recipe.max_steps, self.recipe.name
        if wanted is not None and self.is_vector:
            raise InputError(f"env.max_steps cannot reach inside the vector env {name}; give its envs their own limit")
        if wanted is not None and self.max_steps and not 0 < wanted <= self.max_steps:
            raise InputError(f"env.max_steps can only shorten the limit of {self.max_steps} steps that {name} sets")

    def batch(self, first: int, seeds: list[int], one_episode: bool, training: bool, screen: Screen | None) -> Batch:
        plan = dataclasses.replace(self.plan, one_episode=one_episode, training=training)
        if screen is not None:
            settable = self.recipe.takes_render_mode()
            mode = screen.choose_mode(
                self.metadata, self.metadata.get("render_modes", []) if settable else [self.render_mode]
            )
            plan = dataclasses.replace(plan, render_mode=mode if settable else None)
        batch: Batch
        if self.workers and screen is None:
            batch = WorkerBatch(plan, first, len(seeds), self.workers, self.step_timeout)
        else:
            batch = (VectorBatch if self.is_vector else SerialBatch)(plan, first, len(seeds))
        try:
            batch.reset(seeds)
        except BaseException:
            batch.close()
            raise
        if screen is not None:
            screen.draw = lambda _observation: batch.render()
        if training:
            self.training.append(weakref.ref(batch))
        return batch

    def take_statistics(self) -> dict[str, float]:
        batches = (reference() for reference in self.training)
        return means(merge(batch.take_sums() for batch in batches if batch is not None))


def mask_source(env: Any, layout: Layout, agents: tuple[Any, ...] | None) -> MaskSource:
    if layout.has_mask_key():
        return "observation"
    if not agents and (mask_method(env) if isinstance(env, VectorEnv) else env.has_wrapper_attr("action_masks")):
        return "method"
    try:
        _, info = unpack(env.reset(seed=0), "reset", RESET)
    except MisfitError:
        return None  # The first batch reports it.
    infos = info.values() if agents and isinstance(info, Mapping) else [info]
    if any(isinstance(one, Mapping) and MASK_KEY in one for one in infos):
        return "info"
    if agents and hasattr(env, "action_masks"):
        raise InputError(f"put each agent's mask in its observation or info, as {MASK_KEY!r}, or set env.masks=false")
    return None
