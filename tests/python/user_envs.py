"""Envs as a user would write them, some of them wrongly."""

import os
import signal
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Count(gymnasium.Env):
    """Step n of an episode pays n, whatever the action. `fault` names a bug to show, most of them at the third step."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 100}  # noqa: RUF012
    observation_space = spaces.Box(0, 1000, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=5, truncates=False, fault="", render_mode=None):
        self.length, self.truncates, self.fault, self.render_mode = length, truncates, fault, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self.fault == "unseeded" else seed)
        self.count, self.noise = 0, self.np_random.random()
        return np.float32([0, self.noise]), {}

    def step(self, action):
        assert self.count < self.length, "stepped after the end"
        self.count += 1
        observation, reward, end = np.float32([self.count, self.noise]), self.count, self.count == self.length
        match self.fault if self.count == 3 else "":
            case "shape":
                observation = np.zeros(3)
            case "nan":
                observation[1] = np.nan
            case "reward":
                reward = np.inf
            case "bounds":
                observation[0] = -1
            case "old":
                return observation, reward, end, {}
            case "raise":
                return {}["missing key"]
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(600)
        info = {"count": self.count, "word": "x", "is_success": end, "deep": {"er": 2.0}}
        return observation, reward, end and not self.truncates, end and self.truncates, info

    def render(self):
        return f"at {self.count}" if self.render_mode == "ansi" else np.full((9, 15, 3), 40 * self.count, np.uint8)


gymnasium.register("Count-v0", Count, max_episode_steps=50)


class Echo(gymnasium.Env):
    """One step, which pays 1 for the action that `answer` gives for the observation."""

    def __init__(self, observation_space, action_space, answer):
        self.observation_space, self.action_space, self.answer = observation_space, action_space, answer

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.observation = self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation, float(np.array_equal(action, self.answer(self.observation))), True, False, {}


class Doors(gymnasium.Env):
    """Door n pays n, but two of the four are locked. Taking the best open one averages 7/3."""

    action_space = spaces.Discrete(4)

    def __init__(self, mask_source):
        self.mask_source = mask_source
        self.observation_space = spaces.Discrete(1)
        if mask_source == "observation":
            self.observation_space = spaces.Dict(observation=spaces.Discrete(1), action_mask=spaces.MultiBinary(4))
        if mask_source == "method":
            self.action_masks = lambda: self.unlocked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.unlocked = self.np_random.permutation(np.int8([0, 0, 1, 1]))
        observation = {"observation": 0, "action_mask": self.unlocked} if self.mask_source == "observation" else 0
        return observation, {"action_mask": self.unlocked} if self.mask_source == "info" else {}

    def step(self, action):
        assert self.unlocked[action], "a locked door"
        reward = float(action)
        observation, info = self.reset()
        return observation, reward, False, True, info


class Relay(ParallelEnv):
    """Agent n leaves after 2n + 2 steps, and earns 1 for each step in which its action equals its observation."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("first", "second", "third")

    def observation_space(self, agent):
        return spaces.Discrete(3)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self):
        self.observation = {agent: int(self.random.integers(3)) for agent in self.agents}
        return self.observation

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.count = list(self.possible_agents), 0
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.count += 1
        rewards = {agent: float(actions[agent] == self.observation[agent]) for agent in actions}
        done = {agent: self.count == 2 * self.possible_agents.index(agent) + 2 for agent in actions}
        observation = self.observe()
        self.agents = [agent for agent in self.agents if not done[agent]]
        return observation, rewards, done, dict.fromkeys(actions, False), {agent: {} for agent in actions}


class Scale(gymnasium.RewardWrapper):
    def __init__(self, env, by):
        super().__init__(env)
        self.by = by

    def reward(self, reward):
        return reward * self.by
