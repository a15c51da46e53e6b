#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/os/system.h"
#include "core/zones.h"

namespace rollick {

/// In seconds.
struct ZoneLatency {
  double mean = 0;
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
};

/// A zone at one place in the tree. Its times are summed over the threads.
struct ZoneProfile {
  std::string name{};
  Activity activity = Activity::waiting;
  double seconds = 0;  ///< With its children.
  double self_seconds = 0;
  double self_seconds_on_main = 0;  ///< On the main thread, which decides the wall time.
  std::uint64_t calls = 0;
  ZoneLatency latency{};
  std::vector<ZoneProfile> children{};
};

struct Profile {
  double seconds = 0;  ///< Wall time. The root zone has this times `threads`, since idling counts as waiting.
  std::size_t threads = 1;
  ZoneProfile root{};
  std::map<std::string, double> counters{};
  std::array<double, device_work_names.size()> device_seconds{};  ///< Summed over the streams.
};

struct Trace {
  struct Span {
    const char* name;
    Activity activity;
    std::size_t thread;
    double start;  ///< Seconds since the profiler was made.
    double end;
  };

  std::size_t threads = 1;
  std::vector<Span> spans{};  ///< Each thread's latest, in the order that they ended.
  std::uint64_t dropped = 0;
  std::array<std::vector<Span>, device_work_names.size()> on_device{};  ///< `thread` is the one that queued the work.
};

/// While this lives, it collects the zones of the thread that made it, and of a ThreadPool's jobs from that thread.
/// Only that thread may use it.
class Profiler {
 public:
  /// `threads` is the pool's size. It keeps up to `trace_spans` spans in all.
  explicit Profiler(std::size_t threads, std::size_t trace_spans = 0);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// All so far, with the zones that are still open.
  Profile profile();
  Trace trace() const;

 private:
  double seconds_per_tick() const;

  std::vector<profiling::Recorder> recorders_;
  profiling::Recorder* earlier_;
  Stopwatch watch_;
  std::uint64_t first_tick_;
};

}  // namespace rollick
