#pragma once

#include <algorithm>
#include <cstddef>

namespace rollick {

/// The largest batch that keeps a call within a target. A call may wait as long as a batch takes, before its own runs,
/// so a batch gets half the target.
class BatchLimit {
 public:
  BatchLimit(double target, std::size_t most) : budget_(target / 2), most_(most) {}

  std::size_t rows() const { return rows_; }

  /// The limit grows only after a batch that filled it. One slow batch may be the scheduler's doing, so the limit falls
  /// by at most half.
  void record(std::size_t rows, double seconds) {
    const auto fitting = static_cast<std::size_t>(std::min(1e6, budget_ / seconds * static_cast<double>(rows)));
    if (seconds > budget_) {
      rows_ = std::max({fitting, rows_ / 2, std::size_t{1}});
    } else if (rows >= rows_) {
      rows_ = std::min({fitting, 2 * rows_, most_});
    }
  }

 private:
  double budget_;
  std::size_t most_;
  std::size_t rows_ = 1;
};

}  // namespace rollick
