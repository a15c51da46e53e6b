#include "report/traces.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "report/breakdown.h"

namespace rollick {
namespace {

void fold(const ZoneProfile& zone, const std::string& stack, std::string& text) {
  const auto microseconds = std::llround(zone.self_seconds * 1e6);
  if (microseconds > 0) text += fmt::format("{} {}\n", stack, microseconds);
  for (const ZoneProfile& child : zone.children) fold(child, fmt::format("{};{}", stack, child.name), text);
}

}  // namespace

std::string chrome_trace(const Trace& trace) {
  std::string text = R"({"traceEvents":[{"name":"process_name","ph":"M","pid":1,"tid":1,"args":{"name":"rollick"}})";
  const auto out = std::back_inserter(text);
  for (std::size_t thread = 0; thread < trace.threads; ++thread) {
    fmt::format_to(out,
                   ",\n"
                   R"({{"name":"thread_name","ph":"M","pid":1,"tid":{},"args":{{"name":"{}"}}}})",
                   thread + 1, thread == 0 ? "main" : fmt::format("worker {}", thread));
  }
  std::vector<Trace::Span> spans(trace.spans.rbegin(),
                                 trace.spans.rend());  // Of equal spans, the outer one ended later.
  std::stable_sort(spans.begin(), spans.end(),
                   [](const auto& a, const auto& b) { return std::tie(a.start, b.end) < std::tie(b.start, a.end); });
  // Eighths of a microsecond are exact in binary and in nanoseconds, so spans still nest after any reader's arithmetic.
  const auto microseconds = [](double seconds) { return std::round(seconds * 8e6) / 8; };
  for (const auto& [name, activity, thread, start, end] : spans) {
    fmt::format_to(out,
                   ",\n"
                   R"({{"name":"{}","cat":"{}","ph":"X","ts":{},"dur":{},"pid":1,"tid":{}}})",
                   name, name_of(activity), microseconds(start), microseconds(end) - microseconds(start), thread + 1);
  }
  if (std::ranges::any_of(trace.on_device, [](const auto& track) { return !track.empty(); }))
    text +=
        ",\n"
        R"({"name":"process_name","ph":"M","pid":2,"tid":1,"args":{"name":"GPU"}})";
  for (std::size_t work = 0; work < trace.on_device.size(); ++work) {
    for (const Trace::Span& span : trace.on_device[work])
      fmt::format_to(out,
                     ",\n"
                     R"({{"name":"{}","cat":"device","ph":"X","ts":{},"dur":{},"pid":2,"tid":{}}})",
                     span.name, microseconds(span.start), microseconds(span.end) - microseconds(span.start),
                     work * trace.threads + span.thread + 1);
  }
  fmt::format_to(out,
                 "],\n"
                 R"("otherData":{{"earlier_spans_dropped":{}}}}})"
                 "\n",
                 trace.dropped);
  return text;
}

std::string folded_stacks(const Profile& profile) {
  std::string text;
  fold(profile.root, profile.root.name, text);
  return text;
}

}  // namespace rollick
