#pragma once

// What code marks itself with, for the profiler. A thread records only into memory of its own, and only while it works
// for a Profiler. Each name is a string literal. With the CMake option ROLLICK_PROFILER off, all of this is empty.

#include <array>
#include <cstddef>
#include <cstdint>

namespace rollick {

inline constexpr bool profiler_compiled_in = ROLLICK_PROFILER;

/// The rows of the table that ends a run.
enum class Activity { env, inference, search, learning, evaluation, saving, waiting, setup };

/// What a GPU does beside the threads.
enum class DeviceWork { inference, learning, upload, download };
inline constexpr std::array<const char*, 4> device_work_names{"inference", "learning", "upload", "download"};

/// The counters of its transfers.
inline constexpr const char* uploaded_bytes = "uploaded_bytes";
inline constexpr const char* downloaded_bytes = "downloaded_bytes";

namespace profiling {
struct Node;
class Recorder;
}  // namespace profiling

/// Times a scope. Zones nest, but one for waiting always hangs from the root: a zone around a parallel loop stays a
/// leaf.
class Zone {
 public:
  Zone(Activity activity, const char* name) {
    if constexpr (profiler_compiled_in) open(activity, name);
  }
  Zone(const Zone&) = delete;
  Zone& operator=(const Zone&) = delete;
  ~Zone() {
    if (profiler_compiled_in && recorder_ != nullptr) close();
  }

  /// Ends this zone and starts another beside it, with one reading of the clock.
  void next(Activity activity, const char* name) {
    if (profiler_compiled_in && recorder_ != nullptr) reopen(activity, name);
  }

 private:
  void open(Activity activity, const char* name);
  void reopen(Activity activity, const char* name);
  void close() noexcept;

  profiling::Recorder* recorder_ = nullptr;
  profiling::Node* outer_ = nullptr;
  std::uint64_t start_ = 0;
};

namespace profiling {

void count(const char* name, double amount);
void count_device_time(DeviceWork work, double ago, double seconds, double weight);

/// The zone that a thread is in.
struct Place {
  Recorder* recorder = nullptr;
  const Node* node = nullptr;
};

Place current_place();

/// While this lives, thread number `thread` of a pool records as if it were in the zone that started its job.
class WorkerScope {
 public:
  WorkerScope(Place place, std::size_t thread) {
    if (profiler_compiled_in && place.recorder != nullptr) open(place, thread);
  }
  WorkerScope(const WorkerScope&) = delete;
  WorkerScope& operator=(const WorkerScope&) = delete;
  ~WorkerScope() {
    if (profiler_compiled_in && recorder_ != nullptr) close();
  }

 private:
  void open(Place place, std::size_t thread);
  void close() noexcept;

  Recorder* recorder_ = nullptr;
  std::uint64_t start_ = 0;
};

}  // namespace profiling

inline bool is_profiling() { return profiler_compiled_in && profiling::current_place().recorder != nullptr; }

/// Work that began so many seconds `ago`, for the calling thread. In the totals it stands for `weight` such pieces.
inline void add_device_time(DeviceWork work, double ago, double seconds, double weight = 1) {
  if constexpr (profiler_compiled_in) profiling::count_device_time(work, ago, seconds, weight);
}

inline void add_to_counter(const char* name, double amount) {
  if constexpr (profiler_compiled_in) profiling::count(name, amount);
}

}  // namespace rollick
