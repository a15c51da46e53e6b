#include "core/observation_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/spaces.h"

namespace rollick {

ObservationCheck::ObservationCheck(std::vector<Field> fields)
    : fields_(std::move(fields)), numbers_(ObservationColumns(fields_).numbers) {
  if (has_discrete_field(fields_)) categories_ = category_counts(fields_);
}

std::string ObservationCheck::fault(std::span<const float> observation) const {
  const std::size_t i = first_fault(observation);
  return fmt::format("an observation whose {} is {}{}", element_name(fields_, i), observation[i],
                     std::isfinite(observation[i]) ? fmt::format(", not one of 0 to {}", categories_[i] - 1) : "");
}

std::string mask_fault(const ActionSpace& actions, const float* mask) {
  const std::vector<int>& parts = actions.choices;
  for (std::size_t part = 0; part < parts.size(); mask += parts[part++]) {
    if (std::none_of(mask, mask + parts[part], [](float legal) { return legal > 0; }))
      return parts.size() > 1 ? fmt::format("no legal action for part {}", part) : "no legal action";
  }
  return {};
}

}  // namespace rollick
