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
  std::vector<std::uint8_t> whole;  ///< Which numbers of a box of actions are integers.
};

}  // namespace rollick
