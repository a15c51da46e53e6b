"""One run with a library's defaults: `default_training.py rollick|solve|sb3|random ENV SECONDS EPISODES SEED`.

rollick gets each env as it is. Stable-Baselines3 gets VecNormalize and the wrappers that its manual recommends, and
eight envs of 256 steps in place of one of 2,048, which is faster. Both policies are scored on the same episodes.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from business_envs import ENVS
from trials import Figures

AnyEnv = gymnasium.Env[Any, Any]


def make_env(name: str) -> AnyEnv:
    return ENVS[name]() if name in ENVS else gymnasium.make(f"minigrid:{name}" if name.startswith("MiniGrid") else name)


def mean_return(
    env: AnyEnv, act: Callable[[Any, dict[str, Any]], Any], episodes: int, first_seed: int = 1_000_000
) -> float:
    returns = []
    for episode in range(episodes):
        (observation, info), total, ended = env.reset(seed=first_seed + episode), 0.0, False
        while not ended:
            observation, reward, terminated, truncated, info = env.step(act(observation, info))
            total, ended = total + float(reward), terminated or truncated
        returns.append(total)
    return statistics.mean(returns)


def with_rollick(name: str, seconds: float, episodes: int, seed: int, **options: Any) -> Figures:  # noqa: ANN401
    import rollick

    env = make_env(name)
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        policy = rollick.train(
            "ppo", lambda: make_env(name), seconds=seconds, seed=seed, out=out, quiet=True, **options
        )
        figures = {"cpu": time.process_time() - start, "steps": policy.steps}
    return figures | {
        "return": mean_return(env, lambda seen, info: policy.act(seen, info.get("action_mask")), episodes)
    }


def with_solve(name: str, seconds: float, episodes: int, seed: int) -> Figures:
    import rollick

    env = make_env(name)
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        policy = rollick.solve(lambda: make_env(name), seconds, seed=seed, out=out, quiet=True)
        figures = {"seconds": time.perf_counter() - start, "steps": policy.steps, "trials": len(policy.trials)}
    print(f"  {name}: {policy.algorithm} with {policy.settings}", file=sys.stderr)
    return figures | {
        "return": mean_return(env, lambda seen, info: policy.act(seen, info.get("action_mask")), episodes)
    }


def at_random(name: str, _seconds: float, episodes: int, seed: int) -> Figures:
    env = make_env(name)
    env.action_space.seed(seed)
    return {"return": mean_return(env, lambda _seen, _info: env.action_space.sample(), episodes)}


def for_sb3(env: AnyEnv) -> AnyEnv:
    if isinstance(env.observation_space, spaces.Dict) and "mission" in env.observation_space.spaces:
        env = wrappers.FilterObservation(env, ["image", "direction"])
    if isinstance(env.observation_space, spaces.Dict | spaces.Tuple):
        env = wrappers.DtypeObservation(wrappers.FlattenObservation(env), np.float32)
    actions = env.action_space
    if isinstance(actions, spaces.Dict):  # A discrete part becomes a score for each choice.

        def unflatten(numbers: Any) -> dict[str, Any]:  # noqa: ANN401
            parts = np.split(numbers, np.cumsum([spaces.flatdim(part) for part in actions.values()])[:-1])
            pairs = zip(actions.items(), parts, strict=True)
            return {key: part.argmax() if isinstance(space, spaces.Discrete) else part for (key, space), part in pairs}

        flat: Any = spaces.flatten_space(actions)
        env = wrappers.TransformAction(env, unflatten, spaces.Box(flat.low, flat.high, dtype=np.float32))
    if isinstance(env.action_space, spaces.Box):
        env = wrappers.RescaleAction(env, np.float32(-1), np.float32(1))
    return env


def with_sb3(name: str, seconds: float, episodes: int, seed: int) -> Figures:
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    env = for_sb3(make_env(name))
    is_box = isinstance(env.observation_space, spaces.Box)
    envs = VecNormalize(DummyVecEnv([lambda: for_sb3(make_env(name))] * 8), norm_obs=is_box)
    fused = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = PPO("MlpPolicy", envs, n_steps=256, seed=seed, device="cpu", policy_kwargs=fused)
    start = time.process_time()
    while time.process_time() - start < seconds:
        model.learn(2048, log_interval=sys.maxsize, reset_num_timesteps=False)
    figures = {"cpu": time.process_time() - start, "steps": model.num_timesteps}

    def act(observation: Any, _info: dict[str, Any]) -> Any:  # noqa: ANN401
        return model.predict(envs.normalize_obs(observation), deterministic=True)[0][()]

    return figures | {"return": mean_return(env, act, episodes)}


if __name__ == "__main__":
    run: Any = {"rollick": with_rollick, "solve": with_solve, "sb3": with_sb3, "random": at_random}[sys.argv[1]]
    print(json.dumps(run(sys.argv[2], float(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5]))))
