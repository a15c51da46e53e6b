#include "sweep/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/seeds.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

std::vector<std::string> alternatives(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string& part : split_at_commas(text)) {
    if (std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(part);
  }
  return parts;
}

std::vector<std::vector<std::string>> all_points(const std::vector<Axis>& axes) {
  std::vector<std::vector<std::string>> points{{}};
  for (const Axis& axis : axes) {
    if (axis.values.empty())
      throw InputError(fmt::format("{} is a range, so give --samples N for a random search", axis.name));
    if (points.size() * axis.values.size() > max_sweep_trials) {
      throw InputError(fmt::format("the grid has more than {} points; give --samples N for a random search",
                                   with_commas(max_sweep_trials)));
    }
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& point : points) {
      for (const std::string& value : axis.values)
        longer.emplace_back(point).push_back(fmt::format("{}={}", axis.name, value));
    }
    points = std::move(longer);
  }
  return points;
}

std::vector<std::vector<std::string>> drawn_points(const std::vector<Axis>& axes, std::size_t samples,
                                                   std::uint64_t seed) {
  std::vector<std::vector<std::string>> points;
  std::set<std::vector<std::string>> seen;
  Random random = generator(seed, 0, Purpose::sweep_points);
  for (std::size_t draws = 0; points.size() < samples && draws < 50 * samples; ++draws) {
    std::vector<std::string> point;
    point.reserve(axes.size());
    for (const Axis& axis : axes) point.push_back(fmt::format("{}={}", axis.name, axis.draw(random)));
    if (seen.insert(point).second) points.push_back(std::move(point));
  }
  return points;
}

}  // namespace

std::string Axis::draw(Random& random) const {
  if (!values.empty()) return values[static_cast<std::size_t>(random.below(static_cast<int>(values.size())))];
  const double top = whole ? high + 1 : high;
  const double value = logarithmic ? std::exp(random.uniform(std::log(low), std::log(top))) : random.uniform(low, top);
  if (whole) return fmt::format("{:.0f}", std::clamp(std::floor(value), low, high));
  // Three digits of the range's width, or of the value itself on a logarithmic scale, are all that a search resolves.
  const double digits = 3 + std::clamp(std::ceil(std::log10(std::abs(value) / (high - low))), 0.0, 12.0);
  const double rounded = parse_number(fmt::format("{:.{}g}", value, static_cast<int>(digits))).value_or(value);
  return fmt::format("{}", std::clamp(rounded, low, high));
}

Axis Axis::read(const std::string& word, const Options& options) {
  Axis axis{parse_assignment(word).name};
  std::string_view text = trimmed(std::string_view(word).substr(word.find('=') + 1));
  axis.values = alternatives(text);
  axis.logarithmic = text.starts_with("log:");
  if (axis.logarithmic) text.remove_prefix(4);
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return axis;
  const std::optional<double> low = parse_number(text.substr(0, dots));
  const std::optional<double> high = parse_number(text.substr(dots + 2));
  if (!low || !high) return axis;  // Such as a path.
  if (!(*low < *high) || !std::isfinite(*high - *low) || (axis.logarithmic && *low <= 0)) {
    throw InputError(fmt::format("{}: a range goes from a number to a higher one{}", in_quotes(word),
                                 axis.logarithmic ? ", both above 0" : ""));
  }
  const bool whole = options.passes_on(axis.name)
                         ? text.find_first_not_of("-0123456789", 0) == dots &&
                               text.find_first_not_of("-0123456789", dots + 2) == std::string_view::npos
                         : options.named(axis.name).whole_numbers;
  return {axis.name, {}, *low, *high, axis.logarithmic, whole};
}

std::vector<std::string> Axis::extremes() const {
  return values.empty() ? std::vector{fmt::format("{}", low), fmt::format("{}", high)} : values;
}

SweepSpace SweepSpace::expand(const std::vector<std::string>& words, const Options& options, std::size_t samples,
                              std::uint64_t seed) {
  SweepSpace space;
  std::vector<Axis> axes;
  std::multiset<std::string> names;
  for (const std::string& word : words) {
    Axis axis = Axis::read(word, options);
    if (axis.name == "run.seed" || axis.name == "run.threads") {
      throw InputError(fmt::format("a sweep sets {} itself; use --seeds, --seed and --threads", axis.name));
    }
    names.insert(axis.name);
    axis.values.size() == 1 ? space.fixed.push_back(fmt::format("{}={}", axis.name, axis.values[0]))
                            : axes.push_back(std::move(axis));
  }
  for (const Axis& axis : axes) {
    if (names.count(axis.name) > 1) throw InputError(fmt::format("{} is given twice", axis.name));
    if (!axis.values.empty()) continue;
    for (const std::string& end : axis.extremes()) space.range_ends.push_back(fmt::format("{}={}", axis.name, end));
  }
  space.points = samples == 0 ? all_points(axes) : drawn_points(axes, samples, seed);
  return space;
}

}  // namespace rollick
