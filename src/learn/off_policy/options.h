#pragma once

#include <string>

#include "learn/replay/trainer.h"
#include "nn/actor_critic.h"

namespace rollick {

/// What the algorithms that learn from transitions have in common. Each declares the parts that apply to it.
struct OffPolicyOptions : ReplayOptions {
  explicit OffPolicyOptions(std::string name);

  std::string table;  ///< The algorithm's name.
  NetworkOptions network{.hidden = {256, 256}, .activation = "relu"};

  double gamma = 0.99;
  std::size_t n_step = 1;
  bool normalize_rewards = false;
  double tau = 0.005;
  std::size_t target_every = 1;  ///< Updates between moves of the target copies; 0 follows `policy_delay`.
  bool critic_layer_norm = false;
  std::vector<std::size_t> critic_hidden;

  std::size_t envs = 1;
  double updates_per_step = 1;
  std::int64_t warmup = 1000;
  double priority_exponent = 0;
  Schedule importance_exponent{{0.5}};

  std::size_t policy_delay = 1;
  std::int64_t critic_warmup = 0;

  /// How a worker leaves the policy's likeliest action.
  double initial_epsilon = 0;  ///< The share of actions that are random.
  double final_epsilon = 0;
  std::int64_t exploration_steps = 10'000;
  Schedule action_noise{{0}};  ///< The deviation of noise on an action from -1 to 1.
  bool samples = false;        ///< It draws from the policy's own Gaussian.

  double held_out = 0.1;

  void declare_learning(Options& options);
  void declare_values(Options& options);
  void declare_acting(Options& options);
  void declare_actor_critic(Options& options);
  void declare_data(Options& options);
};

/// The bounds of SAC's log deviation.
inline constexpr float least_log_std = -20;
inline constexpr float most_log_std = 2;

}  // namespace rollick
