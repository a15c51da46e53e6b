"""PPO on CartPole in JAX, all in one compiled function: jax_ppo.py CONFIG ITERATIONS ENVS SEED

CONFIG is rollick's own, with separate tanh networks.
Compilation is not timed. As in rollick, a time limit bootstraps, and advantages are normalised in each minibatch.
"""

import json
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

Array = Any
Layers = list[tuple[Array, Array]]
Weights = dict[str, Layers]

CONFIG = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
PPO = CONFIG["ppo"]
MINIBATCHES = PPO["envs"] * PPO["horizon"] // PPO["minibatch"]
GAMMA, LAMBDA, CLIP, MAX_STEPS = 0.99, 0.95, 0.2, 500


def make_layers(key: Array, outputs: int, last_gain: float) -> Layers:
    widths = [4, *CONFIG["network"]["hidden"], outputs]
    gains = [2**0.5] * (len(widths) - 2) + [last_gain]
    return [
        (jax.nn.initializers.orthogonal(gain)(jax.random.fold_in(key, i), widths[i : i + 2]), jnp.zeros(widths[i + 1]))
        for i, gain in enumerate(gains)
    ]


def forward(layers: Layers, values: Array) -> Array:
    for weight, bias in layers[:-1]:
        values = jnp.tanh(values @ weight + bias)
    return values @ layers[-1][0] + layers[-1][1]


def step_cartpoles(states: Array, actions: Array) -> tuple[Array, Array]:
    _, speed, angle, spin = states.T
    push = (20.0 * actions - 10 + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
    turning = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (0.5 * (4 / 3 - 0.1 * jnp.cos(angle) ** 2 / 1.1))
    states += 0.02 * jnp.stack([speed, push - 0.05 * turning * jnp.cos(angle) / 1.1, spin, turning], 1)
    return states, (abs(states[:, 0]) > 2.4) | (abs(states[:, 2]) > jnp.radians(12))


def new_states(key: Array, count: int) -> Array:
    return jax.random.uniform(key, (count, 4), minval=-0.05, maxval=0.05)


def log_probabilities(logits: Array, actions: Array) -> Array:
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(actions, 2)).sum(1)


def collect(weights: Weights, envs: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], Array, Array]:
    """Gives the envs, a row for each step, and the total length and the number of the episodes that ended."""

    def step(carried: tuple[Array, ...], key: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        states, elapsed, cut_off = carried
        acting_key, reset_key = jax.random.split(key)
        logits = forward(weights["actor"], states)
        actions = jax.random.categorical(acting_key, logits)
        after, fell = step_cartpoles(states, actions)
        truncated = (elapsed + 1 == MAX_STEPS) & ~fell
        ended = fell | truncated
        values = forward(weights["critic"], states)[:, 0]
        return (
            jnp.where(ended[:, None], new_states(reset_key, len(states)), after),
            jnp.where(ended, 0, elapsed + 1),
            jnp.where(truncated[:, None], after, cut_off),  # The horizon is shorter than the time limit.
        ), (states, actions, log_probabilities(logits, actions), values, ended, truncated, ended * (elapsed + 1))

    (last, elapsed, cut_off), steps = jax.lax.scan(step, (*envs, envs[0]), jax.random.split(key, PPO["horizon"]))
    states, actions, chosen, values, ended, truncated, lengths = steps
    final_values = forward(weights["critic"], cut_off)[:, 0]

    def look_back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        value, is_end, is_cut_off = step
        advantage = 1 + GAMMA * jnp.where(is_end, is_cut_off * final_values, later) - value
        return value + LAMBDA * advantage, advantage

    last_values = forward(weights["critic"], last)[:, 0]
    _, advantages = jax.lax.scan(look_back, last_values, (values, ended, truncated), reverse=True)
    rows = jnp.concatenate([states, jnp.stack([actions, chosen, advantages, values + advantages], 2)], 2)
    return (last, elapsed), rows.reshape(-1, 8), jnp.stack([lengths.sum(), ended.sum()])


def loss(weights: Weights, rows: Array) -> Array:
    actions, chosen, advantages, targets = rows[:, 4:].T
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratios = jnp.exp(log_probabilities(forward(weights["actor"], rows[:, :4]), actions.astype(int)) - chosen)
    surrogate = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    return (0.5 * (forward(weights["critic"], rows[:, :4])[:, 0] - targets) ** 2 - surrogate).mean()


def adam_step(learner: tuple[Any, ...], rows: Array) -> tuple[tuple[Any, ...], None]:
    weights, first, second, count = learner
    gradient = jax.grad(loss)(weights, rows)
    scale = jnp.minimum(1, 0.5 / jnp.sqrt(sum((leaf**2).sum() for leaf in jax.tree.leaves(gradient))))
    first = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * scale * new, first, gradient)
    second = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * (scale * new) ** 2, second, gradient)
    count += 1
    rate = PPO["learning_rate"] / (1 - 0.9**count)
    weights = jax.tree.map(
        lambda old, mean, square: old - rate * mean / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-5),
        weights,
        first,
        second,
    )
    return (weights, first, second, count), None


def train(key: Array, iterations: int, count: int) -> Array:
    def iterate(carried: tuple[Any, ...], key: Array) -> tuple[tuple[Any, ...], Array]:
        learner, envs = carried
        keys = jax.random.split(key, 1 + PPO["epochs"])
        envs, rows, episodes = collect(learner[0], envs, keys[0])
        for epoch_key in keys[1:]:
            shuffled = jax.random.permutation(epoch_key, rows)
            learner, _ = jax.lax.scan(adam_step, learner, shuffled.reshape(MINIBATCHES, -1, 8))
        return (learner, envs), episodes

    keys = jax.random.split(key, 3 + iterations)
    weights = {"actor": make_layers(keys[0], 2, 0.01), "critic": make_layers(keys[1], 1, 1)}
    zeros = jax.tree.map(jnp.zeros_like, weights)
    envs = new_states(keys[2], count), jnp.zeros(count, int)
    _, episodes = jax.lax.scan(iterate, ((weights, zeros, zeros, 0.0), envs), keys[3:])
    length, ended = episodes[-(MAX_STEPS // PPO["horizon"] + 1) :].sum(
        0
    )  # In so many steps, every env ends an episode.
    return length / ended


def main(iterations: int, envs: int, seed: int) -> None:
    key = jax.random.key(seed)
    compiled = jax.jit(train, static_argnums=(1, 2)).lower(key, iterations, envs).compile()
    start = time.perf_counter()
    mean_return = float(compiled(key))
    rate = iterations * envs * PPO["horizon"] / (time.perf_counter() - start)
    print(json.dumps({"device": jax.default_backend(), "rate": rate, "return": mean_return}))


if __name__ == "__main__":
    main(*map(int, sys.argv[2:]))
