"""A trained policy: acting, looking inside, saving and loading."""

import copy
import html
import math
import pickle
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rollick import _native
from rollick._arguments import EnvLike
from rollick._checks import PathLike, as_dict, as_path, sampling_seed
from rollick._distributions import distribution_of, value_map
from rollick._errors import InputError, import_extra, suggest, write_failure
from rollick._hub import HUB_PREFIX, download_policy
from rollick._layout import Floats, Layout
from rollick._notebook import summary_html
from rollick._policy_file import PolicyFile, description_of

if TYPE_CHECKING:
    import torch


def if_picklable(value: Any, otherwise: Any) -> Any:
    try:
        pickle.dumps(value)
    except Exception:  # An object's own code decides what it raises.
        return otherwise
    return value


class Policy:
    """Maps an env's observations to its actions. `train`, `resume` and `load` return one."""

    _given_eval_env: EnvLike = None  # For `resume`.

    def __init__(self, path: PathLike) -> None:
        path = as_path("a policy", path)
        self._take(_native.Policy(path), path)
        self._run = path if path.is_dir() else None
        self._given_env: EnvLike = None
        self._given_arguments: dict[str, Any] = {}

    def _take(self, native: _native.Policy, source: object = "the policy") -> None:
        """A native policy never changes, so copies share it."""
        self._native = native
        self._run = None
        self._layout = Layout.from_stored(native.flat, native.layout, source)
        self._roles = native.roles
        self._of_roles: dict[int, Policy] = {}
        self._described: dict[str, Any] = {}

    @staticmethod
    def _of(native: _native.Policy, env: EnvLike = None, arguments: Mapping[str, Any] | None = None) -> "Policy":
        policy = Policy.__new__(Policy)
        policy._take(native)
        policy._given_env, policy._given_arguments = env, dict(arguments or {})
        return policy

    def __copy__(self) -> "Policy":
        twin = Policy._of(self._native, self._given_env, self._given_arguments)
        twin._run, twin._given_eval_env = self._run, self._given_eval_env
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Policy":
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        """An env that cannot be pickled, such as a lambda, is left behind."""
        arguments = {name: value for name, value in self._given_arguments.items() if if_picklable([value], None)}
        state = {"file": self._native.to_bytes(), "trusted": self._native.trusted, "run": self._run}
        return state | {"env": if_picklable(self._given_env, None), "arguments": arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._take(_native.Policy.from_bytes(state["file"], state["trusted"]))
        self._run, self._given_env, self._given_arguments = state["run"], state["env"], state["arguments"]

    @property
    def _description(self) -> dict[str, Any]:
        self._described = self._described or description_of(self._native.to_bytes())
        return self._described

    @property
    def run(self) -> Path | None:
        """The policy's run folder, or None if it came from elsewhere or its weights have been set."""
        return self._run

    @property
    def steps(self) -> int:
        """The number of env steps that the policy was trained for."""
        return self._native.steps

    def __repr__(self) -> str:
        return f"<rollick.Policy: {self._native.algorithm} on {self._native.env}, {self.steps:,} steps>"

    def _require_network(self) -> None:
        if "network" not in self._description:
            raise InputError(f"this policy is a model of {self._native.algorithm}, so use it through graphs.Graph")

    def _repr_html_(self) -> str:
        if "network" not in self._description:
            return html.escape(repr(self))
        return summary_html(PolicyFile.parse(self._native.to_bytes()), self._layout, self._run)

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
            self._of_roles[index] = Policy._of(self._native.of_role(index), self._given_env, self._given_arguments)
        return self._of_roles[index]

    def act(self, observation: Any, mask: Any = None, *, stochastic: bool = False, seed: int | None = None) -> Any:
        """The likeliest action for one observation, or the actions for a batch, in the form that the env takes.

        A policy that was trained with action masks needs `mask`, unless the observation holds an "action_mask".
        `stochastic` samples as in training, repeatably if there is a `seed`. A recurrent policy acts through `predict`.
        """
        if self._native.state_size:
            raise InputError("the policy is recurrent, so call `action, state = policy.predict(observation, state)`")
        return self._infer(observation, mask, sampling_seed(stochastic, seed), None, None)[0]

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

    def _require_one_role(self) -> None:
        if self._roles:
            roles = ", ".join(role for role, _ in self._roles)
            raise InputError(
                f"each role ({roles}) has its own policy, so call `policy.for_agent(agent).act(observation)`"
            )

    def _infer(
        self, observation: Any, mask: Any, seed: int | None, state: Any, episode_start: Any
    ) -> tuple[Any, Floats]:
        self._require_one_role()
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

    def _outputs(
        self, observation: Any, mask: Any, state: Any, needs_mask: bool, values: int
    ) -> tuple[Floats, Floats | None]:
        """The logits, means, log deviations and so many values; and the masks as rows."""
        self._require_one_role()
        layout = self._layout
        batch, numbers, flags = layout.flatten(observation, mask, needs_mask and self._native.masked)
        numbers = numbers.reshape(-1, layout.observation.size)
        outputs = np.empty((len(numbers), layout.choices + 2 * len(layout.flat.low) + values), np.float32)
        states = self._states_for(batch, state, None).reshape(len(numbers), self._native.state_size)
        self._native.evaluate(numbers, flags, states, outputs)
        return outputs.reshape(*batch, outputs.shape[1]), flags

    def probabilities(self, observation: Any, mask: Any = None, *, state: Any = None) -> Any:
        """The distribution that the policy samples from, for one observation or a batch.

        It has the action space's structure. A Discrete gives an array of probabilities, a MultiDiscrete or MultiBinary
        a list of such arrays, and a Box a named tuple (mean, std) in the env's units. `state` is as in `predict`.
        """
        if self._native.is_greedy:
            raise InputError("a table, like a policy of dqn, holds values, not probabilities; see `value`")
        outputs, flags = self._outputs(observation, mask, state, True, 0)
        return distribution_of(self._layout, self._description["heads"][-1], outputs, flags)

    def value(self, observation: Any, mask: Any = None, *, state: Any = None, step: ArrayLike | None = None) -> Any:
        """The discounted return that the policy expects, in the env's own rewards: a number, or an array for a batch.

        For DQN and a table, it is that of the best legal action. In a game, it is that of the player to move. Where
        every episode has the same length, PPO may also need `step`, the number of steps taken so far.
        """
        self._require_one_role()
        self._require_network()
        greedy, has_value = self._native.is_greedy, "value" in self._description["network"]["outputs"]
        width = has_value * (self._layout.choices if greedy else 1)
        outputs, flags = self._outputs(observation, mask, state, greedy, width)
        scale, offset = value_map(self._description, step, outputs.shape[:-1])
        values = outputs[..., -width:].astype(float)  # A table's only output is its values.
        if greedy and flags is not None:
            values[flags.reshape(values.shape) == 0] = -np.inf
        return (scale * values.max(axis=-1) + offset)[()]

    def get_weights(self) -> dict[str, Floats]:
        """Copies of the weights, by name. A dense layer's is [inputs, outputs]; docs/files.md has the others."""
        self._require_one_role()
        return PolicyFile.parse(self._native.to_bytes()).weights()

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Replaces those that are named. The run folder stays as it is, and the policy no longer belongs to it."""
        self._require_one_role()
        file = PolicyFile.parse(self._native.to_bytes())
        present = file.weights()
        for name, given in as_dict("weights", weights).items():
            if name not in present:
                raise InputError(f"the policy has no weights {name!r}; {suggest(str(name), present)}")
            try:
                with np.errstate(over="ignore"):
                    array = np.asarray(given, np.float32)
            except (TypeError, ValueError):
                raise InputError(f"{name} takes an array of numbers, but got {given!r:.60}") from None
            if array.shape != present[name].shape:
                raise InputError(f"{name} has the shape {present[name].shape}, but got {array.shape}")
            if not np.isfinite(array).all():
                raise InputError(f"{name} got a number that is not finite")
            file.arrays[name] = array
        self._take(file.to_native(self._native.trusted))

    def to_torch(self) -> "torch.nn.Module":
        """A module with copies of the weights, from a batch of raw observations to logits or continuous actions."""
        self._require_one_role()
        self._require_network()
        import_extra("torch", "to_torch", "torch")
        from rollick._torch.policy_module import PolicyModule  # Imported late because it needs torch, an extra.

        return PolicyModule(PolicyFile.parse(self._native.to_bytes()), self._layout).eval()

    def save(self, path: PathLike) -> None:
        """Writes one file, for `load` and the command line. By convention its name ends in .safetensors."""
        path = as_path("save", path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_failure(path, error) from None
        self._native.save(path)


def load(path: PathLike) -> Policy:
    """Reads a policy file, the last policy of a run folder, or "hf://owner/name" from the Hugging Face Hub.

    Loading runs no code.
    """
    return Policy(download_policy(path) if isinstance(path, str) and path.startswith(HUB_PREFIX) else path)


def as_policy(given: Policy | PathLike) -> Policy:
    return given if isinstance(given, Policy) else load(given)
