"""The native runner, batcher and cache."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rollick import _native
from rollick._checks import PathLike, as_path, count, sampling_seed
from rollick._errors import InputError
from rollick._layout import Floats, Layout
from rollick._policy import Policy


@dataclass(frozen=True)
class Latency:
    """Seconds inside the native call."""

    calls: int
    mean: float
    p50: float
    p95: float
    p99: float


class BaseRunner:
    """The methods that `Runner` and `Batcher` share."""

    def _attach(self, runner: _native.Runner, server: _native.Runner | _native.Batcher) -> None:
        self._runner = runner
        self._act = server.act
        self._layout = layout = Layout.from_stored(runner.flat, runner.layout, "the policy")
        self._starts = layout.observation.starts(), layout.actions.starts()
        actions = layout.actions.node
        self._is_discrete = actions["space"] == "Discrete"
        self._is_flat_box = actions == {"space": "Box", "shape": [layout.actions.size]}

    def initial_state(self) -> Floats | None:
        """A recurrent policy's state at the start of an episode; None for other policies."""
        return np.zeros(self._runner.state_size, np.float32) if self._runner.state_size else None

    def act(self, observation: Any, mask: Any = None, state: Floats | None = None) -> Any:
        """The action for one observation, in the form that the env takes. It changes `state` in place.

        It is fastest with a mask of bools, and a flat float32 array or images of bytes. Any thread may call it.
        """
        out = None if self._is_discrete else np.empty(self._layout.actions.size, np.float32)
        action = self._act(observation, mask, state, out, None)
        if action is None:
            action = self._act_converted(observation, mask, state, out)
        return action if out is None or self._is_flat_box else self._layout.actions.read(out - self._starts[1])

    def _act_converted(self, observation: Any, mask: Any, state: Floats | None, out: Floats | None) -> Any:
        batch, numbers, flags = self._layout.flatten(observation, mask, self._runner.masked)
        if batch:
            raise InputError("a runner takes one observation at a time; `rollick.Policy.act` takes a batch")
        flat_mask = None if flags is None else flags[0, self._layout.masks.places] > 0
        codec = self._layout.observation
        others = numbers[: codec.numbers] + self._starts[0][: codec.numbers]
        action = self._act(others, flat_mask, state, out, codec.bytes_in(numbers) if codec.bytes else None)
        if action is None:
            raise InputError("state must be the array that `initial_state` gave")
        return action


class Runner(BaseRunner):
    """Loads a policy file, or a run's last policy, and warms up. `threads` calls can run at once; 0: one per core.

    `path` may be a Policy. With `stochastic` it samples as in training, repeatably if there is a `seed` and one thread.
    """

    def __init__(
        self, path: PathLike | Policy, *, threads: int = 0, stochastic: bool = False, seed: int | None = None
    ) -> None:
        policy = path._native.to_bytes() if isinstance(path, Policy) else as_path("a policy", path)
        runner = _native.Runner(policy, count("threads", threads), sampling_seed(stochastic, seed))
        self._attach(runner, runner)

    @property
    def bytes(self) -> int:
        """The runner's approximate memory use."""
        return self._runner.bytes

    def warm_up(self) -> None:
        """Brings the weights into this core's cache, as after a pause."""
        self._runner.warm_up()

    def latency(self) -> Latency:
        return Latency(*self._runner.latency())

    def reset_latency(self) -> None:
        self._runner.reset_latency()


@dataclass(frozen=True)
class BatcherStatistics:
    latency: Latency
    batches: int
    limit: int  # The largest batch that the target now allows.


class Batcher(BaseRunner):
    """Merges threads' calls into one pass through the network. `target` is the seconds that a call should take."""

    def __init__(self, runner: Runner, *, target: float = 500e-6, max_batch: int = 64) -> None:
        if not isinstance(runner, Runner) or not isinstance(target, int | float):
            raise InputError("a batcher takes a Runner, and a target in seconds")
        self._batcher = _native.Batcher(runner._runner, float(target), count("max_batch", max_batch))
        self._attach(runner._runner, self._batcher)

    def statistics(self) -> BatcherStatistics:
        latency, batches, limit = self._batcher.statistics()
        return BatcherStatistics(Latency(*latency), batches, limit)


@dataclass(frozen=True)
class CacheStatistics:
    hits: int
    misses: int
    evictions: int
    policies: int
    bytes: int
    hit_rate: float


class PolicyCache:
    """Loaded policies, up to `max_bytes` in all. Evicts the least recently used first."""

    def __init__(self, max_bytes: int, *, threads: int = 0) -> None:
        self._native = _native.PolicyCache(count("max_bytes", max_bytes, 2**63), count("threads", threads))

    def get(self, path: PathLike) -> Runner:
        """A file that has changed is loaded again. A runner stays valid after eviction."""
        loaded, runner = self._native.get(as_path("a policy", path)), Runner.__new__(Runner)
        runner._attach(loaded, loaded)
        return runner

    def statistics(self) -> CacheStatistics:
        return CacheStatistics(*self._native.statistics())
