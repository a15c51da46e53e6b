"""The native envs, for any learner that takes Gymnasium's. Importing this registers each as "rollick/NAME-v0".

    import gymnasium, rollick.gym
    env = gymnasium.make("rollick/cartpole-v0")
    envs = gymnasium.make_vec("rollick/cartpole-v0", num_envs=4096)

Keywords are the env's options, as in `gymnasium.make("rollick/grid-v0", slip=0.1)`. Every call returns new arrays.
"""

import os
import secrets
import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from rollick import _native
from rollick._arguments import to_toml
from rollick._checks import count
from rollick._envs.spaces import spaces_of
from rollick._errors import InputError
from rollick._layout import MASK_KEY, Layout
from rollick._renderer import GYMNASIUM_ENVS, Renderer
from rollick._viewer import show_in_window

__all__ = ["Env", "VectorEnv"]

Info = dict[str, Any]


class VectorEnv(gymnasium.vector.VectorEnv):  # type: ignore[type-arg, unused-ignore]
    """`num_envs` native envs, stepped in one call without the GIL. `name` is from `rollick list`, or a plug-in's path.

    An env with action masks puts them in info["action_mask"]. `max_episode_steps` replaces the env's own time limit,
    and -1 lifts it.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        name = os.fspath(name)
        num_envs = count("num_envs", num_envs, least=1)
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode takes None or 'rgb_array', but got {render_mode!r}")
        if "max_steps" in options:
            raise InputError("here the time limit is max_episode_steps, not max_steps")
        limit = {"env.max_steps": 0 if max_episode_steps == -1 else max_episode_steps}
        self._envs = _native.Envs(name, to_toml(None, options, limit), num_envs)
        self._layout = Layout(self._envs.flat)
        self._renderer = Renderer(name) if render_mode else None
        self._seeded = False
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = _metadata(name) | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = spaces_of(self._envs.flat)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _observe(self) -> tuple[NDArray[Any], Info]:
        observations = np.empty((self.num_envs, self._layout.observation.size), np.float32)
        masks = np.empty((self.num_envs, self._layout.choices if self._envs.has_masks else 0), np.float32)
        self._envs.observe(observations, masks)
        info = {MASK_KEY: masks.astype(np.int8), f"_{MASK_KEY}": np.ones(self.num_envs, bool)} if masks.size else {}
        is_flat = self._layout.observation.node == {"space": "Box", "shape": [observations.shape[1]]}
        return observations if is_flat else self._layout.observation.read(observations), info

    def _seed(self, seed: Any, which: NDArray[np.bool_]) -> None:
        is_scalar = np.ndim(seed) == 0
        seeds = [None if each is None else count("seed", each, 2**64) for each in ([seed] if is_scalar else seed)]
        seeds *= self.num_envs if is_scalar else 1
        if len(seeds) != self.num_envs:
            raise InputError(f"seed takes one number, or one for each of the {self.num_envs} envs")
        for env in np.flatnonzero(which).tolist():
            if seeds[env] is not None or not self._seeded:
                chosen = seeds[env]
                self._envs.seed(env, secrets.randbits(64) if chosen is None else chosen, env if is_scalar else 0)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[NDArray[Any], Info]:
        """`seed` is one number or one for each env. options["reset_mask"] flags the envs to reset; by default, all."""
        if set(options or ()) - {"reset_mask"}:
            raise InputError(f"the only option of reset is 'reset_mask', but got {list(options or ())}")
        which = np.ascontiguousarray((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        if which.shape != (self.num_envs,):
            raise InputError(f"reset_mask has the shape {which.shape}, not {(self.num_envs,)}")
        if seed is not None or not self._seeded:
            self._seed(seed, which)
        self._envs.reset(which)
        self._seeded = True
        return self._observe()

    def step(self, actions: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], Info]:
        """A real action is clipped to its bounds. A discrete one that is out of range or masked is an InputError."""
        if isinstance(self.action_space, gymnasium.spaces.Tuple):
            if not isinstance(actions, tuple | list) or len(actions) != 2:
                raise InputError("the actions are a pair: the discrete numbers of every env, and the real numbers")
            numbers = np.hstack([_as_numbers(*part) for part in zip(actions, self.action_space, strict=True)])
        else:
            numbers = _as_numbers(actions, self.action_space)
        mode = self.metadata["autoreset_mode"]
        rewards = np.empty(self.num_envs, np.float32)
        terminated, truncated = np.empty(self.num_envs, bool), np.empty(self.num_envs, bool)
        self._envs.step(
            numbers.reshape(self.num_envs, -1), mode == AutoresetMode.NEXT_STEP, rewards, terminated, truncated
        )
        observations, info = self._observe()
        if mode == AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            finals = np.full(self.num_envs, None, object)
            for env in np.flatnonzero(ended).tolist():
                finals[env] = _of_env(observations, env)
            final_info = info | {f"_{MASK_KEY}": ended} if info else {}
            self._envs.reset(ended)
            observations, info = self._observe()
            info |= {"final_obs": finals, "_final_obs": ended, "final_info": final_info, "_final_info": ended}
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        """A picture of each env."""
        return None if self._renderer is None else tuple(map(self._renderer, self._observe()[0].tolist()))


class Env(gymnasium.Env[Any, Any]):
    """One native env, with the arguments of `VectorEnv`."""

    def __init__(self, name: str | os.PathLike[str], *, render_mode: str | None = None, **options: Any) -> None:
        batch_mode = "rgb_array" if render_mode == "human" else render_mode
        self._batch = VectorEnv(name, autoreset_mode=AutoresetMode.DISABLED, render_mode=batch_mode, **options)
        self.metadata, self.render_mode = _metadata(os.fspath(name)), render_mode
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def _unbatch(self, observations: NDArray[Any], info: Info) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        return _of_env(observations, 0), {MASK_KEY: info[MASK_KEY][0]} if info else {}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        return self._unbatch(*self._batch.reset(seed=int(self.np_random.integers(2**63)), options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        batch = [[part] for part in action] if isinstance(self.action_space, gymnasium.spaces.Tuple) else [action]
        observations, rewards, terminated, truncated, info = self._batch.step(batch)
        observation, info = self._unbatch(observations, info)
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        frame = None if self.render_mode is None else self._batch.render()[0]
        if self.render_mode != "human":
            return frame
        show_in_window(frame, "rollick")
        time.sleep(1 / self.metadata["render_fps"])
        return None


def _of_env(observations: Any, env: int) -> Any:
    return (
        {key: part[env] for key, part in observations.items()} if isinstance(observations, dict) else observations[env]
    )


def _as_numbers(actions: Any, space: gymnasium.Space[Any]) -> NDArray[np.float32]:
    numbers = np.ascontiguousarray(actions, np.float32)
    if numbers.shape != space.shape:
        raise InputError(f"the actions have the shape {numbers.shape}, not {space.shape}")
    return numbers


def _metadata(name: str) -> Info:
    if name not in GYMNASIUM_ENVS:
        return {"render_modes": []}
    return {"render_modes": ["human", "rgb_array"], "render_fps": {"cartpole": 50, "acrobot": 15}.get(name, 30)}


def _unlimited(name: str, **options: Any) -> Env:
    """An env with no time limit, which `gymnasium.make` adds. Saved EnvSpecs name this function: do not rename it."""
    return Env(name, max_episode_steps=-1, **options)


for _name in _native.env_names():
    gymnasium.register(
        f"rollick/{_name}-v0",
        entry_point="rollick.gym:_unlimited",
        vector_entry_point="rollick.gym:VectorEnv",
        max_episode_steps=_native.Envs(_name, "", 1).max_steps or None,
        kwargs={"name": _name},
    )
