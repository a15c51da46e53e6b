#include "policy/offsets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/json.h"
#include "core/spaces.h"

namespace rollick {
namespace {

struct Numbers {
  std::size_t expected;
  std::vector<float> starts{};
  std::vector<std::uint8_t> whole{};

  void add_starts(const Json& json) {
    if (!json.is_array()) return starts.push_back(json.get<float>());
    for (const Json& part : json) add_starts(part);
  }

  /// Adds the arrays of a space for which `wanted(is a box)` holds.
  template <typename Wanted>
  bool add(const Json& node, const Wanted& wanted) {
    if (node.contains("items"))
      return std::all_of(node["items"].begin(), node["items"].end(),
                         [&](const Json& item) { return add(item, wanted); });
    if (!wanted(node.at("space") == "Box") || node.value("bytes", false)) return true;
    double count = 1;
    for (const Json& side : node.at("shape")) count *= static_cast<double>(side.get<std::size_t>());
    if (!(count <= static_cast<double>(expected - whole.size()))) return false;
    whole.resize(whole.size() + static_cast<std::size_t>(count),
                 node.at("space") == "Box" && !node.value("dtype", "float").starts_with("float") ? 1 : 0);
    node.contains("start") ? add_starts(node["start"]) : starts.resize(whole.size());
    return starts.size() == whole.size();
  }

  bool is_full() const { return whole.size() == expected; }
};

template <typename T>
std::vector<T> unless_zeros(std::vector<T> values) {
  if (std::all_of(values.begin(), values.end(), [](T value) { return value == 0; })) values.clear();
  return values;
}

}  // namespace

Offsets::Offsets(const Policy& policy, const std::string& source) {
  if (policy.layout.empty()) return;
  Numbers seen{ObservationColumns(policy.spaces.observation).numbers};
  Numbers done{action_size(policy.spaces.actions)};
  bool fits = true;
  try {
    const Json layout = parse_json(policy.layout);
    const Json& actions = layout.at("actions");
    fits = seen.add(layout.at("observation"), [](bool) { return true; }) && seen.is_full() &&
           done.add(actions, std::logical_not()) && done.add(actions, std::identity()) && done.is_full();
    mask_parts = layout.value("mask_order", mask_parts);
    std::vector<std::size_t> parts(policy.spaces.actions.choices.size());
    std::iota(parts.begin(), parts.end(), 0);
    fits = fits && (mask_parts.empty() || std::ranges::is_permutation(mask_parts, parts));
  } catch (const Json::exception&) {
    fits = false;
  }
  if (!fits) throw InputError(fmt::format("{} is damaged: its layout does not fit its spaces", source));
  const auto is_far = [](float start) { return std::abs(start) > 8e6F; };
  if (std::ranges::any_of(seen.starts, is_far) || std::ranges::any_of(done.starts, is_far))
    throw InputError(
        fmt::format("{} has a space that starts beyond 8,000,000, which floats do not hold exactly", source));
  observation = unless_zeros(seen.starts);
  action = unless_zeros(done.starts);
  whole = unless_zeros(done.whole);

  const std::vector<int>& choices = policy.spaces.actions.choices;
  std::vector<std::size_t> firsts(mask_parts.size());
  for (std::size_t place = 0; const std::size_t part : mask_parts) {
    firsts[part] = place;
    place += static_cast<std::size_t>(choices[part]);
  }
  for (std::size_t part = 0; part < firsts.size(); ++part) {
    for (int choice = 0; choice < choices[part]; ++choice) mask_places.push_back(firsts[part]++);
  }
}

}  // namespace rollick
