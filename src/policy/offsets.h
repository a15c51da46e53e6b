#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace rollick {

/// How a Python env's own numbers differ from the engine's. A list is empty if there is no difference.
struct Offsets {
  Offsets() = default;

  /// Throws InputError, starting with `source`, if the policy's layout does not fit its spaces.
  Offsets(const Policy& policy, const std::string& source);

  std::vector<float> observation;  ///< The first value of each discrete number.
  std::vector<float> action;
  std::vector<std::uint8_t> whole;       ///< Which numbers of an action belong to a box of integers.
  std::vector<std::size_t> mask_parts;   ///< The discrete parts, in the order in which the env's flat mask has them.
  std::vector<std::size_t> mask_places;  ///< For each of the engine's choices, its place in that mask.
};

}  // namespace rollick
