#pragma once

#include <cstdint>
#include <string>

#include "core/os/files.h"
#include "core/os/system.h"
#include "learn/learner.h"

namespace rollick {

/// metrics.jsonl, with one JSON object a line that starts with "step" and "seconds", and the same rows in a TensorBoard
/// event file beside it. Every function throws Error.
class MetricsLog {
 public:
  /// Keeps the whole rows up to `last_step` that the files already have, and drops the rest.
  MetricsLog(const Path& path, std::int64_t last_step);
  MetricsLog(const MetricsLog&) = delete;
  MetricsLog& operator=(const MetricsLog&) = delete;
  ~MetricsLog();

  /// The row reaches the files at once, unless rows come many times a second.
  void add(std::int64_t step, double seconds, const Metrics& metrics);

  /// Puts every row so far on the disk.
  void sync();

 private:
  void flush();

  AppendFile file_;
  AppendFile events_;
  std::string pending_;
  std::string pending_events_;
  Stopwatch since_flush_;
};

}  // namespace rollick
