"""Child processes that do not outlive their parent, and jobs that run in them."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait

TICK_SECONDS = 0.1
STOP_SECONDS = 2.5  # A job that is asked to stop needs about one, and then saves.


def end_with_parent() -> None:
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def describe_exit(status: int) -> str:
    return f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"


class Job:
    """The fork has the env's factory as it is, so nothing needs pickling or importing again."""

    def __init__(self, index: int, work: Callable[[int], bytes], timeout: float | None) -> None:
        def run(pipe: Connection) -> None:
            end_with_parent()
            pipe.send_bytes(work(index))

        context = multiprocessing.get_context("fork")
        self.index = index
        self.pipe, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=run, args=(theirs,))
        self.process.start()
        theirs.close()
        self.deadline = time.monotonic() + (timeout or float("inf"))

    def is_over(self) -> bool:
        return self.pipe.poll() or not self.process.is_alive() or time.monotonic() > self.deadline

    def end(self) -> tuple[bytes, str]:
        """Its result, or else how it died."""
        result = None
        if self.pipe.poll():
            with suppress(EOFError, OSError):
                result = self.pipe.recv_bytes()
            self.process.join(STOP_SECONDS)
        status = self.process.exitcode
        self.process.kill()
        self.process.join()
        self.pipe.close()
        if result is not None:
            return result, ""
        return b"", f"its process {'did not answer in time' if status is None else describe_exit(status)}"


def run_jobs(
    count: int,
    at_a_time: int,
    work: Callable[[int], bytes],
    done: Callable[[int, bytes, str], None],
    goes_on: Callable[[], bool],
    timeout: float | None,
) -> None:
    """The engine's `Jobs`. Once `goes_on` is false, no more start, and those that run are asked to stop."""
    waiting = list(reversed(range(count)))
    running: list[Job] = []
    is_stopping = False
    try:
        while waiting or running:
            if not goes_on() and not is_stopping:
                is_stopping, waiting = True, []
                for job in running:
                    job.process.terminate()
                    job.deadline = min(job.deadline, time.monotonic() + STOP_SECONDS)
            while waiting and len(running) < at_a_time:
                running.append(Job(waiting.pop(), work, timeout))
            wait([job.pipe for job in running], TICK_SECONDS)
            for job in [job for job in running if job.is_over()]:
                running.remove(job)
                done(job.index, *job.end())
    finally:
        for job in running:
            job.end()
