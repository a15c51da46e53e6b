"""Policies from other libraries. The work is in `rollick._torch`, which is imported late because it needs torch."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from rollick._arguments import EnvLike, keyword_options, resolve_env, settings_for
from rollick._envs.source import EnvSource
from rollick._errors import InputError, import_extra, suggest
from rollick._policy import Policy

OUTPUTS = ("policy", "log_std", "value", "features")
# Until its critic has learnt, the advantages of a good policy are noise, which would undo it.
WITH_FRESH_CRITIC = {"ppo.critic_warmup": 20_000, "ppo.learning_rate": 1e-4, "ppo.target_kl": 0.02}
WITH_OWN_CRITIC = {"ppo.normalize_rewards": False, "ppo.center_rewards": False}


def env_with_spaces(observation_space: Any, action_space: Any) -> Any:
    gymnasium = import_extra("gymnasium", "a pair of spaces")

    class SpacesAlone(gymnasium.Env):  # type: ignore[name-defined]
        def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
            return copy.deepcopy(observation_space).sample(), {}  # The user's own space keeps its generator's state.

    env = SpacesAlone()
    env.observation_space, env.action_space = observation_space, action_space
    return env


def resolve_env_or_spaces(env: Any) -> tuple[str, EnvSource | None]:
    if isinstance(env, tuple) and len(env) == 2:
        return "none", EnvSource("the spaces", env_with_spaces(*env))
    return resolve_env(env)


def output_names(outputs: Any, algorithm: str) -> list[str] | None:
    names = None if outputs is None else list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    for name in names or ():
        if not isinstance(name, str) or name not in OUTPUTS:
            raise InputError(f"outputs has {name!r:.60}; {suggest(str(name), OUTPUTS)}")
    if (
        names is not None
        and names != ["features"]
        and ("policy" not in names or "features" in names or len(set(names)) < len(names))
    ):
        raise InputError("outputs is 'features' alone, or 'policy' with perhaps 'log_std' and 'value'")
    if "value" in (names or ()) and algorithm != "ppo":
        raise InputError(f"only ppo takes a module's value; the critics of {algorithm} also read the action")
    return names


def from_torch(
    module: Any,
    env: EnvLike,
    *,
    algorithm: str = "ppo",
    outputs: str | Sequence[str] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Policy:
    """Turns a torch.nn.Module, with its weights, into native layers. Serve the policy, or train it with `init=`.

    Args:
        module: It takes a batch of raw observations as tensors: float32 for a Box, images too, and a dict for a Dict.
        env: Anything that `train` takes, or a pair of Gymnasium's spaces: (observation_space, action_space).
        algorithm: "ppo", "sac", "td3" or "dqn".
        outputs: The names of what the module returns. "policy" is logits, probabilities, DQN's values, or a continuous
            action in the env's units; "log_std" and "value" may go with it. "features" is a feature extractor's output,
            over which rollick puts fresh layers. Default: "policy", and "value" if a second tensor can only be that.
        keywords: Options as in `train`, such as hidden=[64] for the layers over features.

    An operation that rollick lacks raises InputError, with its name and line.
    """
    torch = import_extra("torch", "from_torch", "torch")
    from rollick._torch.assembly import ALGORITHMS, Assembly, Destination

    if not isinstance(module, torch.nn.Module):
        raise InputError(f"from_torch takes a torch.nn.Module, but got {module!r:.60}")
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise InputError(f"a network cannot be imported for {algorithm!r:.60}; {suggest(str(algorithm), ALGORITHMS)}")
    name, source = resolve_env_or_spaces(env)
    assembly = Assembly(module, Destination(algorithm, name, source, env_kwargs), output_names(outputs, algorithm))
    options: dict[str, Any] = {}
    if algorithm == "ppo":
        options = WITH_OWN_CRITIC if "value" in assembly.results else WITH_FRESH_CRITIC
        options = {"network.scale_actions": True} if "features" in assembly.results else options
    file = assembly.build(options | keyword_options(keywords))
    arguments = settings_for(name, source, None, env_kwargs, {})[1]
    return Policy._of(file.to_native(trusted=True), env if source and name != "none" else None, arguments)


def from_sb3(model: Any, vec_normalize: Any = None, *, env: EnvLike = None) -> Policy:
    """Turns a Stable-Baselines3 model of PPO, A2C, SAC, TD3 or DQN into a policy that acts the same.

    `vec_normalize` is the VecNormalize that it was trained in; by default, that of the model's own env. The policy then
    takes raw observations. `env`, if given, supplies the spaces, and is where `evaluate` plays by default. A run that
    starts from the policy with `init=` inherits its critics and its constant hyperparameters. A2C goes on as "ppo".
    """
    import_extra("stable_baselines3", "from_sb3", "sb3")
    from rollick._torch import sb3
    from rollick._torch.assembly import Destination

    algorithm = sb3.ALGORITHM_OF[sb3.kind_of(model)]
    name, source = resolve_env_or_spaces(sb3.spaces_of(model) if env is None else env)
    file = sb3.import_model(model, vec_normalize, Destination(algorithm, name, source))
    return Policy._of(file.to_native(trusted=True), env if source and name != "none" else None)
