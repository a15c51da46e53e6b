"""Draws the native classic-control envs with Gymnasium's renderers, from their observations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rollick._errors import InputError, import_extra

StateFromObservation = Callable[[Sequence[float]], Sequence[float]]
# For each native env: Gymnasium's id, and how to recover that env's state from an observation.
GYMNASIUM_ENVS: dict[str, tuple[str, StateFromObservation]] = {
    "cartpole": ("CartPole-v1", list),
    "pendulum": ("Pendulum-v1", lambda obs: [math.atan2(obs[1], obs[0]), obs[2]]),
    "acrobot": ("Acrobot-v1", lambda obs: [math.atan2(obs[1], obs[0]), math.atan2(obs[3], obs[2]), *obs[4:]]),
    "mountain-car": ("MountainCar-v0", list),
    "mountain-car-continuous": ("MountainCarContinuous-v0", list),
}


class Renderer:
    def __init__(self, name: str) -> None:
        if name not in GYMNASIUM_ENVS:
            raise InputError(f"{name} cannot be drawn; of the native envs, {', '.join(GYMNASIUM_ENVS)} can")
        env_id, self.to_state = GYMNASIUM_ENVS[name]
        import_extra("pygame", "drawing an env")
        self.env = import_extra("gymnasium", "drawing an env").make(env_id, render_mode="rgb_array").unwrapped
        self.env.reset(seed=0)
        self.metadata: dict[str, Any] = self.env.metadata

    def __call__(self, observation: Sequence[float]) -> Any:
        self.env.state = np.array(self.to_state(observation))
        return self.env.render()
