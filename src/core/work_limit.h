#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "core/os/system.h"

namespace rollick {

/// Throws Error once the work should be abandoned: when this thread's WorkLimit is exceeded or, if it has none, when a
/// StopSignals has received a signal. It takes a few nanoseconds, and every long loop calls it.
void stop_if_asked();

/// The same, before those of an env's rows that are `acting` take a step, which counts towards any bound on steps.
void stop_before_step(std::span<const std::uint8_t> acting);

/// Bounds the work of the thread that makes it, and of the pools that this thread uses, while it lives. A stop signal
/// counts as the end of the time. Inside another limit, it also keeps to that one's bound on steps.
class WorkLimit {
 public:
  struct Bounds {
    std::optional<double> seconds{};
    std::optional<std::int64_t> steps{};
    double grace = 0;  ///< The seconds that the work may go on after its time has ended, to reach a good place to stop.
  };

  explicit WorkLimit(const Bounds& bounds);
  WorkLimit(const WorkLimit&) = delete;
  WorkLimit& operator=(const WorkLimit&) = delete;
  ~WorkLimit();

  /// Only between the pools' jobs.
  void set_grace(double seconds) { bounds_.grace = seconds; }

  bool is_exceeded();

  /// The env steps so far. They are counted only under a bound.
  std::int64_t steps() const { return steps_; }

  /// For a thread pool: the calling thread's limit, or null; and how a worker takes it over.
  static WorkLimit* current();
  static void adopt(WorkLimit* limit);

 private:
  friend void stop_before_step(std::span<const std::uint8_t> acting);

  Bounds bounds_;
  WorkLimit* outer_;
  Stopwatch watch_;
  std::atomic<std::int64_t> steps_ = 0;
  std::atomic<bool> is_out_of_steps_ = false;
  std::atomic<double> ended_at_ = -1;  ///< When the time ended, on `watch_`; negative until then.

  // A thread waits for the end of the time, so that the work need not read the clock.
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_closing_ = false;
  std::thread timer_;
};

}  // namespace rollick
