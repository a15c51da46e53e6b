#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

std::size_t field_size(const Field& field);

/// An observation as the engine holds it, in a row of floats. First come the numbers of its real and discrete fields.
/// Then come the bytes of its byte fields, four to a column. Those columns may be copied, but are not numbers: they may
/// look like NaN, so no arithmetic or comparison of floats may touch them.
struct ObservationColumns {
  explicit ObservationColumns(const std::vector<Field>& fields);

  std::size_t numbers = 0;
  std::size_t bytes = 0;

  std::size_t count() const { return numbers + (bytes + sizeof(float) - 1) / sizeof(float); }
  std::span<std::uint8_t> bytes_in(float* row) const { return {reinterpret_cast<std::uint8_t*>(row + numbers), bytes}; }
  std::span<const std::uint8_t> bytes_in(const float* row) const {
    return {reinterpret_cast<const std::uint8_t*>(row + numbers), bytes};
  }
};

/// The columns of a whole observation.
inline std::size_t observation_size(const std::vector<Field>& fields) { return ObservationColumns(fields).count(); }

/// The name of number `index` of an observation, such as "velocity" or "joints[2]".
std::string element_name(const std::vector<Field>& fields, std::size_t index);

/// For each number of an observation but its bytes, the count of values that it takes, or 0 if it is real.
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
