#pragma once

#include <cstddef>
#include <memory>

#include "core/options.h"
#include "envs/vec_env.h"
#include "learn/ppo/pool.h"
#include "learn/ppo/rollout.h"
#include "nn/actor_critic.h"
#include "policy/policy.h"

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
  std::int64_t critic_warmup = 0;
  double adam_epsilon = 1e-5;
  bool normalize_advantages = true;
  bool normalize_rewards = false;
  bool center_rewards = false;
  NetworkOptions network{};
  std::size_t sequence = 16;
  PoolOptions pool{};
  std::size_t agents = 1;  ///< Of each env. `finalize` sets this and the next two, which are not options.
  std::size_t state_size = 0;
  ActionMap action_map{};
  bool distilling = false;

  /// In distillation, the teacher labels each row, and no values are estimated.
  std::shared_ptr<const Policy> teacher{};

  void declare(Options& options);

  /// The options that distillation shares.
  void declare_sizes(Options& options);
  std::string table() const { return distilling ? "distill" : "ppo"; }

  /// Fits the sizes to the env and to each other. Throws InputError if they do not agree.
  void finalize(const Options& options, const EnvInfo& env);

  NetworkSpec network_for(const EnvInfo& env) const;
  RolloutColumns columns_for(const EnvInfo& env) const;
  std::size_t shard_count() const;

  /// The bound of normalised rewards. Centred ones are not clipped, but the unused rows of a rollout must stay finite.
  float reward_limit() const { return center_rewards ? 1e6F : 10; }
  std::size_t sequence_rows() const { return state_size > 0 ? sequence : 1; }
  std::size_t slots() const { return envs * agents; }
  std::size_t rollout_rows() const { return slots() * horizon; }
  std::size_t minibatches() const { return (rollout_rows() + minibatch - 1) / minibatch; }
};

}  // namespace rollick
