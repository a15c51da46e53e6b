"""A trained policy: acting, saving and evaluating."""

import copy
import math
import os
import secrets
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rollick import _native
from rollick._arguments import EnvLike, resolve_env, settings_for
from rollick._counts import count
from rollick._envs.env_arguments import giving
from rollick._errors import Error, InputError, suggest
from rollick._layout import Floats, Layout

PathLike = str | os.PathLike[str]


class Policy:
    """Maps an env's observations to its actions. `train`, `resume` and `load` return one."""

    def __init__(self, path: PathLike) -> None:
        self._native = _native.Policy(path)
        self._run = Path(path) if os.path.isdir(path) else None
        self._given_env: EnvLike = None
        self._given_arguments: dict[str, Any] = {}
        self._layout = Layout.from_stored(self._native.flat, self._native.layout, path)
        self._roles = self._native.roles
        self._of_roles: dict[int, Policy] = {}

    @property
    def run(self) -> Path | None:
        """The policy's run folder, or None if it was loaded from a policy file."""
        return self._run

    @property
    def steps(self) -> int:
        """The number of env steps that the policy was trained for."""
        return self._native.steps

    def __repr__(self) -> str:
        return f"<rollick.Policy: {self._native.algorithm} on {self._native.env}, {self.steps:,} steps>"

    def for_agent(self, agent: Any) -> "Policy":
        """The policy that a PettingZoo env's agent, or role, acts by. If all agents share one, it is this policy."""
        if not self._roles:
            return self
        indices = {role: index for index, (role, _) in enumerate(self._roles)}
        indices |= {name: index for index, (_, agents) in enumerate(self._roles) for name in agents}
        if str(agent) not in indices:
            raise InputError(f"the policy has no agent or role {agent!r}; {suggest(str(agent), indices)}")
        index = indices[str(agent)]
        if index not in self._of_roles:
            policy = self._of_roles[index] = copy.copy(self)
            policy._native, policy._run, policy._roles = self._native.of_role(index), None, []
            policy._layout = Layout.from_stored(policy._native.flat, policy._native.layout, agent)
        return self._of_roles[index]

    def act(self, observation: Any, mask: Any = None, *, stochastic: bool = False, seed: int | None = None) -> Any:
        """The likeliest action for one observation, or the actions for a batch, in the form that the env takes.

        A policy that was trained with action masks needs `mask`, unless the observation holds an "action_mask".
        `stochastic` samples as in training, repeatably if there is a `seed`. A recurrent policy acts through `predict`.
        """
        if self._native.state_size:
            raise InputError("the policy is recurrent, so call `action, state = policy.predict(observation, state)`")
        sampling_seed = (secrets.randbits(64) if seed is None else int(seed) % 2**64) if stochastic else None
        return self._infer(observation, mask, sampling_seed, None, None)[0]

    def _states_for(self, batch: tuple[int, ...], state: Any, episode_start: Any) -> Floats:
        """A copy of `state`, with zeros where an episode starts."""
        shape = (*batch, self._native.state_size)
        if state is None or not self._native.state_size:
            return np.zeros(shape, np.float32)
        try:
            states = np.array(state, np.float32, order="C")
            fits = states.shape == shape and np.isfinite(states).all()
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"state must be None, or what the last call gave: finite numbers in the shape {shape}")
        if episode_start is not None:
            starts = np.asarray(episode_start, bool)
            if starts.size != math.prod(batch):
                raise InputError(f"episode_start has {starts.size} flag(s) for {math.prod(batch)} observation(s)")
            states[starts.reshape(batch)] = 0
        return states

    def _infer(
        self, observation: Any, mask: Any, seed: int | None, state: Any, episode_start: Any
    ) -> tuple[Any, Floats]:
        if self._roles:
            roles = ", ".join(role for role, _ in self._roles)
            raise InputError(
                f"each role ({roles}) has its own policy, so call `policy.for_agent(agent).act(observation)`"
            )
        layout = self._layout
        batch, numbers, flags = layout.flatten(observation, mask, self._native.masked)
        numbers = numbers.reshape(-1, layout.observation.size)
        actions = np.empty((len(numbers), layout.actions.size), np.float32)
        states = self._states_for(batch, state, episode_start)
        self._native.act(numbers, flags, seed, actions, states.reshape(len(numbers), self._native.state_size))
        return layout.actions.read(actions if batch else actions[0]), states

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """`act` with Stable-Baselines3's signature. Returns (action, state); a network samples unless `deterministic`.

        Only a recurrent policy has a state. Pass it back in the next call; at the start of an episode pass None, or
        flag the observation in `episode_start`.
        """
        seed = None if deterministic or self._native.is_greedy else secrets.randbits(64)
        action, states = self._infer(observation, action_masks, seed, state, episode_start)
        return action, states if self._native.state_size else None

    def save(self, path: PathLike) -> None:
        """Writes one file, for `load` and the command line. By convention its name ends in .safetensors."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._native.save(path)


def load(path: PathLike) -> Policy:
    """Reads a policy file, or the last policy of a run folder. Loading runs no code."""
    return Policy(path)


@dataclass(frozen=True)
class Evaluation:
    """The returns of whole episodes. With several agents, an episode's return is the mean over its agents."""

    episodes: int
    mean_return: float
    std_return: float
    min_return: float
    max_return: float
    mean_length: float
    cut_short: int  # Episodes that had not ended at eval.max_steps.
    role_returns: dict[str, float] = field(default_factory=dict, hash=False)  # Where agents have different roles.


def evaluate(
    policy: Policy | PathLike,
    env: EnvLike = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    stochastic: bool = False,
    threads: int = 0,
    device: str = "auto",
    render: bool = False,
    record: PathLike | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Plays episodes from seeds that training never uses: 100 by default, or 3 to show or record.

    `env` is anything that `train` takes; by default, the one that the policy was trained on. `env_kwargs` and the
    env.* `options` modify it. `render` shows the episodes, and `record` saves them as .gif, .mp4, .webm or .txt.
    """
    if not isinstance(policy, Policy):
        policy = load(policy)
    if env is None:
        env = policy._given_env
    name, source = (None, None) if env is None else resolve_env(env)
    if episodes is None:
        episodes = 3 if render or record else 100
    request = {
        "stochastic": bool(stochastic),
        "device": str(device),
        "render": bool(render),
        "record": Path(record) if record else "",
        "episodes": count("episodes", episodes),
        "seed": count("seed", seed, 2**63),
        "threads": count("threads", threads),
    }
    settings, arguments = settings_for(name or policy._native.env, source, options, env_kwargs, {})
    with giving(policy._given_arguments | arguments):
        result = policy._native.play(name, source, settings, request)
    if isinstance(result, int):
        signal.raise_signal(result)
        raise Error("the evaluation was interrupted")
    return Evaluation(*result)
