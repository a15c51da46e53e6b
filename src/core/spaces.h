#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

/// Floats in a whole observation.
std::size_t observation_size(const std::vector<Field>& fields);

/// The name of float `index` of an observation, such as "velocity" or "joints[2]".
std::string element_name(const std::vector<Field>& fields, std::size_t index);

/// For each float of an observation, the number of values that it takes, or 0 if it is real.
std::vector<std::size_t> category_counts(const std::vector<Field>& fields);

bool has_discrete_field(const std::vector<Field>& fields);

/// The row of a table that a discrete observation stands for. Its first number varies slowest.
inline std::size_t state_index(const std::vector<std::size_t>& categories, const float* observation) {
  std::size_t index = 0;
  for (const std::size_t count : categories) index = index * count + static_cast<std::size_t>(*observation++);
  return index;
}

/// Numbers in one action: its discrete parts, then its real numbers. Inside the engine they are all floats, which hold
/// every choice exactly.
std::size_t action_size(const ActionSpace& actions);

/// The choices of all parts together, which is the width of a mask; 0 for a box.
std::size_t choice_count(const ActionSpace& actions);

/// Outputs that a policy needs: a logit for each choice, and a mean for each real number.
std::size_t policy_width(const ActionSpace& actions);

std::string describe(const std::vector<Field>& fields);
std::string describe(const ActionSpace& actions);

/// Throws InputError, starting with `owner`, unless the spec can be trained on.
void check_spec(const EnvSpec& spec, const std::string& owner);

}  // namespace rollick
