#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

/// Takes the real numbers of an action from the network's units to the env's: `offset + scale * x`, clipped to the
/// bounds. If both lists are empty, the units are the same. With `squash`, x is the tanh of the network's number.
struct ActionMap {
  /// The map that takes -1 and 1 to each pair of bounds. A number with one bound keeps its scale, and 0 goes to 1
  /// inside that bound.
  static ActionMap to_bounds(const ActionSpace& space, bool squash = false);

  float to_env(const ActionSpace& space, std::size_t index, float x) const {
    return from_unit(space, index, squash ? std::tanh(x) : x);
  }

  /// The map without its squash, and the inverse of that.
  float from_unit(const ActionSpace& space, std::size_t index, float x) const {
    return std::clamp(scale.empty() ? x : offset[index] + scale[index] * x, space.low[index], space.high[index]);
  }
  float to_unit(std::size_t index, float action) const {
    return scale.empty() ? action : (action - offset[index]) / scale[index];
  }

  bool operator==(const ActionMap&) const = default;

  std::vector<float> offset{};
  std::vector<float> scale{};
  bool squash = false;
};

/// Whether the space has real numbers, and each has two bounds.
bool is_bounded(const ActionSpace& space);

}  // namespace rollick
