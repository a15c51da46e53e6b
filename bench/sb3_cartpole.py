"""Gymnasium's NumPy CartPole as a Stable-Baselines3 VecEnv, which is far faster than SB3's own DummyVecEnv."""

from collections import deque
from typing import Any

import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

WINDOW = 100


class BatchedCartPole(VecEnv):
    """CartPole-v1. `recent_returns` holds the returns of the last WINDOW episodes."""

    def __init__(self, envs: int) -> None:
        self._env = CartPoleVectorEnv(envs)
        self._actions = np.zeros(envs, dtype=np.int64)
        self._no_info: dict[str, Any] = {}
        self.recent_returns: deque[int] = deque(maxlen=WINDOW)
        super().__init__(envs, self._env.single_observation_space, self._env.single_action_space)

    def reset(self) -> VecEnvObs:
        observations, _ = self._env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        env = self._env
        assert env.state is not None
        observations, rewards, terminated, truncated, _ = env.step(self._actions)
        done = terminated | truncated
        infos = [self._no_info] * self.num_envs
        # Gymnasium would spend the next step on the reset; SB3 expects it within this one.
        for i in np.flatnonzero(done):
            infos[i] = {"terminal_observation": observations[i].copy(), "TimeLimit.truncated": not terminated[i]}
            self.recent_returns.append(int(env.steps[i]))
            observations[i] = env.state[:, i] = env.np_random.uniform(env.low, env.high, size=4)
            env.steps[i] = 0
            env.prev_done[i] = False
        return observations, rewards, done, infos

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("the envs of a batch share their attributes")

    def env_method(self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object) -> list[Any]:
        raise NotImplementedError("the envs of a batch share their methods")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
