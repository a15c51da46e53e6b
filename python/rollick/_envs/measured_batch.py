"""Envs that start in this process, and move to worker processes if that is measured to be faster."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from rollick._envs import stopping
from rollick._envs.info_statistics import InfoSums, merge
from rollick._envs.random_streams import WATCHED_CALLS
from rollick._envs.serial_batch import SerialBatch
from rollick._envs.step_buffer import BatchConfig
from rollick._envs.worker_batch import WorkerBatch
from rollick._layout import Floats

MOST_STEPS = WATCHED_CALLS * 3 // 2  # The last third is timed, when the envs run at their usual speed.
LEAST_STEPS = 6
MOST_SECONDS = 0.25
LEAST_STEP_SECONDS = 500e-6  # Of a whole batch. The messages to and from the workers take half of that.
LEAST_ENV_SECONDS = 40e-6  # A faster env is too small a share of a run's time.
LEAST_GAIN = 1.15
# Beside so slow a batch the messages cost nothing, and a short trial is noisy, so only a clear loss counts.
SLOW_STEP_SECONDS, LEAST_GAIN_IF_SLOW = 4e-3, 0.7


@dataclass
class WorkerCount:
    """How many workers the batches of an env use. None until it has been measured."""

    count: int | None
    cores: int

    def most(self) -> int:
        """A process that is not forked would run the user's script again, so it is never started unasked."""
        method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        return self.cores if method == "fork" and not multiprocessing.current_process().daemon else 1


def usual(seconds: list[float]) -> float:
    return statistics.median(seconds[-len(seconds) // 3 :])


class MeasuredBatch(SerialBatch):
    """Times its first steps. If they are slow, workers repeat them, and take over if they agree and are faster."""

    def __init__(
        self, config: BatchConfig, first: int, count: int, choice: WorkerCount, notice: Callable[[str], None]
    ) -> None:
        super().__init__(config, first, count)
        self.choice = choice
        self.notice = notice
        self.workers: WorkerBatch | None = None
        self.seeds: list[int] = []
        self.history: list[tuple[Floats, float]] = []  # The actions and the seconds of each step.

    def reset(self, seeds: list[int]) -> None:
        self.seeds, self.history = seeds, []
        if self.workers is None:
            return super().reset(seeds)
        self.workers.reset(seeds)
        self.buffer[:] = self.workers.buffer

    def step(self) -> None:
        if self.workers is not None:
            self.workers.actions[:] = self.actions
            self.workers.step()
            self.buffer[:] = self.workers.buffer
        elif self.choice.count is not None:
            super().step()
        else:
            start = time.perf_counter()
            super().step()
            self.history.append((self.actions.copy(), time.perf_counter() - start))
            seconds = [taken for _, taken in self.history]
            if len(seconds) == MOST_STEPS or (len(seconds) >= LEAST_STEPS and sum(seconds) > MOST_SECONDS):
                self.choice.count = 0
                if usual(seconds) > max(LEAST_STEP_SECONDS, self.count * LEAST_ENV_SECONDS):
                    self.try_workers(seconds)

    def try_workers(self, seconds: list[float]) -> None:
        count = min(self.choice.most(), self.count)
        workers = None
        try:
            workers = WorkerBatch(self.config, self.first, self.count, count, step_timeout=5 + 5 * max(seconds))
            gain = usual(seconds) / usual(self.repeat_history(workers))
            if workers.buffer.tobytes() != self.buffer.tobytes():
                raise ValueError("the same seeds and actions gave other results there")
            workers.take_sums()
            if gain > (LEAST_GAIN_IF_SLOW if usual(seconds) > SLOW_STEP_SECONDS else LEAST_GAIN):
                workers.step_timeout = 0
                self.workers, self.choice.count = workers, count
                self.notice(f"{count} processes step the envs, which are slow; env.workers=0 turns that off")
        except Exception as error:
            stopping.stop_if_asked()
            cause = str(error).partition("\n")[0] or type(error).__name__
            self.notice(f"the envs are slow, but stay in this process, since a trial with env.workers failed: {cause}")
        finally:
            if self.workers is not None:
                super().close()
            elif workers is not None:
                workers.close()

    def repeat_history(self, workers: WorkerBatch) -> list[float]:
        workers.reset(self.seeds, timeout=30)
        seconds = []
        for actions, _ in self.history:
            workers.actions[:] = actions
            start = time.perf_counter()
            workers.step()
            seconds.append(time.perf_counter() - start)
        return seconds

    def take_sums(self) -> InfoSums:
        own = super().take_sums()
        return own if self.workers is None else merge([own, self.workers.take_sums()])

    def close(self) -> None:
        super().close()
        if self.workers is not None:
            self.workers.close()
