#include "domains/rocket_league/rules/field.h"

#include <cmath>

namespace rollick::rocket_league {

std::optional<std::size_t> pad_at(float x, float y) {
  // The second half is the first, turned about the centre and in reverse.
  constexpr std::array<Vector, 17> blue_half{{{0, -4240},
                                              {-1792, -4184},
                                              {1792, -4184},
                                              {-3072, -4096},
                                              {3072, -4096},
                                              {-940, -3308},
                                              {940, -3308},
                                              {0, -2816},
                                              {-3584, -2484},
                                              {3584, -2484},
                                              {-1788, -2300},
                                              {1788, -2300},
                                              {-2048, -1036},
                                              {0, -1024},
                                              {2048, -1036},
                                              {-3584, 0},
                                              {-1024, 0}}};
  constexpr float leeway = 200;
  for (std::size_t i = 0; i < blue_half.size(); ++i) {
    if (std::hypot(x - blue_half[i].x, y - blue_half[i].y) < leeway) return i;
    if (std::hypot(x + blue_half[i].x, y + blue_half[i].y) < leeway) return 2 * blue_half.size() - 1 - i;
  }
  return std::nullopt;
}

}  // namespace rollick::rocket_league
