"""Envs in worker processes. Each worker of an AsyncVectorEnv steps a share of them, so a step costs it one message."""

import atexit
import functools
import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from rollick._envs.info_statistics import Sums, merge
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.step_buffer import Batch, Plan
from rollick._errors import Error
from rollick._layout import Numbers

CLOSING_SECONDS = 5


class WorkerError(Exception):
    """The traceback of an exception in a worker."""


def follow_parent() -> None:
    """Leaves stop signals to the parent, which saves first, and ends this process when the parent has gone."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Share(gymnasium.Env[Numbers, Numbers]):
    """Some envs as one that never ends: it observes their rows of the table, and takes their rows of actions."""

    def __init__(self, plan: Plan, first: int, count: int, most: int, parent: int) -> None:
        if os.getpid() != parent:
            follow_parent()
        self.batch = SerialBatch(plan, first, count)
        rows = most * plan.rows_per_env
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (rows, self.batch.table.shape[1]))
        self.action_space = gymnasium.spaces.Box(-np.inf, np.inf, (rows, self.batch.actions.shape[1]))
        self.rows = np.zeros((rows, self.batch.table.shape[1]), np.float32)

    def attempt(self, work: Callable[[], None]) -> dict[str, Any]:
        try:
            work()
        except Exception as error:
            try:
                sent = pickle.dumps(error)
            except Exception:
                sent = b""
            return {"failure": (sent, traceback.format_exc())}
        self.rows[: len(self.batch.table)] = self.batch.table
        return {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Numbers, dict[str, Any]]:
        seeds = options["seeds"][self.batch.first - options["first"] :][: self.batch.count]
        return self.rows, self.attempt(lambda: self.batch.reset(seeds))

    def step(self, action: Numbers) -> tuple[Numbers, float, bool, bool, dict[str, Any]]:
        self.batch.actions[:] = action[: len(self.batch.actions)]
        return self.rows, 0.0, False, False, self.attempt(self.batch.step)

    def take_sums(self) -> Sums:
        return self.batch.take_sums()

    def close(self) -> None:
        self.batch.close()


class WorkerBatch(Batch):
    def __init__(self, plan: Plan, first: int, count: int, workers: int, step_timeout: float) -> None:
        super().__init__(plan, first, count)
        self.step_timeout = step_timeout
        workers = min(workers, count)
        self.shares = [range(count * i // workers, count * (i + 1) // workers) for i in range(workers)]
        most = max(map(len, self.shares))
        makers = [
            functools.partial(Share, plan, first + share[0], len(share), most, os.getpid()) for share in self.shares
        ]
        self.pool: Any = AsyncVectorEnv(makers, copy=False, daemon=False, autoreset_mode=AutoresetMode.DISABLED)
        self.sent = np.zeros((workers, most * plan.rows_per_env, self.actions.shape[1]), np.float32)
        size = plan.rows_per_env
        self.rows = [slice(share.start * size, share.stop * size) for share in self.shares]
        self.busy = False
        atexit.register(self.close)

    def worker(self, index: int) -> str:
        low, high = self.first + self.shares[index][0], self.first + self.shares[index][-1]
        return f"the worker for {f'env {low}' if low == high else f'envs {low} to {high}'} of {self.plan.recipe.name}"

    def check_alive(self, patience: float = 0) -> None:
        for index, process in enumerate(self.pool.processes):
            process.join(patience / len(self.shares))
            if (status := process.exitcode) is not None:
                cause = (
                    f"was ended by a signal ({signal.strsignal(-status)})"
                    if status < 0
                    else f"exited with status {status}"
                )
                raise Error(f"{self.worker(index)} {cause}") from None

    def exchange(self, send: Callable[[], None], receive: Callable[[], Any], timeout: float = 0) -> Any:
        self.busy = True
        deadline = time.monotonic() + timeout
        try:
            send()
            for index, pipe in enumerate(self.pool.parent_pipes):
                while not pipe.poll(0.05):
                    self.check_alive()
                    if timeout and time.monotonic() > deadline:
                        raise Error(f"{self.worker(index)} took more than env.step_timeout, {timeout:g} s, over a step")
            answer = receive()
        except (EOFError, ConnectionError):
            self.check_alive(CLOSING_SECONDS)
            raise
        self.busy = False
        return answer

    def take(self, tables: Numbers, info: dict[str, Any]) -> None:
        for sent, trace in filter(None, info.get("failure", ())):
            try:
                error = pickle.loads(sent)
            except Exception:
                error = RuntimeError("an env in a worker raised the exception above")
            raise error from WorkerError(f"\n{trace}")
        for table, rows in zip(tables, self.rows, strict=True):
            self.table[rows] = table[: rows.stop - rows.start]

    def reset(self, seeds: list[int]) -> None:
        options = {"seeds": seeds, "first": self.first}
        self.take(*self.exchange(lambda: self.pool.reset_async(options=options), self.pool.reset_wait))

    def step(self) -> None:
        for sent, rows in zip(self.sent, self.rows, strict=True):
            sent[: rows.stop - rows.start] = self.actions[rows]
        tables, *_, info = self.exchange(
            lambda: self.pool.step_async(self.sent), self.pool.step_wait, self.step_timeout
        )
        self.take(tables, info)

    def take_sums(self) -> Sums:
        return merge(self.exchange(lambda: self.pool.call_async("take_sums"), self.pool.call_wait))

    def render(self) -> Any:
        raise Error("envs in workers are not drawn")

    def close(self) -> None:
        """Gymnasium's own close waits for ever on a worker that hangs, and fails on one that is dead."""
        atexit.unregister(self.close)
        if self.pool.closed:
            return
        self.pool.closed = True
        for pipe in () if self.busy else self.pool.parent_pipes:
            with suppress(OSError):
                pipe.send(("close", None))
        deadline = time.monotonic() + (0 if self.busy else CLOSING_SECONDS)
        for process, pipe in zip(self.pool.processes, self.pool.parent_pipes, strict=True):
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
            pipe.close()
