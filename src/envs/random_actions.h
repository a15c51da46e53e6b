#pragma once

#include <algorithm>

#include "rollick/random.h"
#include "rollick/spaces.h"

namespace rollick {

/// `mask` may be null.
inline float random_choice(int choices, const float* mask, Random& random) {
  int choice = random.below(choices);
  while (mask != nullptr && mask[choice] == 0) choice = random.below(choices);
  return static_cast<float>(choice);
}

/// A legal action, with real numbers that are uniform where they are bounded.
inline void draw_action(const ActionSpace& space, const float* mask, Random& random, float* action) {
  for (const int choices : space.choices) {
    *action++ = random_choice(choices, mask, random);
    if (mask != nullptr) mask += choices;
  }
  for (std::size_t i = 0; i < space.low.size(); ++i) {
    const double width = double{space.high[i]} - space.low[i];
    const double value = width < 1e6 ? random.uniform(space.low[i], space.high[i]) : random.normal();
    action[i] = std::clamp(static_cast<float>(value), space.low[i], space.high[i]);
  }
}

}  // namespace rollick
