#pragma once

#include <span>
#include <vector>

#include "core/moments.h"
#include "core/thread_pool.h"

namespace rollick {

/// Every sum across shards goes through here, in shard order, so that no result depends on the number of threads.
class Collective {
 public:
  explicit Collective(ThreadPool& threads) : threads_(threads) {}

  /// `total`, a whole number of vectors long, becomes the sum of `shards`. Returns the sum of its squares.
  double sum(std::span<const float* const> shards, std::span<float> total);

  /// The moments of all the values, given `part(i)` for each `i` below `parts`.
  template <typename Part>
  Moments merge(std::size_t parts, const Part& part) {
    Moments total;
    for (std::size_t i = 0; i < parts; ++i) total.merge(part(i));
    return total;
  }

 private:
  ThreadPool& threads_;
  std::vector<double> chunk_squares_;
};

}  // namespace rollick
