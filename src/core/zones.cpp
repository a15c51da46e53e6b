#include "core/zones.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/compiler.h"
#include "core/recorder.h"

namespace rollick {
namespace profiling {
namespace {

thread_local Recorder* attached = nullptr;

Node& same_place(Recorder& recorder, const Node& node) {
  if (node.parent == nullptr) return recorder.root();
  return recorder.child_of(same_place(recorder, *node.parent), node.activity, node.name);
}

Node& node_for(Recorder& recorder, Node& outer, Activity activity, const char* name) {
  return recorder.child_of(activity == Activity::waiting ? recorder.root() : outer, activity, name);
}

/// Ends the current zone, which began at `start`, and returns the time.
std::uint64_t leave_for(Recorder& recorder, Node& next, std::uint64_t start) {
  Node& ended = *recorder.current;
  const std::uint64_t now = recorder.move_to(next);
  ended.latency.add(now - start);
  recorder.trace({&ended, start, now});
  return now;
}

}  // namespace

std::uint64_t ticks() {
#if ROLLICK_X86
  return time_stamp_counter();
#else
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

Recorder* attach(Recorder* recorder) { return std::exchange(attached, recorder); }

void count(const char* name, double amount) {
  if (attached == nullptr) return;
  for (auto& [counter, total] : attached->counters) {
    if (counter != name) continue;
    total += amount;
    return;
  }
  attached->counters.emplace_back(name, amount);
}

void count_device_time(DeviceWork work, double ago, double seconds, double weight) {
  if (attached == nullptr) return;
  attached->device_seconds[static_cast<std::size_t>(work)] += weight * seconds;
  std::deque<DeviceSpan>& spans = attached->device_spans;
  spans.push_back({work, ticks(), ago, seconds});
  if (spans.size() > attached->spans.size() / 2) spans.pop_front();
}

Place current_place() { return attached != nullptr ? Place{attached, attached->current} : Place{}; }

void WorkerScope::open(Place place, std::size_t thread) {
  if (thread >= place.recorder->all_threads.size()) return;
  attached = recorder_ = &place.recorder->all_threads[thread];
  start_ = recorder_->move_to(same_place(*recorder_, *place.node));
}

void WorkerScope::close() noexcept {
  const Node* node = recorder_->current;
  recorder_->trace({node, start_, recorder_->move_to(recorder_->root())});
  attached = nullptr;
}

}  // namespace profiling

void Zone::open(Activity activity, const char* name) {
  recorder_ = profiling::attached;
  if (recorder_ == nullptr) return;
  outer_ = recorder_->current;
  start_ = recorder_->move_to(profiling::node_for(*recorder_, *outer_, activity, name));
}

void Zone::reopen(Activity activity, const char* name) {
  start_ = profiling::leave_for(*recorder_, profiling::node_for(*recorder_, *outer_, activity, name), start_);
}

void Zone::close() noexcept { profiling::leave_for(*recorder_, *outer_, start_); }

}  // namespace rollick
