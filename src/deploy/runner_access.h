#pragma once

// What the rest of rollick needs of a Runner beyond its public face.

#include <chrono>
#include <string>

#include "core/histogram.h"
#include "deploy/served_policy.h"
#include "rollick/runner.h"

namespace rollick {

struct RunnerAccess {
  /// Throws InputError, starting with `source`.
  static Runner make(const Policy& policy, const std::string& source, const RunnerOptions& options = {});
  static const ServedPolicy& served(const Runner& runner);
};

/// The file that a runner reads for this path.
Path served_file(const Path& policy);

using CallClock = std::chrono::steady_clock;

inline std::uint64_t nanoseconds_since(CallClock::time_point start) {
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(CallClock::now() - start).count());
}

Latency latency_of(const Histogram& nanoseconds);

}  // namespace rollick
