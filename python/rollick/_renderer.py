"""Draws our classic-control envs with Gymnasium's renderers, from their observations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rollick._errors import InputError, import_extra

State = Callable[[Sequence[float]], Sequence[float]]
TWINS: dict[str, tuple[str, State]] = {
    "cartpole": ("CartPole-v1", list),
    "pendulum": ("Pendulum-v1", lambda seen: [math.atan2(seen[1], seen[0]), seen[2]]),
    "acrobot": ("Acrobot-v1", lambda seen: [math.atan2(seen[1], seen[0]), math.atan2(seen[3], seen[2]), *seen[4:]]),
    "mountain-car": ("MountainCar-v0", list),
    "mountain-car-continuous": ("MountainCarContinuous-v0", list),
}


class Drawing:
    def __init__(self, name: str) -> None:
        if name not in TWINS:
            raise InputError(f"{name} cannot be drawn; of the native envs, {', '.join(TWINS)} can")
        twin, self.state = TWINS[name]
        import_extra("pygame", "drawing an env")
        self.env = import_extra("gymnasium", "drawing an env").make(twin, render_mode="rgb_array").unwrapped
        self.env.reset(seed=0)
        self.metadata: dict[str, Any] = self.env.metadata

    def __call__(self, observation: Sequence[float]) -> Any:
        self.env.state = np.array(self.state(observation))
        return self.env.render()
