"""Stable-Baselines3's PPO, tuned by Optuna: `sb3_optuna.py ENV SECONDS EPISODES SEED` prints its figures.

It gets the CPU time of two cores for SECONDS, and spends it in one process, so that each trial learns from those
before. Half goes to a search by TPE with the median pruner, whose first trial has the defaults. In the other half the
two best models train on, as one on each core would, and the best model that any evaluation saw is scored. Imports and
the scoring are free.
"""

import copy
import json
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Any

import optuna
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import torch
from default_training import for_sb3, make_env, mean_return
from trials import Figures

TRIALS_IF_NONE_IS_PRUNED = 8
EVALUATION_SHARE = 0.1  # Of the training time before it.

DEFAULTS = {
    "learning_rate": 3e-4,
    "n_steps": 256,
    "batch_size": 64,
    "n_epochs": 10,
    "horizon": 100,
    "gae_lambda": 0.95,
    "ent_coef": 1e-8,
    "log_std_init": 0.0,
    "width": 64,
}


class Deadline(BaseCallback):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.end = time.process_time() + seconds

    def _on_step(self) -> bool:
        return time.process_time() < self.end


@dataclass
class Candidate:
    name: str
    envs: VecNormalize
    model: PPO
    score: float = float("-inf")

    def frozen(self) -> Any:  # noqa: ANN401
        policy, envs = copy.deepcopy(self.model.policy.state_dict()), copy.copy(self.envs)
        envs.obs_rms = copy.deepcopy(self.envs.obs_rms) if envs.norm_obs else None

        def restore() -> Any:  # noqa: ANN401
            self.model.policy.load_state_dict(policy)
            return lambda seen, _info: self.model.predict(envs.normalize_obs(seen), deterministic=True)[0][()]

        return restore

    def train(self, seconds: float) -> float:
        self.model.learn(sys.maxsize, Deadline(seconds), log_interval=sys.maxsize, reset_num_timesteps=False)
        env, act = for_sb3(make_env(self.name)), self.frozen()()
        returns: list[float] = []
        end = time.process_time() + EVALUATION_SHARE * seconds
        while len(returns) < 2 or time.process_time() < end:
            returns.append(mean_return(env, act, 1, first_seed=len(returns)))
        self.score = statistics.mean(returns)
        return self.score


def suggest(trial: optuna.Trial, name: str, seed: int) -> Candidate:
    gamma = 1 - 1 / trial.suggest_int("horizon", 10, 1000, log=True)
    is_box = isinstance(for_sb3(make_env(name)).observation_space, spaces.Box)
    envs = VecNormalize(DummyVecEnv([lambda: for_sb3(make_env(name))] * 8), norm_obs=is_box, gamma=gamma)
    model = PPO(
        "MlpPolicy",
        envs,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 5e-3, log=True),
        n_steps=trial.suggest_categorical("n_steps", [32, 64, 128, 256, 512]),
        batch_size=trial.suggest_categorical("batch_size", [64, 128, 256]),
        n_epochs=trial.suggest_categorical("n_epochs", [4, 10, 20]),
        gamma=gamma,
        gae_lambda=trial.suggest_float("gae_lambda", 0.8, 1.0),
        ent_coef=trial.suggest_float("ent_coef", 1e-8, 0.1, log=True),
        policy_kwargs={
            "net_arch": [trial.suggest_categorical("width", [64, 128, 256])] * 2,
            "log_std_init": trial.suggest_float("log_std_init", -2, 0),
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        },
        seed=1000 * seed + trial.number,
        device="cpu",
    )
    return Candidate(name, envs, model)


def tune(name: str, seconds: float, episodes: int, seed: int) -> Figures:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    make_env(name)
    candidates: list[Candidate] = []
    best: tuple[float, Any] = (float("-inf"), None)

    def train(candidate: Candidate, length: float) -> float:
        nonlocal best
        if candidate.train(length / (1 + EVALUATION_SHARE)) >= best[0]:
            best = (candidate.score, candidate.frozen())
        return candidate.score

    def objective(trial: optuna.Trial) -> float:
        candidates.append(suggest(trial, name, seed))
        for third in range(3):
            trial.report(train(candidates[-1], seconds / TRIALS_IF_NONE_IS_PRUNED / 3), third)
            if trial.should_prune():
                raise optuna.TrialPruned
        return candidates[-1].score

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.enqueue_trial(DEFAULTS)
    start = time.process_time()
    while time.process_time() - start < seconds:
        study.optimize(objective, n_trials=1, catch=(ValueError,))
    for candidate in sorted(candidates, key=lambda each: each.score)[-2:]:
        for _ in range(4):
            train(candidate, seconds / 8)
    figures = {"cpu": time.process_time() - start, "trials": len(candidates)}
    return figures | {"return": mean_return(for_sb3(make_env(name)), best[1](), episodes)}


if __name__ == "__main__":
    print(json.dumps(tune(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))))
