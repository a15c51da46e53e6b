"""Atari games with the standard preprocessing, in ale-py's own vector env. rollick only calls the user's ale-py."""

import inspect
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rollick._errors import InputError

VECTOR_ENTRY_POINT = "ale_py.vector_env:AtariVectorEnv"
FRAMES_PER_SECOND = 60

# Stored policies depend on these, so they do not follow ale-py's defaults.
PREPROCESSING = {
    "img_height": 84,
    "img_width": 84,
    "grayscale": True,
    "stack_num": 4,
    "frameskip": 4,
    "maxpool": True,
    "noop_max": 30,
    "use_fire_reset": True,
    "episodic_life": False,
}
SCREEN = {"img_height": 210, "img_width": 160, "grayscale": False, "stack_num": 1}
# The id says which game it is, and whether actions are sticky.
FROM_ID = ("game", "repeat_action_probability", "full_action_space", "max_num_frames_per_episode")
SET_BY_ROLLICK = ("num_envs", "batch_size", "autoreset_mode")


def takes_preprocessing(spec: EnvSpec | None, options: dict[str, Any]) -> bool:
    """False where the user asks for what only the single env has, such as obs_type or wrappers."""
    if spec is None or spec.vector_entry_point != VECTOR_ENTRY_POINT or options.get("wrappers"):
        return False
    if not (options["detect_images"] and options["atari_preprocessing"]):
        return False
    single = inspect.signature(load_env_creator(str(spec.entry_point))).parameters
    vector = inspect.signature(load_env_creator(VECTOR_ENTRY_POINT)).parameters
    return not any(key in single and key not in vector for key in options["kwargs"])


class AtariGame:
    """Makes vector envs of any size. They give true scores, and the engine clips what its learners see."""

    def __init__(self, spec: EnvSpec, options: dict[str, Any], cores: int) -> None:
        self.constructor = load_env_creator(VECTOR_ENTRY_POINT)
        self.keywords = PREPROCESSING | {key: spec.kwargs[key] for key in FROM_ID if key in spec.kwargs}
        self.keywords |= options["kwargs"]
        for key in SET_BY_ROLLICK:
            if key in self.keywords:
                raise InputError(f"rollick sets {key} for an Atari game; an option such as ppo.envs gives their count")
        self.clips_rewards = bool(self.keywords.get("reward_clipping", True))
        self.keywords["reward_clipping"] = False
        if (limit := options.get("max_steps")) is not None:
            self.keywords["max_num_frames_per_episode"] = min(limit * self.keywords["frameskip"], 2**30) or 2**30
        workers = options.get("workers")
        self.threads = cores if workers is None else max(workers, 1)

    def make(self, count: int, render_mode: str | None) -> Any:
        keywords = {"num_envs": count, "num_threads": min(count, self.threads)} | self.keywords
        try:
            env = self.constructor(**keywords)
        except (gymnasium.error.Error, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"ale-py cannot make {keywords['game']} with these options: {cause}") from None
        if render_mode is not None:
            env = WithScreen(env, self.constructor(**keywords | SCREEN))
        fps = FRAMES_PER_SECOND / keywords["frameskip"]
        env.metadata = env.metadata | {"render_modes": ["rgb_array"], "render_fps": fps}
        return env


class WithScreen(gymnasium.vector.VectorWrapper):
    """ale-py's vector env cannot draw, so a second one plays the same game in full size and colour."""

    def __init__(self, env: Any, screen: Any) -> None:
        super().__init__(env)
        self.screen = screen

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.frames = self.screen.reset(seed=seed, options=options)[0]
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        self.frames = self.screen.step(actions)[0]
        return self.env.step(actions)

    def render(self) -> Any:
        return tuple(np.array(stack[0]) for stack in self.frames)

    def close(self, **keywords: Any) -> None:
        self.screen.close()
        super().close(**keywords)
