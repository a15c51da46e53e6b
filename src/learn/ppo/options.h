#pragma once

#include <cstddef>

#include "core/options.h"
#include "nn/actor_critic.h"

namespace rollick {

struct PpoOptions {
  std::size_t envs = 16;
  std::size_t horizon = 128;
  std::size_t epochs = 8;
  std::size_t minibatch = 256;
  std::size_t accumulation = 1;
  std::size_t shards = 0;
  double gamma = 0.99;
  double lambda = 0.95;
  Schedule learning_rate{{1e-3}};
  Schedule clip{{0.2}};
  Schedule entropy_bonus{{0}};
  double value_weight = 0.5;
  double value_clip = 0;
  double max_gradient_norm = 0.5;
  double target_kl = 0;
  double adam_epsilon = 1e-5;
  bool normalize_advantages = true;
  bool normalize_rewards = false;
  NetworkOptions network{};

  void declare(Options& options);

  /// Fits the minibatch to the rollout . Throws InputError if the sizes do not agree.
  void settle(const Options& options);

  std::size_t shard_count() const;
  std::size_t rollout_rows() const { return envs * horizon; }
  std::size_t minibatches() const { return (rollout_rows() + minibatch - 1) / minibatch; }
};

}  // namespace rollick
