#pragma once

#include <span>
#include <vector>

#include "core/moments.h"
#include "core/ranks.h"
#include "core/thread_pool.h"

namespace rollick {

/// Every sum across shards goes through here, in shard order, so that no result depends on the number of threads. It
/// includes the shards of the other ranks too, which must each make the same call.
class Collective {
 public:
  explicit Collective(ThreadPool& threads, Ranks& ranks = Ranks::alone()) : threads_(threads), ranks_(ranks) {}

  Ranks& ranks() const { return ranks_; }

  /// `total`, a whole number of vectors long, becomes the sum of `shards`. Returns the sum of its squares.
  double sum(std::span<const float* const> shards, std::span<float> total, bool may_share = true);
  double sum_here(std::span<const float* const> shards, std::span<float> total,
                  bool may_share = true);  ///< Of this rank alone.

  /// The moments of all the values, given `part(i)` for each `i` below `parts`.
  template <typename Part>
  Moments merge(std::size_t parts, const Part& part) {
    Moments total;
    for (std::size_t i = 0; i < parts; ++i) total.merge(part(i));
    return ranks_.count() > 1 ? across_ranks(total) : total;
  }

 private:
  Moments across_ranks(const Moments& own);

  ThreadPool& threads_;
  Ranks& ranks_;
  std::vector<double> chunk_squares_;
};

}  // namespace rollick
