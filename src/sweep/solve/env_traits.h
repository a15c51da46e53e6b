#pragma once

#include <cstdint>
#include <optional>

#include "envs/env_source.h"

namespace rollick {

/// What `solve` learns of an env before it plans.
struct EnvTraits {
  /// Whether its steps take most of PPO's time, so that more learning from each costs little.
  bool is_slower_than_learning() const { return step_seconds > 60e-6; }

  EnvInfo info{};
  bool is_game = false;
  bool has_roles = false;
  bool has_hidden_information = false;
  double step_seconds = 0;    ///< For one agent, with random actions.
  double set_up_seconds = 0;  ///< To make and reset one env.
  double episode_steps = 0;   ///< The mean with random actions; or the limit, if none ended.
  std::int64_t steps_taken = 0;
};

/// Plays at random for at most so long. Throws what the env throws.
EnvTraits measure_env(const EnvSource& env, double seconds, std::int64_t steps);

}  // namespace rollick
