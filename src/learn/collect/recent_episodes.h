#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/archive.h"
#include "envs/rollout_worker.h"

namespace rollick {

struct EpisodeSummary {
  std::int64_t count = 0;               ///< All that have ended; with several agents, the fewest of any.
  std::optional<double> mean_return{};  ///< Of the recent episodes. Empty until one has ended.
  double mean_length = 0;
};

/// The last 100 training episodes. Q-learning's checkpoints hold this object's bytes.
class RecentEpisodes {
 public:
  static constexpr std::size_t capacity = 100;

  void add(const Episode& episode) {
    const std::size_t place = static_cast<std::size_t>(added_++) % capacity;
    returns_[place] = episode.total_reward;
    lengths_[place] = static_cast<double>(episode.length);
  }

  /// Counts episodes that the next `capacity` would push out anyway.
  void skip(std::size_t count) { added_ += static_cast<std::int64_t>(count); }

  EpisodeSummary summary() const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  using Ring = std::array<double, capacity>;

  Ring returns_{};
  Ring lengths_{};
  std::int64_t added_ = 0;
};

}  // namespace rollick
