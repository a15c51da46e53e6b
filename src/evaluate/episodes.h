#pragma once

#include <cstdint>
#include <functional>

#include "core/thread_pool.h"
#include "envs/env_source.h"
#include "policy/policy.h"
#include "rollick/train.h"

namespace rollick {

/// A batch steps until its longest episode ends, so a larger one wastes more.
inline constexpr std::size_t evaluation_batch_envs = 16;

/// Writes the action for one observation. The mask is null if the env has none.
using ActionFunction =
    std::function<void(std::span<const float> observation, const float* mask, std::span<float> action)>;

struct EpisodePlan {
  std::size_t episodes = 0;
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::test_envs;
  bool stochastic = false;
  std::int64_t max_steps = 100'000;              ///< Where an episode that has not ended is cut short.
  Renderer* renderer = nullptr;                  ///< Shows the episodes, one after another.
  std::vector<std::string> opponents{"greedy"};  ///< In a game. Each is a `fixed_strategy`.
  std::size_t simulations = 0;                   ///< In a game, or for a policy with a model.
  /// If there are any, each episode of a native env has its own, and is the first episode that this seed gives.
  std::vector<std::uint64_t> seeds{};
};

struct PlayedEpisode {
  double total_reward = 0;
  double length = 0;
  bool cut_short = false;
};

Evaluation evaluation_of(const std::vector<PlayedEpisode>& episodes);

/// Each episode has an env of its own, so short episodes are not favoured and threads do not change the result.
/// With several agents, an episode counts as the mean of those that took part, each with all its stays. In a game, it
/// is one seat's return against the opponents.
Evaluation play_episodes(const Policy& policy, const EnvSource& env, const EpisodePlan& plan, ThreadPool& threads);

/// The same episodes for a function, one after another on this thread. Throws InputError for a game, roles or items.
Evaluation play_episodes(const ActionFunction& function, const EnvSource& env, const EpisodePlan& plan);

}  // namespace rollick
