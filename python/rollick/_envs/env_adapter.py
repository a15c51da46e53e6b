"""Adapts a Gymnasium or PettingZoo env to the engine."""

import dataclasses
import weakref
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from rollick._envs.env_factory import EnvFactory
from rollick._envs.info_statistics import means, merge
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.spaces import layout_of
from rollick._envs.step_buffer import BatchConfig, Columns, EnvBatch, MaskSource, unpack
from rollick._envs.user_code import is_game
from rollick._envs.vector_batch import VectorBatch, autoreset_mode, mask_method
from rollick._envs.worker_batch import WorkerBatch
from rollick._errors import BadValueError, InputError
from rollick._layout import MASK_KEY, Layout
from rollick._viewer import Viewer


def shared_spaces(env: Any, name: str) -> tuple[Any, Any]:
    if hasattr(env, "agent_iter"):
        raise InputError(f"{name} is a PettingZoo AEC env; use its parallel_env, or pettingzoo.utils.aec_to_parallel")
    first, *others = env.possible_agents
    spaces = (env.observation_space(first), env.action_space(first))
    for agent in others:
        if (other := (env.observation_space(agent), env.action_space(agent))) != spaces:
            raise InputError(f"{name}: agents share one policy, but {first!r} has {spaces} and {agent!r} has {other}")
    return spaces


class EnvAdapter:
    """Inspects one instance of the env. The engine reads the attributes, and calls `batch` to make envs."""

    def __init__(self, name: str, given: Any, options: dict[str, Any]) -> None:
        self.factory = EnvFactory(name, given, options)
        self.workers: int = options["workers"]
        self.step_timeout: float = options["step_timeout"]
        self.one_batch = self.factory.is_object
        self.training_batches: list[weakref.ref[EnvBatch]] = []
        env = self.factory.make()
        if not isinstance(env, gymnasium.Env | VectorEnv) and not hasattr(env, "possible_agents"):
            if is_game(env):
                raise InputError(f"{name} makes a game; pass the game's class, or an object of it")
            kind = f"{type(env).__module__}.{type(env).__name__}"
            raise InputError(f"{name} is a {kind}, not a Gymnasium env or vector env or a PettingZoo parallel env")
        try:
            self.inspect_env(env, options["masks"])
        finally:
            self.factory.release(env)

    def inspect_env(self, env: Any, use_masks: bool) -> None:
        name = self.factory.name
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
        masks = mask_source(env, self.layout, agents) if use_masks and self.layout.choices else None
        self.config = BatchConfig(self.factory, Columns(self.layout, masks), agents)
        self.has_masks = masks is not None
        self.agents = self.config.rows_per_env
        self.identity = f"{self.agents} agent(s){', masks' if masks else ''} {self.layout.text}".strip()
        self.render_mode = getattr(env, "render_mode", None)
        self.metadata = dict(getattr(env, "metadata", {}))

    def check_limit(self) -> None:
        limit, name = self.factory.max_steps, self.factory.name
        if limit is not None and self.is_vector:
            raise InputError(f"env.max_steps cannot reach inside the vector env {name}; give its envs their own limit")
        if limit is not None and self.max_steps and not 0 < limit <= self.max_steps:
            raise InputError(f"env.max_steps can only shorten the limit of {self.max_steps} steps that {name} sets")

    def batch(self, first: int, seeds: list[int], one_episode: bool, training: bool, viewer: Viewer | None) -> EnvBatch:
        config = dataclasses.replace(self.config, one_episode=one_episode, training=training)
        if viewer is not None:
            settable = self.factory.takes_render_mode()
            mode = viewer.choose_mode(
                self.metadata, self.metadata.get("render_modes", []) if settable else [self.render_mode]
            )
            config = dataclasses.replace(config, render_mode=mode if settable else None)
        batch: EnvBatch
        if self.workers and viewer is None:
            batch = WorkerBatch(config, first, len(seeds), self.workers, self.step_timeout)
        else:
            batch = (VectorBatch if self.is_vector else SerialBatch)(config, first, len(seeds))
        try:
            batch.reset(seeds)
        except BaseException:
            batch.close()
            raise
        if viewer is not None:
            viewer.draw = lambda _observation: batch.render()
        if training:
            self.training_batches.append(weakref.ref(batch))
        return batch

    def take_statistics(self) -> dict[str, float]:
        batches = (reference() for reference in self.training_batches)
        return means(merge(batch.take_sums() for batch in batches if batch is not None))


def mask_source(env: Any, layout: Layout, agents: tuple[Any, ...] | None) -> MaskSource:
    if layout.has_mask_key():
        return "observation"
    if not agents and (mask_method(env) if isinstance(env, VectorEnv) else env.has_wrapper_attr("action_masks")):
        return "method"
    try:
        _, info = unpack(env.reset(seed=0), "reset")
    except BadValueError:
        return None  # The first batch will report the bad reset.
    infos = info.values() if agents and isinstance(info, Mapping) else [info]
    if any(isinstance(each, Mapping) and MASK_KEY in each for each in infos):
        return "info"
    if agents and hasattr(env, "action_masks"):
        raise InputError(f"put each agent's mask in its observation or info, as {MASK_KEY!r}, or set env.masks=false")
    return None
