"""Envs in worker processes. Each worker of an AsyncVectorEnv steps a shard, so a step costs one message per worker."""

import atexit
import functools
import os
import pickle
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from rollick._envs import stopping
from rollick._envs.info_statistics import InfoSums, merge
from rollick._envs.random_streams import RandomStreams
from rollick._envs.scenarios import picklable_part
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.step_buffer import BatchConfig, EnvBatch
from rollick._errors import Error
from rollick._layout import Floats
from rollick._processes import describe_exit, end_with_parent

CLOSE_SECONDS = 5


class WorkerError(Exception):
    """The traceback of an exception in a worker."""


def exit_with_parent() -> None:
    """Leaves stop signals to the parent, which saves first, and ends this process when the parent has gone."""
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):  # No system has all four.
            signal.signal(number, signal.SIG_IGN)
    end_with_parent()


class EnvShard(gymnasium.Env[Floats, Floats]):
    """Presents a worker's envs as one endless env, whose observation is their step buffer."""

    def __init__(self, config: BatchConfig, first: int, count: int, max_count: int, parent: int) -> None:
        if os.getpid() != parent:
            exit_with_parent()
        self.batch = SerialBatch(config, first, count)
        rows = max_count * config.rows_per_env
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (rows, self.batch.buffer.shape[1]))
        self.action_space = gymnasium.spaces.Box(-np.inf, np.inf, (rows, self.batch.actions.shape[1]))
        self.rows = np.zeros((rows, self.batch.buffer.shape[1]), np.float32)

    def run_and_report(self, work: Callable[[], None]) -> dict[str, Any]:
        try:
            work()
        except Exception as error:
            try:
                pickled = pickle.dumps(error)
            except Exception:
                pickled = b""
            return {"failure": (pickled, traceback.format_exc())}
        self.rows[: len(self.batch.buffer)] = self.batch.buffer
        return {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        seeds = options["seeds"][self.batch.first - options["first"] :][: self.batch.count]
        RandomStreams(seeds[0] + 2**33).swap()  # For an env that first draws after it has lost its own streams.
        return self.rows, self.run_and_report(lambda: self.batch.reset(seeds))

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self.batch.actions[:] = action[: len(self.batch.actions)]
        return self.rows, 0.0, False, False, self.run_and_report(self.batch.step)

    def take_sums(self) -> InfoSums:
        return self.batch.take_sums()

    def last_infos(self) -> dict[int, Any]:
        return {self.batch.first + i: picklable_part(env.last_info) for i, env in enumerate(self.batch.envs)}

    def close(self) -> None:
        self.batch.close()


class WorkerBatch(EnvBatch):
    def __init__(self, config: BatchConfig, first: int, count: int, workers: int, step_timeout: float) -> None:
        super().__init__(config, first, count)
        self.step_timeout = step_timeout
        workers = min(workers, count)
        self.shards = [range(count * i // workers, count * (i + 1) // workers) for i in range(workers)]
        max_count = max(map(len, self.shards))
        factories = [
            functools.partial(EnvShard, config, first + shard[0], len(shard), max_count, os.getpid())
            for shard in self.shards
        ]
        self.pool: Any = AsyncVectorEnv(factories, copy=False, daemon=False, autoreset_mode=AutoresetMode.DISABLED)
        self.worker_actions = np.zeros((workers, max_count * config.rows_per_env, self.actions.shape[1]), np.float32)
        size = config.rows_per_env
        self.rows = [slice(shard.start * size, shard.stop * size) for shard in self.shards]
        self.busy = False
        atexit.register(self.close)

    def describe_worker(self, index: int) -> str:
        low, high = self.first + self.shards[index][0], self.first + self.shards[index][-1]
        envs = f"env {low}" if low == high else f"envs {low} to {high}"
        return f"the worker for {envs} of {self.config.factory.name}"

    def check_alive(self, timeout: float = 0) -> None:
        for index, process in enumerate(self.pool.processes):
            process.join(timeout / len(self.shards))
            if (status := process.exitcode) is not None:
                raise Error(f"{self.describe_worker(index)} {describe_exit(status)}") from None

    def exchange(self, send: Callable[[], None], receive: Callable[[], Any], timeout: float = 0) -> Any:
        self.busy = True
        deadline = time.monotonic() + timeout
        try:
            send()
            for index, pipe in enumerate(self.pool.parent_pipes):
                while not pipe.poll(0.05):
                    stopping.stop_if_asked()
                    self.check_alive()
                    if timeout and time.monotonic() > deadline:
                        worker = self.describe_worker(index)
                        raise Error(f"{worker} took more than env.step_timeout, {timeout:g} s, over a step")
            reply = receive()
        except (EOFError, ConnectionError):
            self.check_alive(CLOSE_SECONDS)
            raise
        self.busy = False
        return reply

    def read_results(self, buffers: Floats, info: dict[str, Any]) -> None:
        for pickled, trace in filter(None, info.get("failure", ())):
            try:
                error = pickle.loads(pickled)
            except Exception:
                error = RuntimeError("an env in a worker raised the exception above")
            raise error from WorkerError(f"\n{trace}")
        for buffer, rows in zip(buffers, self.rows, strict=True):
            self.buffer[rows] = buffer[: rows.stop - rows.start]

    def reset(self, seeds: list[int], timeout: float = 0) -> None:
        options = {"seeds": seeds, "first": self.first}
        self.read_results(*self.exchange(lambda: self.pool.reset_async(options=options), self.pool.reset_wait, timeout))

    def step(self) -> None:
        for padded, rows in zip(self.worker_actions, self.rows, strict=True):
            padded[: rows.stop - rows.start] = self.actions[rows]
        buffers, *_, info = self.exchange(
            lambda: self.pool.step_async(self.worker_actions), self.pool.step_wait, self.step_timeout
        )
        self.read_results(buffers, info)

    def take_sums(self) -> InfoSums:
        return merge(self.exchange(lambda: self.pool.call_async("take_sums"), self.pool.call_wait))

    def render(self) -> Any:
        raise Error("envs in workers are not drawn")

    def close(self) -> None:
        """Gymnasium's own close waits for ever on a worker that hangs, and fails on one that is dead."""
        atexit.unregister(self.close)
        if self.pool.closed:
            return
        if self.config.scenarios and not self.busy:
            with suppress(Error, EOFError, ConnectionError):  # A worker has died, and the caller knows.
                for infos in self.exchange(lambda: self.pool.call_async("last_infos"), self.pool.call_wait):
                    self.config.scenarios.last_infos |= infos
        self.pool.closed = True
        for pipe in () if self.busy else self.pool.parent_pipes:
            with suppress(OSError):
                pipe.send(("close", None))
        deadline = time.monotonic() + (0 if self.busy else CLOSE_SECONDS)
        for process, pipe in zip(self.pool.processes, self.pool.parent_pipes, strict=True):
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
            pipe.close()
