#include "bench/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// A machine drifts by about this between one command and the next, however steady it is within each.
constexpr double least_noise = 0.05;

double range_of(const Measurement& measurement) {
  const auto [least, most] = std::minmax_element(measurement.samples.begin(), measurement.samples.end());
  return *most - *least;
}

bool less_is_better(const std::string& unit) { return unit == "s" || unit == "us" || unit == "MB" || unit == "steps"; }

}  // namespace

double Measurement::median() const {
  std::vector<double> sorted = samples;
  std::sort(sorted.begin(), sorted.end());
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

Baseline Baseline::read(const Path& path) {
  const std::string text = read_file(path, 10'000'000);
  Baseline baseline;
  try {
    const Json json = parse_json(text);
    for (const Json& result : json.at("results")) {
      Measurement measurement{result.at("name"), result.at("unit"), result.value("samples", std::vector<double>())};
      // "value" is the figure of record, and the samples give only the noise around it.
      const double value = result.at("value");
      const double shift = measurement.samples.empty() ? 0 : value - measurement.median();
      for (double& sample : measurement.samples) sample += shift;
      if (measurement.samples.empty()) measurement.samples = {value};
      baseline.measurements.push_back(std::move(measurement));
    }
    baseline.instruction_set = json.value("instruction_set", "");
    baseline.settings = json.value("settings", std::vector<std::string>());
  } catch (const std::exception&) {
    baseline.measurements.clear();
  }
  if (baseline.measurements.empty())
    throw InputError(fmt::format("{} is not the output of 'rollick bench --json'", path.string()));
  return baseline;
}

std::optional<Comparison> Baseline::compare(const Measurement& now) const {
  for (const Measurement& then : measurements) {
    const double before = then.median();
    if (then.name != now.name || then.unit != now.unit || before == 0) continue;
    const double change = (now.median() - before) / std::abs(before);
    const double noise = std::max(least_noise, std::max(range_of(then), range_of(now)) / std::abs(before));
    const char* direction = (change < 0) == less_is_better(now.unit) ? "better" : "worse";
    return Comparison{before, change, noise, std::abs(change) <= noise ? "same" : direction};
  }
  return std::nullopt;
}

}  // namespace rollick
