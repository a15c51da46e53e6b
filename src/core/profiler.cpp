#include "core/profiler.h"

#include <algorithm>
#include <string_view>

#include "core/recorder.h"

namespace rollick {
namespace {

using profiling::Node;

/// One thread's node for a zone.
struct Part {
  const Node* node;
  bool on_main;
};

ZoneProfile merged(const std::vector<Part>& parts, double seconds_per_tick) {
  ZoneProfile zone{.name = parts[0].node->name, .activity = parts[0].node->activity};
  Histogram latency;
  std::vector<std::vector<Part>> children;
  for (const auto& [node, on_main] : parts) {
    // A worker is at its root only while it has no job.
    const double self =
        node->parent != nullptr || on_main ? static_cast<double>(node->self_ticks) * seconds_per_tick : 0;
    zone.self_seconds += self;
    zone.self_seconds_on_main += on_main ? self : 0;
    latency.merge(node->latency);
    for (const Node* child = node->first_child; child != nullptr; child = child->next_sibling) {
      const auto same = [child](const std::vector<Part>& known) {
        return std::string_view(known[0].node->name) == child->name;
      };
      const auto found = std::find_if(children.begin(), children.end(), same);
      (found != children.end() ? *found : children.emplace_back()).push_back({child, on_main});
    }
  }
  zone.calls = latency.count();
  zone.latency = {latency.mean() * seconds_per_tick, latency.quantile(0.5) * seconds_per_tick,
                  latency.quantile(0.95) * seconds_per_tick, latency.quantile(0.99) * seconds_per_tick};
  zone.seconds = zone.self_seconds;
  for (const std::vector<Part>& child : children)
    zone.seconds += zone.children.emplace_back(merged(child, seconds_per_tick)).seconds;
  return zone;
}

}  // namespace

Profiler::Profiler(std::size_t threads, std::size_t trace_spans)
    : recorders_(threads), earlier_(profiling::attach(recorders_.data())), first_tick_(profiling::ticks()) {
  for (profiling::Recorder& recorder : recorders_) {
    recorder.all_threads = recorders_;
    recorder.spans.resize(trace_spans / threads);
    recorder.last_move = first_tick_;
  }
}

Profiler::~Profiler() { profiling::attach(earlier_); }

double Profiler::seconds_per_tick() const {
  const double seconds = watch_.seconds();
  return seconds / static_cast<double>(std::max(profiling::ticks(), first_tick_ + 1) - first_tick_);
}

Profile Profiler::profile() {
  const double tick = seconds_per_tick();
  const std::uint64_t now = recorders_[0].move_to(*recorders_[0].current);
  Profile profile{.seconds = static_cast<double>(now - first_tick_) * tick, .threads = recorders_.size()};
  std::vector<Part> roots;
  for (const profiling::Recorder& recorder : recorders_) {
    roots.push_back({&recorder.root(), roots.empty()});
    for (const auto& [name, total] : recorder.counters) profile.counters[name] += total;
    for (std::size_t i = 0; i < device_work_names.size(); ++i) profile.device_seconds[i] += recorder.device_seconds[i];
  }
  profile.root = merged(roots, tick);
  if (profiler_compiled_in && profile.threads > 1) {
    const double idle = std::max(0.0, profile.seconds * static_cast<double>(profile.threads) - profile.root.seconds);
    profile.root.children.push_back(
        {.name = "wait for work", .activity = Activity::waiting, .seconds = idle, .self_seconds = idle});
    profile.root.seconds += idle;
  }
  return profile;
}

Trace Profiler::trace() const {
  const double tick = seconds_per_tick();
  const auto seconds = [&](std::uint64_t time) { return static_cast<double>(time - first_tick_) * tick; };
  Trace trace{.threads = recorders_.size()};
  for (std::size_t thread = 0; thread < recorders_.size(); ++thread) {
    const profiling::Recorder& recorder = recorders_[thread];
    const std::uint64_t dropped =
        recorder.spans_seen - std::min<std::uint64_t>(recorder.spans_seen, recorder.spans.size());
    for (std::uint64_t i = dropped; i < recorder.spans_seen; ++i) {
      const auto& [node, start, end] = recorder.spans[i % recorder.spans.size()];
      trace.spans.push_back({node->name, node->activity, thread, seconds(start), seconds(end)});
    }
    trace.dropped += dropped;
    for (const profiling::DeviceSpan& span : recorder.device_spans) {
      const auto work = static_cast<std::size_t>(span.work);
      const double start = std::max(0.0, seconds(span.reported) - span.ago);
      trace.on_device[work].push_back(
          {device_work_names[work], Activity::waiting, thread, start, start + span.seconds});
    }
  }
  return trace;
}

}  // namespace rollick
