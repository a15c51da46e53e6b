"""One run on a Gymnasium env: `gym_training.py rollick|sb3 ID SEED` prints its figures as one JSON object.

Both libraries step the same env inside the same timing wrapper, so all that is outside that wrapper is theirs. Neither
evaluates while the clock runs. LunarLander has the settings of the RL Baselines3 Zoo, and Hopper those of CleanRL;
rollick's are its presets, in configs/ppo/gym.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium

from trials import Figures

STEPS = 100_000
EPISODES = 20


class Timed(gymnasium.Wrapper[Any, Any, Any, Any]):
    seconds = 0.0

    def reset(self, **arguments: Any) -> Any:  # noqa: ANN401
        start = time.perf_counter()
        result = self.env.reset(**arguments)
        Timed.seconds += time.perf_counter() - start
        return result

    def step(self, action: Any) -> Any:  # noqa: ANN401
        start = time.perf_counter()
        result = self.env.step(action)
        Timed.seconds += time.perf_counter() - start
        return result


def times_since(start: float) -> Figures:
    elapsed = time.perf_counter() - start
    return {"time": elapsed, "env": Timed.seconds, "outside": elapsed - Timed.seconds}


def with_rollick(name: str, seed: int) -> Figures:
    import rollick

    preset = Path(__file__).parents[1] / f"configs/ppo/gym/{name}.toml"
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        policy = rollick.train(
            "ppo",
            lambda: Timed(gymnasium.make(name)),
            config=preset,
            options={"eval.episodes": 0, "run.schedule_steps": STEPS},
            steps=STEPS,
            seed=seed,
            threads=1,
            out=out,
            quiet=True,
        )
        figures = times_since(start)
    return figures | {"return": rollick.evaluate(policy, name, episodes=EPISODES).mean_return}


def with_sb3(name: str, seed: int) -> Figures:
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    hopper = name.startswith("Hopper")
    env: VecEnv = DummyVecEnv([lambda: Timed(gymnasium.make(name))] * (1 if hopper else 16))
    settings: dict[str, Any] = {"n_steps": 1024, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01}
    if hopper:
        env = VecNormalize(env)
        settings = {"learning_rate": lambda left: 3e-4 * left, "clip_range_vf": 0.2, "vf_coef": 0.25}
    fused = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs=fused, **settings)
    start = time.perf_counter()
    model.learn(STEPS, log_interval=sys.maxsize)
    figures = times_since(start)
    if isinstance(env, VecNormalize):
        env.training = env.norm_reward = False
    return figures | {"return": float(evaluate_policy(model, env, EPISODES, warn=False)[0])}


if __name__ == "__main__":
    print(json.dumps({"rollick": with_rollick, "sb3": with_sb3}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))))
