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


class OneStep(gymnasium.Env):
    """An episode is one action, which earns `reward(action)`."""

    observation_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return 0, self.reward(action), True, False, {}


class Thermostat(OneStep):
    def __init__(self, low=15, high=30, best=21):
        self.action_space, self.best = spaces.Box(low, high, (1,)), best

    def reward(self, action):
        return -abs(float(action[0]) - self.best)


class Gates(OneStep):
    """Always gives one mask. `only` is the one action that it allows, flattened."""

    def __init__(self, space, mask, only=None):
        self.action_space, self.mask, self.only = space, mask, only

    def reset(self, *, seed=None, options=None):
        return 0, {} if self.mask is None else {"action_mask": self.mask}

    def reward(self, action):
        assert self.only is None or np.array_equal(spaces.flatten(self.action_space, action), self.only), action
        return 0.0


class Dealer(Gates):
    """Its flat mask is in the order of the sorted keys, and allows only card 2 on pile 0."""

    def __init__(self):
        space = spaces.Dict(pile=spaces.Discrete(2), card=spaces.Discrete(3))
        super().__init__(space, np.int8([0, 0, 1, 1, 0]), spaces.flatten(space, {"pile": 0, "card": 2}))


class Workshop(OneStep):
    """Job n needs tool n + 1, and a force of 100 times that. At best it pays 1."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Dict(tool=spaces.Discrete(3, start=1), force=spaces.Box(0, 400, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.job = int(self.np_random.integers(3))
        return self.job, {"action_mask": np.arange(3) != (self.job + 1) % 3}

    def reward(self, action):
        assert action["tool"] != (self.job + 1) % 3 + 1, "a masked tool"
        return float(action["tool"] == self.job + 1) - abs(float(action["force"][0]) - 100 * (self.job + 1)) / 200


class Quiz(gymnasium.Env):
    """Each step shows a number and pays `offset`, and `prize` more for saying it back. With `at_end`, the last step
    pays for all."""

    observation_space = action_space = spaces.Discrete(3)

    def __init__(self, length=1, prize=1.0, offset=0.0, at_end=False, truncates=False):
        self.length, self.prize, self.offset, self.at_end, self.truncates = length, prize, offset, at_end, truncates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.owed, self.shown = 0, 0.0, int(self.np_random.integers(3))
        return self.shown, {}

    def step(self, action):
        self.time += 1
        self.owed += self.offset + self.prize * (action == self.shown)
        self.shown, end, reward = int(self.np_random.integers(3)), self.time == self.length, 0.0
        if end or not self.at_end:
            reward, self.owed = self.owed, 0.0
        return self.shown, reward, end and not self.truncates, end and self.truncates, {}


class Blindfold(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return 0


class Guides(ParallelEnv):
    """A guide sees which of three doors is right, and says a word. In the next step two walkers, who hear only that
    word, each pick a door, and all earn the share of right picks. Neither role can learn without the other."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("walker_0", "guide", "walker_1")

    def observation_space(self, agent):
        return spaces.Box(0, 1, (3,)) if agent == "guide" else spaces.Discrete(7)

    def action_space(self, agent):
        return spaces.Discrete(6, start=1) if agent == "guide" else spaces.Discrete(3)

    def observe(self, word):
        return {"guide": np.eye(3, dtype=np.float32)[self.door], "walker_0": word, "walker_1": word}

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.door, self.spoken = list(self.possible_agents), self.random.integers(3), False
        return self.observe(0), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert all(self.action_space(agent).contains(actions[agent]) for agent in self.possible_agents)
        end, self.spoken = self.spoken, True
        reward = end * np.mean([actions[walker] == self.door for walker in ("walker_0", "walker_1")])
        self.agents = [] if end else self.agents
        paid, ended, truncated, infos = (dict.fromkeys(actions, value) for value in (reward, end, False, {}))
        return self.observe(actions["guide"]), paid, ended, truncated, infos


class Parts(gymnasium.Env):
    observation_space = spaces.Dict(job=spaces.Discrete(3, start=1), place=spaces.Box(-1, 1, (2, 2)))
    action_space = spaces.Dict(tool=spaces.Discrete(3, start=5), force=spaces.Box(0, 50, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.job = int(self.np_random.integers(1, 4))
        return {"job": self.job, "place": np.zeros((2, 2), np.float32)}, {}

    def step(self, action):
        reward = float(action["tool"] == self.job + 4) - abs(float(action["force"][0]) - 10 * self.job) / 50
        return self.reset()[0], reward, True, False, {}


class Lamps(gymnasium.Env):
    """One half of each image is lit, and the action must name it. Its bytes include those that spell a NaN."""

    def __init__(self, shapes=((20, 20, 3),), dtype="uint8", with_vector=False, gives_floats=False):
        high = 255 if dtype == "uint8" else 1
        parts = {f"camera{i}": gymnasium.spaces.Box(0, high, shape, dtype) for i, shape in enumerate(shapes)}
        if with_vector:
            parts |= {"flip": gymnasium.spaces.Discrete(2), "noise": gymnasium.spaces.Box(0, 1000, (3,))}
        self.parts, self.gives_floats = parts, gives_floats
        self.observation_space = gymnasium.spaces.Dict(parts) if len(parts) > 1 else parts["camera0"]
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        side, flip = self.np_random.integers(2, size=2)
        observation = {}
        if "flip" in self.parts:
            observation = {"flip": flip, "noise": self.np_random.uniform(0, 1000, 3).astype(np.float32)}
        self.answer = side ^ observation.get("flip", 0)
        cameras = [name for name in self.parts if name.startswith("camera")]
        for name in cameras:
            space = self.parts[name]
            image = (self.np_random.random(space.shape) * space.high / 8).astype(space.dtype)
            if name == cameras[-1]:
                np.array_split(image, 2, int(np.argmax(space.shape)))[side][...] = space.high.max()
            observation[name] = image + np.float32(0.5) if self.gives_floats else image
        self.observation = observation if len(observation) > 1 else observation["camera0"]
        return self.observation, {}

    def step(self, action):
        return self.observation, float(action == self.answer), True, False, {}


class Wall(Lamps):
    """An image that is far too large."""

    def __init__(self, side=6000):
        self.observation_space = gymnasium.spaces.Box(0, 255, (side, side), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.observation, self.answer = np.zeros(self.observation_space.shape, np.uint8), 0
        return self.observation, {}


class Orders(gymnasium.Env):
    """An episode has 1 to 5 steps, unless the reset's options say. Each pays 1 for the action `wanted`."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, wanted=1):
        self.wanted = wanted

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed, self.left = seed, (options or {}).get("length") or int(self.np_random.integers(1, 6))
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, float(action == self.wanted), self.left == 0, False, {"seed": self.seed, "left": self.left}


class Wage(Orders):
    """Each step pays 50, and is the last with a chance of a quarter."""

    def step(self, action):
        return 0, 50.0, bool(self.np_random.random() < 0.25), False, {}
