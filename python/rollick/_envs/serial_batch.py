"""Gymnasium and PettingZoo envs, stepped one after another in this process."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rollick._envs import stopping
from rollick._envs.agent_envs import ParallelEnv, TurnBasedEnv
from rollick._envs.random_streams import RandomStreams
from rollick._envs.single_env import SingleEnv
from rollick._envs.step_buffer import ACTING, BatchConfig, EnvBatch
from rollick._errors import BadValueError, Error


class SerialBatch(EnvBatch):
    def __init__(self, config: BatchConfig, first: int, count: int) -> None:
        super().__init__(config, first, count)
        self.count = count
        self.envs: list[SingleEnv] = []
        self.streams: list[RandomStreams] = []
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

    def make_env(self, index: int) -> SingleEnv:
        config = self.config
        rows = slice(index * config.rows_per_env, (index + 1) * config.rows_per_env)
        env_class = TurnBasedEnv if config.takes_turns else ParallelEnv if config.agents else SingleEnv
        return env_class(config, self.buffer[rows], self.actions[rows], self.sums)

    def reset(self, seeds: list[int]) -> None:
        self.streams = [RandomStreams(seed) for seed in seeds]
        with self.name_env_in_errors():
            for i, seed in enumerate(seeds):
                stopping.stop_if_asked()
                self.current = self.first + i
                if i == len(self.envs):
                    with RandomStreams(seed + 2**32):  # So that a reset draws the same, in a new env or an old one.
                        self.envs.append(self.make_env(i))
                if i > 0 and self.envs[i].env is self.envs[0].env:
                    raise BadValueError("the same object as the env before; its factory must make a new one each time")
                if (scenarios := self.config.scenarios) and scenarios.reset_options:
                    self.envs[i].reset_keywords = {"options": copy.deepcopy(scenarios.reset_options[self.current])}
                with self.streams[i]:
                    self.envs[i].reset(seed)

    def step(self) -> None:
        with self.name_env_in_errors():
            for index, (env, streams) in enumerate(zip(self.envs, self.streams, strict=True), self.first):
                stopping.stop_if_asked()
                self.current = index
                if env.finished:
                    env.rows[:, :ACTING] = 0
                elif streams.streams:
                    with streams:
                        self.step_env(env)
                else:
                    self.step_env(env)

    def step_env(self, env: SingleEnv) -> None:
        env.steps += 1
        ended = env.step()
        if self.config.scenarios:
            self.config.scenarios.last_infos[self.current] = env.last_info
        if not ended:
            return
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
