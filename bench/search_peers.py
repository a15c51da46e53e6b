"""Connect Four search by a peer: `search_peers.py openspiel|mctx SEED` prints simulations a second as JSON."""

import json
import sys
import time
from itertools import pairwise
from typing import Any

# Random rollouts: each of these positions gets one search.
POSITIONS = ["", "4", "44", "43", "4453", "1", "25", "346"]
ROLLOUTS = 20_000
# With a network: as configs/bench/search-connect-four.toml.
GAMES, SIMULATIONS, INPUTS, WIDTH = 256, 32, 211, 128


def openspiel(seed: int) -> float:
    import pyspiel

    game = pyspiel.load_game("connect_four")
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, seed), 1.4, ROLLOUTS, 10_000, True, seed, False)
    simulations, start = 0, time.perf_counter()
    for moves in POSITIONS:
        state = game.new_initial_state()
        for column in moves:
            state.apply_action(int(column) - 1)
        simulations += bot.mcts_search(state).explore_count
    return simulations / (time.perf_counter() - start)


def with_mctx(seed: int) -> float:
    """Pgx's planes are padded with zeros to the width of ours, so the network is the same and its input costs less."""
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    env, key = pgx.make("connect_four"), jax.random.PRNGKey(seed)
    shapes = {"trunk": (INPUTS, WIDTH, WIDTH), "policy": (WIDTH, WIDTH, 7), "value": (WIDTH, WIDTH, 2)}
    weights = {
        name: [(jax.random.normal(key, pair) / pair[0] ** 0.5, jnp.zeros(pair[1])) for pair in pairwise(sizes)]
        for name, sizes in shapes.items()
    }

    def through(layers: Any, x: Any) -> Any:  # noqa: ANN401
        (first, first_bias), (second, second_bias) = layers
        return jax.nn.relu(x @ first + first_bias) @ second + second_bias

    def network(weights: Any, state: Any) -> Any:  # noqa: ANN401
        seen = state.observation.reshape(GAMES, -1).astype(jnp.float32)
        trunk = jax.nn.relu(through(weights["trunk"], jnp.pad(seen, ((0, 0), (0, INPUTS - seen.shape[1])))))
        logits = jnp.where(state.legal_action_mask, through(weights["policy"], trunk), -1e9)
        return logits, jnp.tanh(through(weights["value"], trunk))[:, 0]

    def expand(weights: Any, _key: Any, action: Any, state: Any) -> Any:  # noqa: ANN401
        mover, state = state.current_player, jax.vmap(env.step)(state, action)
        logits, value = network(weights, state)
        going = 1.0 - state.terminated
        reward = state.rewards[jnp.arange(GAMES), mover]
        return mctx.RecurrentFnOutput(reward=reward, discount=-going, prior_logits=logits, value=value * going), state

    def move(weights: Any, key: Any, state: Any) -> Any:  # noqa: ANN401
        logits, value = network(weights, state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        found = mctx.gumbel_muzero_policy(weights, key, root, expand, SIMULATIONS, ~state.legal_action_mask)
        return jax.vmap(env.step)(state, found.action)

    compiled = jax.jit(move)
    state = jax.block_until_ready(compiled(weights, key, jax.vmap(env.init)(jax.random.split(key, GAMES))))
    keys, start = list(jax.random.split(key, 12)), time.perf_counter()
    for each in keys:
        state = compiled(weights, each, state)
    jax.block_until_ready(state)
    return len(keys) * GAMES * SIMULATIONS / (time.perf_counter() - start)


if __name__ == "__main__":
    print(json.dumps({"rate": {"openspiel": openspiel, "mctx": with_mctx}[sys.argv[1]](int(sys.argv[2]))}))
