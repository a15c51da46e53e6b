#include "learn/muzero/options.h"

namespace rollick {

void MuZeroOptions::declare(Options& options) {
  options.add("muzero.envs", envs, {1, 1e7}, "Envs or games that are played side by side.");
  options.add("muzero.horizon", horizon, {1, 1e6}, "Steps of each in one iteration.");
  options.add("muzero.random_moves", random_moves, {0, 1}, "The chance that a move is random instead of the search's.");
  options.add("muzero.reanalyze", reanalyze, {0, 1000}, "Stored positions that are searched again, for each new one.");
  ReplayOptions::declare(options, "muzero");
  options.add("muzero.unroll", unroll, {1, 100}, "Moves and outcomes of chance that the model is trained through.");
  options.add("muzero.return_steps", return_steps, {1, 1e4},
              "Steps of rewards in a value's target, before a search's value stands for the rest.");
  options.add("muzero.gamma", gamma, {0, 1}, "The discount for each step of an env. A game has none.");
  options.add("muzero.lambda", lambda, {0, 1}, "Below 1, the targets of fewer steps are mixed in, as in TD(lambda).");
  options.add("muzero.commitment_weight", commitment_weight, {0, 1e6},
              "Learned codes: the weight of holding the encoder to its choice.");
  options.add("muzero.latent_weight", latent_weight, {0, 1e6},
              "The weight of the squared distance between an unrolled latent and that of the real position.");
  options.add("muzero.observation_weight", observation_weight, {0, 1e6},
              "The weight of the squared error of the observation that a linear layer reads back from each latent.");
  search.declare(options);
  network.declare_trunk(options);
  options.add("network.batch_norm", batch_norm, "MuZero: BatchNorm before each activation, in place of any LayerNorm.");
  options.add("network.latent", latent, {2, 1e5}, "MuZero: the width of the model's state.");
  options.add(
      "network.linear_dynamics", linear_dynamics,
      "MuZero: the dynamics add their change to a learned linear map of the latent, and not to the latent itself.");
  options.add("network.bins", bins, {2, 1e4}, "MuZero: the classes over which a value or a reward is spread.");
  options.add("network.max_value", max_value, {1e-3, 1e12},
              "MuZero in an env: the largest size of a reward or a discounted return.");
  options.add("network.chance", chance, {"auto", "learned", "none"},
              "MuZero: how outcomes of chance are told apart. auto takes those that a game lists, learns those that it "
              "samples, and expects none in an env.");
  options.add("network.codes", codes, {2, 4096}, "MuZero: the outcomes that it can tell apart, where it learns them.");
}

Trunk MuZeroOptions::trunk() const {
  Trunk layers = network.trunk();
  if (batch_norm) layers.norm = LayerKind::batch_norm;
  return layers;
}

}  // namespace rollick
