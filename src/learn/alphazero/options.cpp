#include "learn/alphazero/options.h"

namespace rollick {

void AlphaZeroOptions::declare(Options& options) {
  options.add("alphazero.games", games, {1, 1e7}, "Games that are played side by side.");
  options.add("alphazero.horizon", horizon, {1, 1e6}, "Moves of each game in one iteration.");
  options.add("alphazero.opening", opening, {0, 1e4}, "Each game starts after up to this many random moves.");
  options.add("alphazero.sampled_moves", sampled_moves, {0, 1e6},
              "The first moves of a game that are drawn from the search's policy, in place of its best.");
  options.add("alphazero.random_moves", random_moves, {0, 1}, "The chance that a move is random instead.");
  options.add("alphazero.replay", replay, {1, 2e9}, "The newest positions that are kept to learn from.");
  options.add("alphazero.passes", passes, {0, 1e4}, "How often a position is learnt from, on average.");
  options.add("alphazero.minibatch", minibatch, {1, 1e7}, "Positions in each step of Adam.");
  options.add("alphazero.learning_rate", learning_rate, {0, 10}, "Adam's step size.");
  options.add("alphazero.lambda", lambda, {0, 1},
              "A value's target is its game's result at 1, and its own search's value at 0.");
  options.add("alphazero.value_weight", value_weight, {0, 1e6},
              "The weight of the values' mean squared error in the loss.");
  options.add("alphazero.max_gradient_norm", max_gradient_norm, {0, 1e9},
              "A longer gradient is scaled down to this; 0 for no limit.");
  options.add("alphazero.symmetries", symmetries, "Learn from a random symmetric image of each position.");
  search.declare(options);
  network.declare(options);
}

}  // namespace rollick
