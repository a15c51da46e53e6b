#pragma once

#include <algorithm>

#include "core/options.h"
#include "nn/actor_critic.h"
#include "search/options.h"

namespace rollick {

struct AlphaZeroOptions {
  std::size_t games = 256;
  std::size_t horizon = 16;
  std::size_t opening = 0;
  std::size_t sampled_moves = 0;
  double random_moves = 0;
  std::size_t replay = 100'000;
  double passes = 4;
  std::size_t minibatch = 512;
  Schedule learning_rate{{1e-3}};
  double lambda = 0.8;
  double value_weight = 1;
  double max_gradient_norm = 2;
  bool symmetries = true;
  SearchOptions search{};
  NetworkOptions network{.hidden = {128, 128}, .activation = "relu", .shared = true};

  void declare(Options& options);

  /// Parts of a minibatch that threads take whole. Stored runs depend on this rule.
  std::size_t shards() const { return std::clamp<std::size_t>(minibatch / 256, minibatch >= 128 ? 2 : 1, 64); }
};

}  // namespace rollick
