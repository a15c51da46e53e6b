#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "core/os/system.h"
#include "train/setup.h"

namespace rollick {

/// The part of a run that one call does. Then the run pauses: it is saved, with no last evaluation.
struct Slice {
  double share = 1;                     ///< Of the run's own steps or seconds, from its start.
  std::optional<double> seconds{};      ///< On the clock, with the set-up.
  std::optional<std::int64_t> steps{};  ///< It pauses before an iteration that would take it past so many more.

  /// With this, schedules go from the first to the second over the slice, and the run evaluates nothing.
  std::optional<std::pair<double, double>> progress{};
};

/// Follows one call's way to its deadline, and to the end of its slice.
class Pace {
 public:
  /// The totals of the whole run.
  struct Totals {
    std::int64_t steps;
    double seconds;
    std::int64_t iterations;
  };

  /// `set_up_seconds` have passed since the call began.
  Pace(const Slice& slice, const RunOptions& run, const Totals& start, double set_up_seconds);

  void add_iteration(const Totals& totals);

  bool is_sliced() const { return slice_.share < 1 || slice_.seconds || slice_.steps; }
  bool pauses() const;

  /// Whether run.seconds would end so long before the next iteration does that it would be abandoned.
  bool is_out_of_time() const;

  std::optional<double> progress() const;
  std::optional<double> seconds_left() const;

  /// How long an iteration may go on once the time has ended.
  double grace() const;

  /// Whether a snapshot that takes `cost` seconds is worth it, when the last one is `age` seconds of training old.
  bool wants_snapshot(double age, double cost) const;

 private:
  Slice slice_;
  const RunOptions& run_;
  Totals start_;
  Totals now_;
  Stopwatch watch_;
  double iteration_seconds_;
  std::int64_t iteration_steps_;
};

}  // namespace rollick
