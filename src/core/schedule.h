#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace rollick {

/// A value that moves in straight lines through evenly spaced points, then stays at the last. One point is a constant.
struct Schedule {
  std::vector<double> points;

  bool constant() const { return points.size() == 1; }

  /// `progress` is 0 at the first point and 1 at the last.
  double at(double progress) const {
    if (constant() || progress >= 1) return points.back();
    const double position = progress * static_cast<double>(points.size() - 1);
    const std::size_t index = std::min(static_cast<std::size_t>(position), points.size() - 2);
    return points[index] + (points[index + 1] - points[index]) * (position - static_cast<double>(index));
  }
};

}  // namespace rollick
