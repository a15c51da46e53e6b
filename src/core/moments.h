#pragma once

#include <algorithm>

namespace rollick {

/// The count, mean and variance of a sample.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  ///< The sum of squared distances from the mean.

  /// From the sums of (x - origin) and of its square. An origin near the mean keeps the variance accurate.
  static constexpr Moments from_sums(double count, double origin, double sum, double sum_of_squares) {
    if (count == 0) return {};
    return {count, origin + sum / count, std::max(0.0, sum_of_squares - sum * sum / count)};
  }

  double variance() const { return count > 0 ? squares / count : 0; }

  constexpr void add(double value) { merge({1, value, 0}); }

  constexpr void merge(const Moments& other) {
    if (other.count == 0) return;
    const double total = count + other.count;
    const double distance = other.mean - mean;
    squares += other.squares + distance * distance * count * other.count / total;
    mean += distance * (other.count / total);
    count = total;
  }
};

}  // namespace rollick
