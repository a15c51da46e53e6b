"""Adapts a Gymnasium or PettingZoo env to the engine."""

import dataclasses
import functools
import json
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from rollick._envs.env_factory import EnvFactory
from rollick._envs.info_statistics import means, merge
from rollick._envs.measured_batch import MeasuredBatch, WorkerCount
from rollick._envs.random_streams import RandomStreams
from rollick._envs.roles import Role, explain_roles, group_agents
from rollick._envs.scenarios import PLAYED
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.spaces import ImageRules, flatten_order, layout_of
from rollick._envs.step_buffer import BatchConfig, Columns, EnvBatch, MaskSource, unpack
from rollick._envs.user_code import is_game
from rollick._envs.vector_batch import VectorBatch, autoreset_mode, mask_method
from rollick._envs.worker_batch import WorkerBatch
from rollick._errors import BadValueError, InputError
from rollick._layout import MASK_KEY, IsImage, Layout, Leaf, Path, format_path, walk
from rollick._viewer import Viewer


class EnvAdapter:
    """Inspects one instance of the env. The engine reads the attributes, and calls `batch` to make envs."""

    def __init__(
        self,
        name: str,
        given: Any,
        options: dict[str, Any],
        notice: Callable[[str], None],
        cores: int,
        is_image: IsImage,
    ) -> None:
        self.notice = notice
        self.is_image = is_image
        self.factory = EnvFactory(name, given, options, cores)
        atari = self.factory.atari
        self.family, self.clips_rewards = ("", False) if atari is None else ("atari", atari.clips_rewards)
        self.options = options
        self.workers = WorkerCount(options.get("workers") if atari is None else None, cores)
        self.one_batch = self.factory.is_object
        self.training_batches: list[weakref.ref[EnvBatch]] = []
        self.notices: list[str] = []  # They are given when training starts.
        with RandomStreams(0):
            env = self.factory.make()
            if not isinstance(env, gymnasium.Env | VectorEnv) and not hasattr(env, "possible_agents"):
                if is_game(env):
                    raise InputError(f"{name} makes a game; pass the game's class, or an object of it")
                kind = f"{type(env).__module__}.{type(env).__name__}"
                raise InputError(f"{name} is a {kind}, not a Gymnasium env or vector env or a PettingZoo env")
            try:
                self.inspect_env(env)
            finally:
                self.factory.release(env)

    def inspect_env(self, env: Any) -> None:
        name = self.factory.name
        self.is_vector = isinstance(env, VectorEnv)
        self.fixed_count = env.num_envs if self.is_vector and self.factory.atari is None else int(self.one_batch)
        if self.workers.count and self.fixed_count:
            raise InputError(f"env.workers needs an id or a function that makes one env, which {name} is not")
        self.workers_are_off = self.workers.count == 0 and not self.fixed_count
        self.max_steps = 0 if self.is_vector else getattr(getattr(env, "spec", None), "max_episode_steps", None) or 0
        self.check_limit()
        self.roles = self.find_roles(env)
        self.rows = sum(role.rows for role in self.roles)
        rows = tuple(role.columns for role in self.roles for _ in range(role.rows))
        agents = tuple(agent for role in self.roles for agent in role.agents)
        self.config = BatchConfig(self.factory, rows, agents or None, bool(agents) and hasattr(env, "agent_iter"))
        self.identity = "; ".join(map(identity_of, self.roles))
        self.render_mode = getattr(env, "render_mode", None)
        self.metadata = dict(getattr(env, "metadata", {}))

    def find_roles(self, env: Any) -> list[Role]:
        if self.is_vector:
            autoreset_mode(env, self.factory.name)
            return [Role("", (), self.columns_for(env, env.single_observation_space, env.single_action_space, []))]
        if isinstance(env, gymnasium.Env):
            spaces = getattr(env, "observation_space", None), getattr(env, "action_space", None)
            return [Role("", (), self.columns_for(env, *spaces, []))]
        if not env.possible_agents:
            raise InputError(f"{self.factory.name} has no possible_agents")
        roles: list[Role] = []
        for name, agents in group_agents(env, self.options["policy_per"]).items():
            columns = self.columns_for(env, env.observation_space(agents[0]), env.action_space(agents[0]), agents)
            roles.append(Role(name, tuple(agents), columns, sum(role.rows for role in roles)))
        return roles

    def columns_for(self, env: Any, observations: Any, actions: Any, agents: list[Any]) -> Columns:
        rules = ImageRules(self.is_image, functools.partial(gives_bytes, env, agents))
        images = rules if self.options["detect_images"] else None
        layout = layout_of(observations, actions, self.factory.name, self.options["mask_order"] == "sorted", images)
        if texts := [format_path(path) for path, node in walk(layout.observation.node) if node["space"] == "Text"]:
            self.notices.append(f"the observation's text is left out: {', '.join(texts)}")
        masks = mask_source(env, layout, agents) if self.options["masks"] and layout.choices else None
        if masks and layout.mask_order and not gives_nested_masks(env, masks, layout, agents):
            order = ", ".join(format_path(path) for path in flatten_order(actions))
            self.notices.append(
                f"a flat action mask is read in the order of gymnasium.spaces.flatten, {order}, which is not the "
                "sorted order; env.mask_order=sorted reads it that way"
            )
        return Columns(layout, masks)

    def check_limit(self) -> None:
        limit, name = self.factory.max_steps, self.factory.name
        if limit is not None and self.is_vector:
            raise InputError(f"env.max_steps cannot reach inside the vector env {name}; give its envs their own limit")
        if limit is not None and self.max_steps and not 0 < limit <= self.max_steps:
            raise InputError(f"env.max_steps can only shorten the limit of {self.max_steps} steps that {name} sets")

    def batch(self, first: int, seeds: list[int], one_episode: bool, training: bool, viewer: Viewer | None) -> EnvBatch:
        if training and not self.training_batches:
            for text in dict.fromkeys([*self.notices, *explain_roles(self.roles)]):
                self.notice(text)
        scenarios = None if training else PLAYED.get()
        if scenarios and (scenarios.seeds or scenarios.reset_options) and self.is_vector:
            raise InputError("seeds and reset_options need single envs, which a vector env does not reset one by one")
        if scenarios and scenarios.seeds:
            seeds = scenarios.seeds[first : first + len(seeds)]
        config = dataclasses.replace(self.config, one_episode=one_episode, training=training, scenarios=scenarios)
        if viewer is not None:
            settable = self.factory.takes_render_mode()
            mode = viewer.choose_mode(
                self.metadata, self.metadata.get("render_modes", []) if settable else [self.render_mode]
            )
            config = dataclasses.replace(config, render_mode=mode if settable else None)
        batch: EnvBatch
        if self.is_vector:
            batch = VectorBatch(config, first, len(seeds))
        elif self.workers.count and viewer is None:
            batch = WorkerBatch(config, first, len(seeds), self.workers.count, self.options["step_timeout"])
        elif self.workers.count is None and viewer is None and min(len(seeds), self.workers.most()) > 1:
            batch = MeasuredBatch(config, first, len(seeds), self.workers, self.notice)
        else:
            batch = SerialBatch(config, first, len(seeds))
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


def identity_of(role: Role) -> str:
    """What must stay the same for a run to resume. Checkpoints hold this text."""
    layout = role.layout
    nodes = json.dumps({"observation": layout.observation.node, "actions": layout.actions.node}) if layout.text else ""
    return f"{role.name} {role.rows} agent(s){', masks' if role.has_masks else ''} {nodes}".strip()


def first_results(env: Any, agents: list[Any]) -> list[tuple[Any, Any]]:
    """The first observation and info of the env, or of each of these agents that is there at the start."""
    if agents and hasattr(env, "agent_iter"):
        env.reset(seed=0)
        return [(env.observe(agent), env.infos.get(agent)) for agent in env.agents if agent in agents]
    with suppress(BadValueError):  # The first batch will report the bad reset.
        observation, info = unpack(env.reset(seed=0), "reset")
        if not agents:
            return [(observation, info)]
        if isinstance(observation, Mapping) and isinstance(info, Mapping):
            return [(observation.get(agent), info.get(agent)) for agent in agents]
    return []


def gives_bytes(env: Any, agents: list[Any], path: Path) -> bool:
    """Whether the first observation has bytes there. Some envs declare bytes, and then give fractions."""
    leaf = Leaf(path, (), slice(0), np.uint8)
    with suppress(BadValueError):  # The first batch will report the bad observation.
        return all(leaf.find(observation).dtype.kind != "f" for observation, _ in first_results(env, agents))
    return True


def mask_source(env: Any, layout: Layout, agents: list[Any]) -> MaskSource:
    if layout.has_mask_key():
        return "observation"
    if not agents and (mask_method(env) if isinstance(env, VectorEnv) else env.has_wrapper_attr("action_masks")):
        return "method"
    if any(isinstance(info, Mapping) and MASK_KEY in info for _, info in first_results(env, agents)):
        return "info"
    if agents and hasattr(env, "action_masks"):
        raise InputError(f"put each agent's mask in its observation or info, as {MASK_KEY!r}, or set env.masks=false")
    return None


def gives_nested_masks(env: Any, source: MaskSource, layout: Layout, agents: list[Any]) -> bool:
    """Whether the env's first mask names its parts, so that their order does not matter."""
    for observation, info in first_results(env, agents):
        if source == "method":
            mask = mask_method(env)() if isinstance(env, VectorEnv) else env.get_wrapper_attr("action_masks")()
            return layout.masks.is_nested(mask[0] if isinstance(env, VectorEnv) and isinstance(mask, list) else mask)
        holder = observation if source == "observation" else info
        if isinstance(holder, Mapping) and MASK_KEY in holder:
            return layout.masks.is_nested(holder[MASK_KEY])
    return False
