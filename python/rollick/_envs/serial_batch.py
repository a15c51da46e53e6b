"""Gymnasium and PettingZoo envs, stepped one after another in this process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from rollick._envs.info_statistics import InfoSums, add_info
from rollick._envs.step_buffer import ACTING, REWARD, TERMINATED, TRUNCATED, BatchConfig, EnvBatch, unpack
from rollick._errors import BadValueError, Error
from rollick._layout import Floats


def write_outcome(row: Floats, reward: Any, terminated: Any, truncated: Any) -> None:
    try:
        row[REWARD] = reward if isinstance(reward, float | int) else float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise BadValueError(f"a reward that is not one number but {reward!r:.60}") from None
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

    def reset(self, seed: int | None) -> None:
        observation, info = unpack(self.env.reset(seed=seed), "reset")
        self.config.columns.write(self.inputs, observation, info, self.get_mask)
        self.row[ACTING] = 1
        self.steps, self.finished = 0, False

    def step(self) -> bool:
        """Returns whether the episode has ended."""
        columns = self.config.columns
        result = self.env.step(columns.layout.actions.read(self.action))
        observation, reward, terminated, truncated, info = unpack(result, "step")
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


class ParallelEnv(SingleEnv):
    """One PettingZoo parallel env, with a row for each possible agent. A row acts while its agent is in `agents`."""

    def reset(self, seed: int | None) -> None:
        observations, infos = unpack(self.env.reset(seed=seed), "reset")
        self.steps, self.finished = 0, False
        if not self.write_agents(observations, infos, set(self.env.agents)):
            raise BadValueError("no agents after a reset")

    def write_agents(self, observations: Any, infos: Any, live: set[Any]) -> bool:
        agents = self.config.agents or ()
        if unknown := live.difference(agents):
            raise BadValueError(f"the agent {unknown.pop()!r}, which is not in possible_agents")
        for row, agent in zip(self.rows, agents, strict=True):
            row[ACTING] = agent in live
            if agent in live:
                self.write_inputs(row[self.config.columns.inputs], agent, observations, infos)
        return bool(live)

    def write_inputs(self, out: Floats, agent: Any, observations: Any, infos: Any) -> None:
        if not isinstance(observations, Mapping) or agent not in observations:
            raise BadValueError(f"no observation for the agent {agent!r}")
        self.config.columns.write(out, observations[agent], infos.get(agent))

    def step(self) -> bool:
        columns = self.config.columns
        acting = {agent: i for i, agent in enumerate(self.config.agents or ()) if self.rows[i, ACTING]}
        result = self.env.step({agent: columns.layout.actions.read(self.actions[i]) for agent, i in acting.items()})
        observations, rewards, terminations, truncations, infos = unpack(result, "step")
        live = set(self.env.agents)
        self.rows[:, :ACTING] = 0
        for agent, i in acting.items():
            truncated = truncations.get(agent, False)
            terminated = terminations.get(agent, False) or (agent not in live and not truncated)
            truncated = truncated or self.at_limit()
            write_outcome(self.rows[i], rewards.get(agent, 0.0), terminated, truncated)
            if self.config.training:
                add_info(self.sums, infos.get(agent) or {}, terminated or truncated)
            if truncated and not terminated:
                self.write_inputs(self.rows[i, columns.final_inputs], agent, observations, infos)
            if terminated or truncated:
                live.discard(agent)
        return self.at_limit() or not self.write_agents(observations, infos, live)


class SerialBatch(EnvBatch):
    def __init__(self, config: BatchConfig, first: int, count: int) -> None:
        super().__init__(config, first, count)
        self.count = count
        self.envs: list[SingleEnv] = []
        self.current = first

    @contextmanager
    def name_env_in_errors(self) -> Iterator[None]:
        try:
            yield
        except BadValueError as error:
            raise self.config.env_error(self.current, error) from None
        except Exception as error:
            if not isinstance(error, Error):
                error.add_note(f"(in env {self.current} of {self.config.factory.name})")
            raise

    def reset(self, seeds: list[int]) -> None:
        size = self.config.rows_per_env
        env_class = ParallelEnv if self.config.agents else SingleEnv
        with self.name_env_in_errors():
            for i, seed in enumerate(seeds):
                self.current = self.first + i
                if i == len(self.envs):
                    rows = slice(i * size, (i + 1) * size)
                    self.envs.append(env_class(self.config, self.buffer[rows], self.actions[rows], self.sums))
                if i > 0 and self.envs[i].env is self.envs[0].env:
                    raise BadValueError("the same object as the env before; its factory must make a new one each time")
                self.envs[i].reset(seed)

    def step(self) -> None:
        with self.name_env_in_errors():
            for index, env in enumerate(self.envs, self.first):
                self.current = index
                if env.finished:
                    env.rows[:, :ACTING] = 0
                    continue
                env.steps += 1
                if not env.step():
                    continue
                if self.config.one_episode:
                    env.finished = True
                    env.rows[:, ACTING] = 0
                else:
                    env.reset(None)

    def render(self) -> Any:
        return self.envs[0].env.render()

    def close(self) -> None:
        while self.envs:
            self.config.factory.release(self.envs.pop().env)
