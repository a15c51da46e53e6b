#pragma once

#include <cstdint>
#include <optional>

#include "core/archive.h"
#include "train/setup.h"

namespace rollick {

/// Turns a run's steps into progress through its schedules, from 0 to 1.
///
/// A run that stops only by the clock holds its schedules at their start for a tenth of the time, while it measures its
/// speed. Then they are spread over the steps that the rest should take. Checkpoints keep those steps, so resume is
/// exact.
class ScheduleClock {
 public:
  explicit ScheduleClock(const RunOptions& run) : run_(run) {}

  double progress(std::int64_t steps) const;

  /// Call it after each iteration, with the totals of the whole run.
  void add_iteration(std::int64_t steps, double seconds);

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  struct Span {
    double first;
    double steps;
  };

  struct Mark {
    double steps = 0;
    double seconds = 0;
  };

  const RunOptions& run_;
  std::optional<Span> measured_;
  Mark warmed_up_;  ///< Where the measurement starts.
};

}  // namespace rollick
