"""Imports Stable-Baselines3's models."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecNormalize, VecTransposeImage, unwrap_vec_wrapper

import torch
from rollick._arguments import ACTIVATIONS
from rollick._errors import InputError
from rollick._layout import BYTE, Layout
from rollick._policy_file import CLIP, MOMENTS, VARIANCE_FLOOR, PolicyFile
from rollick._torch.assembly import Assembly, Destination
from rollick._torch.operators import numbers_of, spread

ALGORITHM_OF: dict[type, str] = {sb3.PPO: "ppo", sb3.A2C: "ppo", sb3.SAC: "sac", sb3.TD3: "td3", sb3.DQN: "dqn"}
# The hyperparameters that a run inherits, by the names that they have in both libraries.
ON_POLICY = ("gamma", "gae_lambda", "ent_coef", "vf_coef", "max_grad_norm")
OFF_POLICY = ("learning_rate", "gamma", "tau", "batch_size", "buffer_size", "gradient_steps", "n_steps")
INHERITED = {
    sb3.PPO: (
        *ON_POLICY,
        "learning_rate",
        "n_envs",
        "n_steps",
        "batch_size",
        "n_epochs",
        "target_kl",
        "normalize_advantage",
    ),
    sb3.A2C: ON_POLICY,
    sb3.SAC: (*OFF_POLICY, "target_update_interval", "target_entropy"),
    sb3.TD3: (*OFF_POLICY, "policy_delay", "target_policy_noise", "target_noise_clip"),
    sb3.DQN: (*OFF_POLICY, "target_update_interval", "max_grad_norm", "exploration_final_eps"),
}


def kind_of(model: Any) -> type:
    for kind in ALGORITHM_OF:
        if isinstance(model, kind):
            return kind
    raise InputError(f"from_sb3 takes a model of PPO, A2C, SAC, TD3 or DQN, but got {type(model).__name__}")


def spaces_of(model: Any) -> tuple[Any, Any]:
    """Those of the model's env, before Stable-Baselines3 put its images' channels first."""
    transposing = unwrap_vec_wrapper(model.get_env(), VecTransposeImage) if model.get_env() is not None else None
    return (transposing.venv if transposing else model).observation_space, model.action_space


def map_arrays(function: Callable[..., Any], observation: Any, space: Any) -> Any:
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: function(observation[key], part) for key, part in space.items()}
    return function(observation, space)


def channels_first(array: torch.Tensor, space: Any) -> torch.Tensor:
    return array.permute(0, 3, 1, 2) if is_image_space(space) and tuple(array.shape[1:]) != space.shape else array


class ModelOutputs(torch.nn.Module):
    """A model's networks as one module, whose outputs have `names`."""

    def __init__(self, model: Any, has_critics: bool) -> None:
        super().__init__()
        self.policy, self.kind = model.policy, kind_of(model)
        self.has_log_std = self.kind is sb3.SAC and not model.use_sde
        names = {sb3.PPO: ["value"], sb3.A2C: ["value"]}.get(self.kind, ["log_std"] * self.has_log_std)
        self.names = ["policy", *names, *["critic_features"] * has_critics]

    def forward(self, observation: Any) -> list[torch.Tensor]:
        policy = self.policy
        observation = map_arrays(channels_first, observation, policy.observation_space)
        if self.kind is sb3.DQN:
            return [policy.q_net(observation)]
        if self.kind in (sb3.PPO, sb3.A2C):
            features = policy.extract_features(observation)
            for_actor, for_critic = (features, features) if policy.share_features_extractor else features
            logits = policy.action_net(policy.mlp_extractor.forward_actor(for_actor))
            if isinstance(policy.action_space, gymnasium.spaces.MultiBinary):  # Each has one logit, for its 1.
                logits = torch.stack([0 * logits, logits], 2)
            return [logits, policy.value_net(policy.mlp_extractor.forward_critic(for_critic))]
        actor, critic = policy.actor, policy.critic
        features = actor.extract_features(observation, actor.features_extractor)
        if self.kind is sb3.TD3:
            for layer in list(actor.mu)[:-1]:  # The last is the tanh.
                features = layer(features)
            outputs = [features]
        else:
            latent = actor.latent_pi(features)
            outputs = [actor.mu(latent), *([actor.log_std(latent)] if self.has_log_std else [])]
        if "critic_features" in self.names:
            outputs.append(critic.extract_features(observation, critic.features_extractor))
        return outputs


def linear_layers(network: torch.nn.Module) -> list[Any]:
    return [layer for layer in network if isinstance(layer, torch.nn.Linear)]


def critic_options(model: Any) -> dict[str, Any]:
    """Those of twin critics that have the form of ours. Empty for any others, which then start afresh."""
    critics = getattr(getattr(model.policy, "critic", None), "q_networks", [])
    activation = ACTIVATIONS.get(getattr(model.policy.activation_fn, "__name__", ""))
    if len(critics) != 2 or activation is None or len(linear_layers(critics[0])) < 2:
        return {}
    widths = [layer.out_features for layer in linear_layers(critics[0])[:-1]]
    return {"critic_hidden": widths, "activation": activation, "critic_warmup": 0}


def copy_critics(model: Any, assembly: Assembly, file: PolicyFile) -> None:
    columns = assembly.columns["critic_features"]
    for number, critic in enumerate(model.policy.critic.q_networks, 1):
        layers = linear_layers(critic)
        for index, layer in enumerate(layers):
            name = f"critic{number}.{'q' if index == len(layers) - 1 else index}"
            matrix, rows = numbers_of(layer.weight).T, len(file.arrays[f"{name}.weight"])
            if index == 0:  # The features come in the order of their layer, and then the action.
                matrix = spread(
                    matrix, np.concatenate([columns, np.arange(rows - len(matrix) + len(columns), rows)]), rows
                )
            file.arrays |= {f"{name}.weight": matrix, f"{name}.bias": numbers_of(layer.bias)}
    file.description["value"] = {"scale": 1, "offset": 0}


def inherited_options(model: Any, normalizes_rewards: bool) -> dict[str, Any]:
    """A schedule is a function, so it is left out."""
    kind = kind_of(model)
    given = {name: getattr(model, name, None) for name in INHERITED[kind]}
    options: dict[str, Any] = {
        name: value for name, value in given.items() if isinstance(value, int | float | np.number)
    }
    options["normalize_rewards"] = normalizes_rewards
    if ALGORITHM_OF[kind] == "ppo":
        options["center_rewards"] = False
        if kind is sb3.PPO:
            clips = {model.clip_range(1), model.clip_range(0)}
            options |= {"clip_range": clips.pop() if len(clips) == 1 else None}
            options["batch_size"] = min(model.batch_size, model.n_envs * model.n_steps)
        return options
    if model.train_freq.unit.value == "step" and model.gradient_steps != 0:
        options |= {"train_freq": model.train_freq.frequency, "n_envs": model.n_envs}
    else:
        del options["gradient_steps"]
    if kind is sb3.SAC:
        learns = model.log_ent_coef is not None
        temperature = math.exp(model.log_ent_coef.item()) if learns else float(model.ent_coef_tensor)
        options |= {"temperature": max(temperature, 1e-9), "learn_temperature": learns}
    if kind is sb3.DQN:
        options |= {"double_q": False, "initial_epsilon": model.exploration_rate if model.num_timesteps else 1.0}
    return options


def copy_statistics(normalize: VecNormalize, layout: Layout, file: PolicyFile) -> None:
    moments = np.zeros((layout.observation.numbers, 3))
    categories = layout.flat.categories()
    high = [
        max(-low, high)
        for field in layout.flat.fields
        for low, high in zip(field.low, field.high, strict=True)
        if field.type != BYTE
    ]
    for leaf in layout.observation.leaves:
        seen = normalize.obs_rms.get(leaf.path[0]) if isinstance(normalize.obs_rms, dict) else normalize.obs_rms
        if leaf.byte_columns is not None:
            if seen is not None:
                raise InputError("VecNormalize has standardised an image, which rollick keeps as bytes")
        elif seen is not None:
            count = max(float(seen.count), 2)
            variance = np.maximum(np.ravel(seen.var) + normalize.epsilon - VARIANCE_FLOOR, 0)
            moments[leaf.span] = np.stack(
                [np.full(variance.size, count), np.ravel(seen.mean), count * variance], axis=1
            )
        elif not any(categories[leaf.span]) and max(high[leaf.span]) > normalize.clip_obs:
            raise InputError(
                f"VecNormalize leaves out {leaf.path[0]!r}, whose bounds pass clip_obs; rollick would clip it"
            )
        else:  # So large a count keeps it as it is through any training.
            moments[leaf.span] = [1e18, 0, 1e18 * (1 - VARIANCE_FLOOR)]
    file.arrays |= {MOMENTS: moments, CLIP: np.array([min(normalize.clip_obs, 1e30)], np.float32)}


def import_model(model: Any, given: Any, destination: Destination) -> PolicyFile:
    if given is not None and not isinstance(given, VecNormalize):
        raise InputError(f"vec_normalize takes a VecNormalize, but got {given!r:.60}")
    normalize: Any = model.get_vec_normalize_env() if given is None else given
    normalizes_observations, normalizes_rewards = (
        bool(getattr(normalize, name, False)) for name in ("norm_obs", "norm_reward")
    )
    of_critics = critic_options(model)
    module = ModelOutputs(model, bool(of_critics))
    assembly = Assembly(module, destination, module.names)
    check_same_actions(model.action_space, assembly.layout)
    options = (
        inherited_options(model, normalizes_rewards) | of_critics | {"normalize_observations": normalizes_observations}
    )
    file = assembly.build(options, is_before_squash=bool(model.policy.squash_output))
    if of_critics:
        copy_critics(model, assembly, file)
    if destination.algorithm == "ppo" and assembly.layout.flat.low and not model.use_sde:
        file.arrays["log_std.bias"] = numbers_of(model.policy.log_std)
    if normalizes_observations:
        copy_statistics(normalize, assembly.layout, file)
    if normalizes_rewards and "value" in file.description:
        file.description["value"]["scale"] = math.sqrt(float(normalize.ret_rms.var) + normalize.epsilon)
    file.description["steps"] = int(model.num_timesteps)
    return file


def check_same_actions(space: Any, layout: Layout) -> None:
    if isinstance(space, gymnasium.spaces.Box) and (
        len(layout.flat.low) != space.low.size
        or not np.allclose([space.low.ravel(), space.high.ravel()], [layout.flat.low, layout.flat.high])
    ):
        raise InputError(f"the model acts in {space}, which the env does not")
