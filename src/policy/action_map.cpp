#include "policy/action_map.h"

#include <cmath>

namespace rollick {

namespace {

// People write the largest float, or the largest 64-bit integer, to mean that there is no bound.
bool is_bound(float bound) { return std::abs(bound) < 1e18F; }

}  // namespace

bool is_bounded(const ActionSpace& space) {
  return !space.low.empty() && std::ranges::all_of(space.low, is_bound) && std::ranges::all_of(space.high, is_bound);
}

ActionMap ActionMap::to_bounds(const ActionSpace& space, bool squash) {
  ActionMap map{.squash = squash};
  bool is_identity = true;
  for (std::size_t i = 0; i < space.low.size(); ++i) {
    const float low = space.low[i];
    const float high = space.high[i];
    if (is_bound(low) && is_bound(high)) {
      map.offset.push_back(low / 2 + high / 2);
      map.scale.push_back(low < high ? high / 2 - low / 2 : 1);
    } else {
      map.offset.push_back(is_bound(low) ? low + 1 : (is_bound(high) ? high - 1 : 0));
      map.scale.push_back(1);
    }
    is_identity = is_identity && map.offset[i] == 0 && map.scale[i] == 1;
  }
  return is_identity ? ActionMap{.squash = squash} : map;
}

}  // namespace rollick
