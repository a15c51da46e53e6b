#pragma once

#include <functional>
#include <span>

#include "envs/env_source.h"
#include "learn/replay/transitions.h"
#include "policy/policy.h"

namespace rollick {

/// Who acts while steps are logged: a policy, or else a function, or else a player that takes random legal actions.
struct LoggedPlayer {
  const Policy* policy = nullptr;
  bool stochastic = false;
  std::function<void(std::span<const float> observation, std::span<float> action)> function{};
};

/// Plays so many whole episodes, where each agent's counts as one, and cuts each short at `max_steps`. Throws
/// InputError for an env that lists its actions.
LoggedSteps log_episodes(const EnvSource& env, const LoggedPlayer& player, std::size_t episodes, std::uint64_t seed,
                         std::int64_t max_steps);

}  // namespace rollick
