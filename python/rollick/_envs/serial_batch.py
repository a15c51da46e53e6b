"""Gymnasium and PettingZoo envs, stepped one after another in this process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from rollick._envs.info_statistics import Sums, add_info
from rollick._envs.step_buffer import ACTING, RESET, REWARD, STEP, TERMINATED, TRUNCATED, Batch, Plan, unpack
from rollick._errors import Error, MisfitError
from rollick._layout import Numbers


def write_outcome(row: Numbers, reward: Any, terminated: Any, truncated: Any) -> None:
    try:
        row[REWARD] = reward if isinstance(reward, float | int) else float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise MisfitError(f"a reward that is not one number but {reward!r:.60}") from None
    row[TERMINATED] = bool(terminated)
    row[TRUNCATED] = bool(truncated)


class SingleEnv:
    """One Gymnasium env and its row."""

    def __init__(self, plan: Plan, rows: Numbers, actions: Numbers, sums: Sums) -> None:
        self.env = plan.recipe.make(plan.render_mode)
        self.plan, self.rows, self.actions, self.sums = plan, rows, actions, sums
        self.row, self.action, self.sight = rows[0], actions[0], rows[0, plan.columns.sight]
        self.ask_for_mask = self.env.get_wrapper_attr("action_masks") if plan.columns.masks == "method" else None
        self.steps = 0
        self.over = False

    def reset(self, seed: int | None) -> None:
        observation, info = unpack(self.env.reset(seed=seed), "reset", RESET)
        self.plan.columns.write(self.sight, observation, info, self.ask_for_mask)
        self.row[ACTING] = 1
        self.steps, self.over = 0, False

    def step(self) -> bool:
        """Whether the episode has ended."""
        columns = self.plan.columns
        result = self.env.step(columns.layout.actions.read(self.action))
        observation, reward, terminated, truncated, info = unpack(result, "step", STEP)
        truncated = truncated or self.at_limit()
        write_outcome(self.row, reward, terminated, truncated)
        ended = bool(terminated or truncated)
        if self.plan.training and info:
            add_info(self.sums, info, ended)
        if not terminated:
            out = self.row[columns.final_sight] if truncated else self.sight
            columns.write(out, observation, info, self.ask_for_mask)
        return ended

    def at_limit(self) -> bool:
        return self.steps == self.plan.recipe.max_steps


class ParallelEnv(SingleEnv):
    """One PettingZoo parallel env, with a row for each possible agent. A row acts while its agent is in `agents`."""

    def reset(self, seed: int | None) -> None:
        observations, infos = unpack(self.env.reset(seed=seed), "reset", RESET)
        self.steps, self.over = 0, False
        if not self.seat(observations, infos, set(self.env.agents)):
            raise MisfitError("no agents after a reset")

    def seat(self, observations: Any, infos: Any, live: set[Any]) -> bool:
        agents = self.plan.agents or ()
        if strangers := live.difference(agents):
            raise MisfitError(f"the agent {strangers.pop()!r}, which is not in possible_agents")
        for row, agent in zip(self.rows, agents, strict=True):
            row[ACTING] = agent in live
            if agent in live:
                self.write_sight(row[self.plan.columns.sight], agent, observations, infos)
        return bool(live)

    def write_sight(self, out: Numbers, agent: Any, observations: Any, infos: Any) -> None:
        if not isinstance(observations, Mapping) or agent not in observations:
            raise MisfitError(f"no observation for the agent {agent!r}")
        self.plan.columns.write(out, observations[agent], infos.get(agent))

    def step(self) -> bool:
        columns = self.plan.columns
        acting = {agent: i for i, agent in enumerate(self.plan.agents or ()) if self.rows[i, ACTING]}
        result = self.env.step({agent: columns.layout.actions.read(self.actions[i]) for agent, i in acting.items()})
        observations, rewards, terminations, truncations, infos = unpack(result, "step", STEP)
        live = set(self.env.agents)
        self.rows[:, :ACTING] = 0
        for agent, i in acting.items():
            truncated = truncations.get(agent, False)
            terminated = terminations.get(agent, False) or (agent not in live and not truncated)
            truncated = truncated or self.at_limit()
            write_outcome(self.rows[i], rewards.get(agent, 0.0), terminated, truncated)
            if self.plan.training:
                add_info(self.sums, infos.get(agent) or {}, terminated or truncated)
            if truncated and not terminated:
                self.write_sight(self.rows[i, columns.final_sight], agent, observations, infos)
            if terminated or truncated:
                live.discard(agent)
        return self.at_limit() or not self.seat(observations, infos, live)


class SerialBatch(Batch):
    def __init__(self, plan: Plan, first: int, count: int) -> None:
        super().__init__(plan, first, count)
        self.count = count
        self.envs: list[SingleEnv] = []
        self.current = first

    @contextmanager
    def blame(self) -> Iterator[None]:
        try:
            yield
        except MisfitError as problem:
            raise self.plan.misfit(self.current, problem) from None
        except Exception as error:
            if not isinstance(error, Error):
                error.add_note(f"(in env {self.current} of {self.plan.recipe.name})")
            raise

    def reset(self, seeds: list[int]) -> None:
        size = self.plan.rows_per_env
        kind = ParallelEnv if self.plan.agents else SingleEnv
        with self.blame():
            for i, seed in enumerate(seeds):
                self.current = self.first + i
                if i == len(self.envs):
                    rows = slice(i * size, (i + 1) * size)
                    self.envs.append(kind(self.plan, self.table[rows], self.actions[rows], self.sums))
                if i > 0 and self.envs[i].env is self.envs[0].env:
                    raise MisfitError("the same object as the env before; its factory must make a new one each time")
                self.envs[i].reset(seed)

    def step(self) -> None:
        with self.blame():
            for index, env in enumerate(self.envs, self.first):
                self.current = index
                if env.over:
                    env.rows[:, :ACTING] = 0
                    continue
                env.steps += 1
                if not env.step():
                    continue
                if self.plan.one_episode:
                    env.over = True
                    env.rows[:, ACTING] = 0
                else:
                    env.reset(None)

    def render(self) -> Any:
        return self.envs[0].env.render()

    def close(self) -> None:
        while self.envs:
            self.plan.recipe.release(self.envs.pop().env)
