#pragma once

// One thread's part of a profile. Only zones.cpp and profiler.cpp include this.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "core/histogram.h"
#include "core/matrix.h"
#include "core/zones.h"

namespace rollick::profiling {

/// The processor's own steady counter where there is one. Its rate is found by comparison with the system's clock.
std::uint64_t ticks();

/// A zone at one place in the tree.
struct Node {
  const char* const name;  ///< Other threads read these three, which never change.
  const Activity activity;
  const Node* const parent;
  alignas(cache_line) Node* first_child = nullptr;
  Node* next_sibling = nullptr;
  std::uint64_t self_ticks = 0;
  Histogram latency{};
};

struct TimedSpan {
  const Node* node;
  std::uint64_t start;
  std::uint64_t end;
};

struct DeviceSpan {
  DeviceWork work;
  std::uint64_t reported;
  double ago;
  double seconds;
};

class alignas(cache_line) Recorder {
 public:
  Node& root() { return nodes_.front(); }
  const Node& root() const { return nodes_.front(); }

  Node& child_of(Node& parent, Activity activity, const char* name) {
    Node** link = &parent.first_child;
    while (*link != nullptr && (*link)->name != name) link = &(*link)->next_sibling;
    if (*link == nullptr) *link = &nodes_.emplace_back(Node{name, activity, &parent});
    return **link;
  }

  /// Charges the time since the last move to the current node, and makes `node` current. Returns the time.
  std::uint64_t move_to(Node& node) {
    const std::uint64_t now = std::max(ticks(), last_move);  // Another core's counter may be a little behind.
    current->self_ticks += now - last_move;
    current = &node;
    return last_move = now;
  }

  void trace(const TimedSpan& span) {
    if (!spans.empty()) spans[spans_seen++ % spans.size()] = span;
  }

 private:
  std::deque<Node> nodes_{Node{"run", Activity::waiting, nullptr}};

 public:
  Node* current = &root();
  std::uint64_t last_move = ticks();
  std::vector<TimedSpan> spans;  ///< A ring of the latest; empty unless tracing.
  std::uint64_t spans_seen = 0;
  std::vector<std::pair<const char*, double>> counters;
  std::array<double, device_work_names.size()> device_seconds{};
  std::deque<DeviceSpan> device_spans;  ///< The latest.
  std::span<Recorder> all_threads;      ///< The recorders of all the profiler's threads.
};

/// Makes the calling thread record into `recorder`, or nowhere. Returns the previous recorder.
Recorder* attach(Recorder* recorder);

}  // namespace rollick::profiling
