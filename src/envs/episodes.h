#pragma once

#include <algorithm>
#include <cstdint>

#include "envs/vec_env.h"

namespace rollick {

struct Episode {
  double total_reward = 0;
  std::int64_t length = 0;
};

/// Adds raw rewards up into episodes. Training and evaluation both count through this.
struct EpisodeCounter {
  explicit EpisodeCounter(std::size_t envs) : rewards(envs), lengths(envs) {}

  /// Forgets the episodes that are under way.
  void clear() {
    std::fill(rewards.begin(), rewards.end(), 0.0);
    std::fill(lengths.begin(), lengths.end(), 0);
  }

  /// Counts one step, and calls `finished(row, episode)` for each episode that it ended.
  template <typename Finished>
  void add(const EnvBuffers& step, const Finished& finished) {
    for (std::size_t row = 0; row < rewards.size(); ++row) {
      rewards[row] += step.rewards[row];
      lengths[row] += step.acted[row];
      if (!step.ended(row)) continue;
      if (lengths[row] > 0) finished(row, Episode{rewards[row], lengths[row]});
      rewards[row] = 0;
      lengths[row] = 0;
    }
  }

  Buffer<double> rewards;  ///< Of each env's episode so far.
  Buffer<std::int64_t> lengths;
};

}  // namespace rollick
