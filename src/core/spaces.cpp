#include "core/spaces.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr int max_choices = 1 << 24;

bool valid_bounds(const std::vector<float>& low, const std::vector<float>& high) {
  return !low.empty() && std::equal(low.begin(), low.end(), high.begin(), high.end(), std::less_equal());
}

constexpr std::int64_t max_field_size = std::int64_t{1} << 40;

bool has_valid_shape(const Field& field) {
  double count = 1;
  for (const int side : field.shape) count *= std::max(side, 0);
  if (field.type != Field::Type::byte) return field.shape.empty() || count == static_cast<double>(field.low.size());
  return !field.shape.empty() && count >= 1 && count <= max_field_size &&
         field == Field::bytes(field.name, field.shape);
}

}  // namespace

std::size_t field_size(const Field& field) {
  if (field.type != Field::Type::byte) return field.low.size();
  std::size_t count = 1;
  for (const int side : field.shape) count *= static_cast<std::size_t>(side);
  return count;
}

ObservationColumns::ObservationColumns(const std::vector<Field>& fields) {
  for (const Field& field : fields) (field.type == Field::Type::byte ? bytes : numbers) += field_size(field);
}

std::string element_name(const std::vector<Field>& fields, std::size_t index) {
  auto field = fields.begin();
  for (; field->type == Field::Type::byte || index >= field->low.size(); ++field)
    index -= field->type == Field::Type::byte ? 0 : field->low.size();
  return field->low.size() == 1 ? field->name : fmt::format("{}[{}]", field->name, index);
}

std::vector<std::size_t> category_counts(const std::vector<Field>& fields) {
  std::vector<std::size_t> counts;
  for (const Field& field : fields) {
    if (field.type == Field::Type::byte) continue;
    for (const float high : field.high)
      counts.push_back(field.type == Field::Type::discrete ? static_cast<std::size_t>(high) + 1 : 0);
  }
  return counts;
}

bool has_discrete_field(const std::vector<Field>& fields) {
  return std::any_of(fields.begin(), fields.end(),
                     [](const Field& field) { return field.type == Field::Type::discrete; });
}

std::size_t action_size(const ActionSpace& actions) { return actions.choices.size() + actions.low.size(); }

std::size_t choice_count(const ActionSpace& actions) {
  return std::accumulate(actions.choices.begin(), actions.choices.end(), std::size_t{0});
}

std::size_t policy_width(const ActionSpace& actions) { return choice_count(actions) + actions.low.size(); }

std::string describe(const std::vector<Field>& fields) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields) {
    parts.push_back(field.low.size() == 1 ? field.name : fmt::format("{}[{}]", field.name, field.low.size()));
    if (!field.shape.empty()) parts.back() = fmt::format("{}[{}]", field.name, fmt::join(field.shape, "x"));
    if (field.type == Field::Type::byte) parts.back() += " of bytes";
    if (field.type != Field::Type::discrete) continue;
    const bool alike = std::equal(field.high.begin() + 1, field.high.end(), field.high.begin());
    for (std::size_t i = 0; i < (alike ? 1 : field.high.size()); ++i)
      parts.back() += fmt::format("{}{:.0f}", i == 0 ? " of " : "x", field.high[i] + 1);
  }
  return joined(parts, ", ");
}

std::string describe(const ActionSpace& actions) {
  std::vector<std::string> parts;
  for (const int choices : actions.choices) parts.push_back(std::to_string(choices));
  for (std::size_t i = 0; i < actions.low.size(); ++i)
    parts.push_back(fmt::format("{}..{}", actions.low[i], actions.high[i]));
  constexpr std::array kinds{"discrete", "multi-discrete", "box", "mixed"};
  return fmt::format("{}({})", kinds[static_cast<std::size_t>(actions.kind)], joined(parts, ", "));
}

void check_spec(const EnvSpec& spec, const std::string& owner) {
  const auto require = [&owner](bool holds, std::string_view rule) {
    if (!holds) throw InputError(fmt::format("{}: {}", owner, rule));
  };
  require(!spec.observation.empty(), "an observation needs at least one field");
  std::set<std::string> names;
  for (const Field& field : spec.observation) {
    require(!field.name.empty() && names.insert(field.name).second, "each observation field needs a name of its own");
    require(has_valid_shape(field),
            fmt::format("field {} needs a shape of positive sides that fits its bounds, with at most {} numbers",
                        in_quotes(field.name), with_commas(max_field_size)));
    const auto countable = [](float low, float high) {
      return low == 0 && high >= 0 && high < max_choices && high == std::floor(high);
    };
    require(field.type != Field::Type::discrete ||
                std::equal(field.low.begin(), field.low.end(), field.high.begin(), field.high.end(), countable),
            fmt::format("field {} needs from 1 to {} values", in_quotes(field.name), with_commas(max_choices)));
    require(valid_bounds(field.low, field.high),
            fmt::format("field {} needs one or more pairs of bounds, each with low <= high", in_quotes(field.name)));
  }
  const ActionSpace& actions = spec.actions;
  const bool has_reals = actions.kind == ActionSpace::Kind::box || actions.kind == ActionSpace::Kind::mixed;
  const auto in_range = [](int choices) { return choices >= 1 && choices <= max_choices; };
  require(has_reals ? valid_bounds(actions.low, actions.high) : actions.low.empty(),
          "box actions need one or more pairs of bounds, each with low <= high");
  require(actions.choices.empty() == (actions.kind == ActionSpace::Kind::box) &&
              std::ranges::all_of(actions.choices, in_range),
          fmt::format("discrete actions need from 1 to {} choices", with_commas(max_choices)));
  require(actions.kind != ActionSpace::Kind::discrete || actions.choices.size() == 1,
          "a discrete action has one part; use multi_discrete for more");
  require(spec.max_steps >= 0, "max_steps cannot be negative");
}

}  // namespace rollick
