#pragma once

#include <algorithm>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

/// Takes the real numbers of an action from the network's units to the env's: `offset + scale * x`, clipped to the
/// bounds. If both lists are empty, the units are the same.
struct ActionMap {
  /// The map that takes -1 and 1 to each pair of bounds. A number with one bound keeps its scale, and 0 goes to 1
  /// inside that bound.
  static ActionMap to_bounds(const ActionSpace& space);

  float to_env(const ActionSpace& space, std::size_t index, float x) const {
    return std::clamp(scale.empty() ? x : offset[index] + scale[index] * x, space.low[index], space.high[index]);
  }

  bool operator==(const ActionMap&) const = default;

  std::vector<float> offset{};
  std::vector<float> scale{};
};

}  // namespace rollick
