"""Logs a run to Weights & Biases or MLflow. Each tracker has its own thread, so training never waits for it."""

import json
import queue
import threading
import time
import tomllib
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from rollick._errors import InputError, import_extra, suggest

Row = dict[str, float]


class Tracker(Protocol):
    def start(self, name: str, options: dict[str, Any], earlier_id: str | None) -> str:
        """Returns the id of the tracker's run."""

    def log(self, rows: list[Row]) -> None: ...

    def finish(self, policy: Path | None) -> None:
        """With no policy, the training has failed."""


class WandbTracker:
    """It logs into the active run if there is one, and leaves that open."""

    def __init__(self, quiet: bool) -> None:
        self.wandb = import_extra("wandb", 'track="wandb"', "wandb")
        self.run = self.wandb.run
        self.is_own = self.run is None
        self.quiet = quiet

    def start(self, name: str, options: dict[str, Any], earlier_id: str | None) -> str:
        if self.is_own:
            settings = self.wandb.Settings(silent=self.quiet, console="off")
            resume = "allow" if earlier_id else None
            self.run = self.wandb.init(name=name, id=earlier_id, resume=resume, settings=settings, reinit="create_new")
        self.run.config.update(options, allow_val_change=True)
        return str(self.run.id)

    def log(self, rows: list[Row]) -> None:
        for row in rows:
            # The user's own run may be past our steps already, and would drop the rows.
            self.run.log(row, step=int(row["step"]) if self.is_own else None)

    def finish(self, policy: Path | None) -> None:
        if policy is not None:
            self.run.log_model(policy, f"policy-{self.run.id}")
        if self.is_own:
            self.run.finish(exit_code=int(policy is None))


class MlflowTracker:
    """It logs into the active run if there is one, and leaves that open."""

    MOST_METRICS, MOST_PARAMETERS = 1000, 100  # In one request.

    def __init__(self, quiet: bool) -> None:
        self.mlflow = import_extra("mlflow", 'track="mlflow"', "mlflow")
        active = self.mlflow.active_run()
        self.is_own = active is None
        self.id = "" if active is None else str(active.info.run_id)

    def start(self, name: str, options: dict[str, Any], earlier_id: str | None) -> str:
        if self.is_own:
            self.id = self.mlflow.start_run(run_id=earlier_id, run_name=name).info.run_id
        self.client = self.mlflow.MlflowClient()
        logged = self.client.get_run(self.id).data.params  # A parameter can be written only once.
        new = [self.mlflow.entities.Param(key, str(value)) for key, value in options.items() if key not in logged]
        for first in range(0, len(new), self.MOST_PARAMETERS):
            self.client.log_batch(self.id, params=new[first : first + self.MOST_PARAMETERS])
        return self.id

    def log(self, rows: list[Row]) -> None:
        now, metric = int(1000 * time.time()), self.mlflow.entities.Metric
        metrics = [
            metric(key, value, now, int(row["step"])) for row in rows for key, value in row.items() if key != "step"
        ]
        for first in range(0, len(metrics), self.MOST_METRICS):
            self.client.log_batch(self.id, metrics=metrics[first : first + self.MOST_METRICS])

    def finish(self, policy: Path | None) -> None:
        if policy is not None:
            self.client.log_artifact(self.id, str(policy))
        if self.is_own:
            self.mlflow.end_run("FAILED" if policy is None else "FINISHED")


TRACKERS: dict[str, Callable[[bool], Tracker]] = {"wandb": WandbTracker, "mlflow": MlflowTracker}


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif f"{prefix}{key}" != "network.graph":  # It is longer than trackers allow.
            yield f"{prefix}{key}", value


class Tracking:
    """One tracker's record of a run. A failure gives one warning, and ends only the tracking."""

    def __init__(self, name: Any, quiet: bool) -> None:
        if not isinstance(name, str) or name not in TRACKERS:
            raise InputError(f"track has {name!r:.60}; {suggest(str(name), TRACKERS)}")
        self.name = name
        self.tracker = TRACKERS[name](quiet)
        self.rows: queue.SimpleQueue[Row | None] = queue.SimpleQueue()  # None follows the last.
        self.thread: threading.Thread | None = None
        self.succeeded = False

    def add(self, run: Path, row: Row) -> None:
        if self.thread is None:
            self.thread = threading.Thread(target=self.work, args=(run.absolute(),), daemon=True)
            self.thread.start()
        if self.thread.is_alive():
            self.rows.put(row)

    def close(self, succeeded: bool) -> None:
        self.succeeded = succeeded
        self.rows.put(None)
        if self.thread is not None:
            self.thread.join()

    def work(self, run: Path) -> None:
        try:
            self.start(run)
            ended = False
            while not ended:
                waiting = [self.rows.get(), *(self.rows.get() for _ in range(self.rows.qsize()))]
                ended = waiting[-1] is None
                self.tracker.log([row for row in waiting if row is not None])
            self.tracker.finish(run / "policy.safetensors" if self.succeeded else None)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            warnings.warn(f"tracking by {self.name} has stopped, but {run} has all the metrics: {cause}", stacklevel=1)

    def start(self, run: Path) -> None:
        """The run folder keeps the tracker's id, so that a resumed run goes on in the same record."""
        kept = run / f"{self.name}.json"
        earlier_id = json.loads(kept.read_text("utf-8"))["id"] if kept.exists() else None
        options = dict(flattened(tomllib.loads((run / "config.toml").read_text("utf-8-sig"))))
        own_id = self.tracker.start(run.name, options, earlier_id)
        if own_id != earlier_id:
            partial = kept.with_suffix(".json.rollick-id.tmp")
            partial.write_text(json.dumps({"id": own_id}), "utf-8")
            partial.replace(kept)
