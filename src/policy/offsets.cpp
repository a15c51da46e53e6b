#include "policy/offsets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

  bool add(const Json& node) {
    if (node.contains("items"))
      return std::all_of(node["items"].begin(), node["items"].end(), [this](const Json& item) { return add(item); });
    double count = 1;
    for (const Json& side : node.at("shape")) count *= static_cast<double>(side.get<std::size_t>());
    if (!(count <= static_cast<double>(expected - whole.size()))) return false;
    whole.resize(whole.size() + static_cast<std::size_t>(count),
                 node.at("space") == "Box" && !node.value("dtype", "float").starts_with("float") ? 1 : 0);
    node.contains("start") ? add_starts(node["start"]) : starts.resize(whole.size());
    return starts.size() == whole.size();
  }

  bool read(const Json& node) { return add(node) && whole.size() == expected; }
};

template <typename T>
std::vector<T> unless_zeros(std::vector<T> values) {
  if (std::all_of(values.begin(), values.end(), [](T value) { return value == 0; })) values.clear();
  return values;
}

}  // namespace

Offsets::Offsets(const Policy& policy, const std::string& source) {
  if (policy.layout.empty()) return;
  Numbers seen{observation_size(policy.spaces.observation)};
  Numbers done{action_size(policy.spaces.actions)};
  bool fits = true;
  try {
    const Json layout = parse_json(policy.layout);
    fits = seen.read(layout.at("observation")) && done.read(layout.at("actions"));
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
  if (policy.spaces.actions.kind == ActionSpace::Kind::box) whole = unless_zeros(done.whole);
}

}  // namespace rollick
