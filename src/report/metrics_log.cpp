#include "report/metrics_log.h"

#include "core/text.h"
#include "report/tensorboard.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <fstream>
#include <iterator>
#include <utility>

namespace rollick {
namespace {

constexpr std::string_view step_key = "\"step\":";

/// A line with no step was written by the user, and stays.
std::uint64_t bytes_up_to(const Path& path, std::int64_t last_step) {
  std::ifstream file(path, std::ios::binary);
  std::uint64_t kept = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); kept += line.size() + 1) {
    const std::size_t key = line.find(step_key);
    if (key == std::string::npos) continue;
    const std::string_view rest = trimmed(std::string_view(line).substr(key + step_key.size()));
    std::int64_t step = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), step);
    if (step > last_step) break;
  }
  return kept;
}

}  // namespace

MetricsLog::MetricsLog(const Path& path, std::int64_t last_step)
    : file_(path, bytes_up_to(path, last_step)), events_(open_event_file(path.parent_path(), last_step)) {}

MetricsLog::~MetricsLog() {
  try {
    flush();
  } catch (const Error&) {
    // Rows are pending only while another error is on its way out, and that one is the cause to report.
  }
}

void MetricsLog::add(std::int64_t step, double seconds, const Metrics& metrics) {
  const auto out = std::back_inserter(pending_);
  fmt::format_to(out, "{{{}{},\"seconds\":{}", step_key, step, seconds);
  for (const auto& [name, value] : metrics) {
    std::isfinite(value) ? fmt::format_to(out, ",\"{}\":{}", name, value) : fmt::format_to(out, ",\"{}\":null", name);
  }
  pending_ += "}\n";
  append_event(pending_events_, step, metrics);
  if (since_flush_.seconds() > 0.05) flush();
}

void MetricsLog::flush() {
  since_flush_ = {};
  file_.append(std::exchange(pending_, {}));
  events_.append(std::exchange(pending_events_, {}));
}

void MetricsLog::sync() {
  flush();
  file_.sync();
  events_.sync();
}

}  // namespace rollick
