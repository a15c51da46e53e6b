"""Gives each env its own streams of the global generators of NumPy, `random` and torch.

So an env that draws from those follows the run's seed, whichever process steps it and whichever envs are beside it.
"""

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

WATCHED_CALLS = 64  # Swapping takes microseconds, so a stream that an env has not used by then is dropped.


class Stream(Protocol):
    def swap(self) -> None:
        """Exchanges this stream with the one in the global generator."""

    def position(self) -> Any: ...


class NumPyStream:
    def __init__(self, seed: int) -> None:
        self.generator: Any = np.random.MT19937(seed)

    def swap(self) -> None:
        other = np.random.get_bit_generator()  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        np.random.set_bit_generator(self.generator)  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        self.generator = other

    def position(self) -> Any:
        return pickle.dumps(self.generator.state)


class PythonStream:
    def __init__(self, seed: int) -> None:
        self.state = random.Random(seed).getstate()

    def swap(self) -> None:
        other = random.getstate()
        random.setstate(self.state)
        self.state = other

    def position(self) -> Any:
        return self.state


class TorchStream:
    def __init__(self, seed: int) -> None:
        self.torch = sys.modules["torch"]
        self.state = self.torch.Generator().manual_seed(seed).get_state()

    def swap(self) -> None:
        other = self.torch.get_rng_state()
        self.torch.set_rng_state(self.state)
        self.state = other

    def position(self) -> Any:
        return self.state.numpy().tobytes()


class RandomStreams:
    """The global generators draw from these streams inside a `with`."""

    def __init__(self, seed: int) -> None:
        kinds: list[Callable[[int], Stream]] = [NumPyStream, PythonStream]
        if sys.modules.get("torch"):
            kinds.append(TorchStream)
        seeds = np.random.SeedSequence([seed, 1]).generate_state(len(kinds)).tolist()
        self.streams: list[Stream] = [kind(own) for kind, own in zip(kinds, seeds, strict=True)]
        self.starts = [stream.position() for stream in self.streams]
        self.calls = 0

    def swap(self) -> None:
        for stream in self.streams:
            stream.swap()

    __enter__ = swap

    def __exit__(self, *_: object) -> None:
        self.swap()
        self.calls += 1
        if self.calls == WATCHED_CALLS:
            pairs = zip(self.streams, self.starts, strict=True)
            self.streams = [stream for stream, start in pairs if stream.position() != start]
