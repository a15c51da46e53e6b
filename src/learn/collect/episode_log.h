#pragma once

#include <span>
#include <vector>

#include "core/ranks.h"
#include "learn/collect/recent_episodes.h"

namespace rollick {

struct SuccessCounts {
  std::int64_t episodes = 0;
  std::int64_t successes = 0;
};

/// The episodes that one worker ended in one iteration. It counts them all, and keeps the last few.
class EpisodeLog {
 public:
  EpisodeLog() { kept_.reserve(RecentEpisodes::capacity); }

  /// Call it in order of step, then row. `row` is a number in the whole run.
  void add(std::size_t step, std::size_t row, const Episode& episode);

  /// For a worker that has added only the last of its episodes: says how many it ended, and how many succeeded.
  void set_counts(SuccessCounts all) {
    count_ = static_cast<std::size_t>(all.episodes);
    successes_ = static_cast<std::size_t>(all.successes);
  }

  /// Adds the logs of all workers and ranks to `recent`, in an order that does not depend on how envs are split among
  /// them, and empties the logs. Returns the counts of all ranks.
  static SuccessCounts merge(std::span<EpisodeLog* const> logs, Ranks& ranks, RecentEpisodes& recent);

  std::size_t count() const { return count_; }

  double least_success = 0;  ///< The least return of an episode that succeeds.

 private:
  struct Entry {
    std::size_t step;
    std::size_t row;
    std::size_t number;
    Episode episode;
  };

  std::vector<Entry> kept_;
  std::size_t count_ = 0;
  std::size_t successes_ = 0;
};

}  // namespace rollick
