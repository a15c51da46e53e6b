"""Collects 1v1 steps with RLGym's Python env and a PyTorch policy, on one core: rlgym_collection.py GAMES STEPS"""

import json
import sys
import time

import numpy as np
from rlgym.api import RLGym
from rlgym.rocket_league.action_parsers import LookupTableAction, RepeatAction
from rlgym.rocket_league.done_conditions import GoalCondition, NoTouchTimeoutCondition
from rlgym.rocket_league.obs_builders import DefaultObs
from rlgym.rocket_league.reward_functions import CombinedReward, GoalReward, TouchReward
from rlgym.rocket_league.sim import RocketSimEngine
from rlgym.rocket_league.state_mutators import FixedTeamSizeMutator, KickoffMutator, MutatorSequence

import torch
from torch import nn


def make_env() -> RLGym:
    return RLGym(
        state_mutator=MutatorSequence(FixedTeamSizeMutator(1, 1), KickoffMutator()),
        obs_builder=DefaultObs(),
        action_parser=RepeatAction(LookupTableAction(), 8),
        reward_fn=CombinedReward((GoalReward(), 1), (TouchReward(), 1)),
        transition_engine=RocketSimEngine(),
        termination_cond=GoalCondition(),
        truncation_cond=NoTouchTimeoutCondition(30),
    )


def main(games: int, steps: int) -> None:
    torch.set_num_threads(1)
    layers = [layer for inputs in (172, 256, 256) for layer in (nn.Linear(inputs, 256), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(256, 91))
    envs = [make_env() for _ in range(games)]
    seen = [env.reset() for env in envs]
    start = time.perf_counter()
    for _ in range(steps):
        batch = torch.from_numpy(np.array([row for each in seen for row in each.values()], np.float32))
        actions = torch.multinomial(network(batch)[:, :90].softmax(1), 1).numpy().reshape(games, 2, 1)
        for index, env in enumerate(envs):
            seen[index], _, terminated, truncated = env.step(dict(zip(env.agents, actions[index], strict=True)))
            if any(terminated.values()) or any(truncated.values()):
                seen[index] = env.reset()
    print(json.dumps({"rate": 2 * games * steps / (time.perf_counter() - start)}))


if __name__ == "__main__":
    with torch.inference_mode():
        main(*map(int, sys.argv[1:]))
