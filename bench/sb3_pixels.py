"""`ppo-pixels` in Stable-Baselines3, on ale-py's own vector env: sb3_pixels.py SEED

The clock covers `learn` alone, after its first iteration. The network is in PyTorch's faster image layout.
"""

import json
import resource
import sys

import ale_py
import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import torch
from sb3_ppo import time_learning

ENVS, HORIZON, ITERATIONS = 8, 128, 2


class AtariEnvs(VecEnv):
    def __init__(self) -> None:
        gymnasium.register_envs(ale_py)
        self.envs = gymnasium.make_vec("ALE/Pong-v5", ENVS, num_threads=1, autoreset_mode="SameStep")
        super().__init__(ENVS, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> object:
        return self.envs.reset(seed=self._seeds[0])[0]

    def step_async(self, actions: object) -> None:
        self.actions = np.asarray(actions)

    def step_wait(self) -> object:
        observations, rewards, terminated, truncated, _ = self.envs.step(self.actions)
        return observations, rewards, terminated | truncated, [{} for _ in range(ENVS)]

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, *_: object, **__: object) -> list[None]:
        return [None] * ENVS

    def env_is_wrapped(self, *_: object, **__: object) -> list[bool]:
        return [False] * ENVS

    set_attr = env_method = get_attr


def main(seed: int) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = PPO("CnnPolicy", AtariEnvs(), 2.5e-4, HORIZON, 256, 4, policy_kwargs=adam, seed=seed, device="cpu")
    model.policy.to(memory_format=torch.channels_last)
    model.learn(1)
    seconds = time_learning(model, ITERATIONS * ENVS * HORIZON)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(json.dumps({"rate": model.num_timesteps / seconds, "memory": megabytes}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
