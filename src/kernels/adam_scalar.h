#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/adam.h"

namespace rollick::kernels::scalar {

inline double sum_in_order(std::span<const float* const> parts, Range range, float* total) {
  double squares = 0;
  for (std::size_t i = range.first; i < range.end(); ++i) {
    total[i] = 0;
    for (const float* part : parts) total[i] += part[i];
    squares += double{total[i]} * total[i];
  }
  return squares;
}

inline void adam(const AdamArrays& arrays, Range range, const AdamSettings& settings, std::int64_t step,
                 double gradient_norm) {
  const double shrink = settings.max_gradient_norm > 0 ? std::min(1.0, settings.max_gradient_norm / gradient_norm) : 1;
  for (std::size_t i = range.first; i < range.end(); ++i) {
    const double gradient = arrays.gradient[i] * shrink;
    const double first = settings.beta1 * arrays.first_moments[i] + (1 - settings.beta1) * gradient;
    const double second = settings.beta2 * arrays.second_moments[i] + (1 - settings.beta2) * gradient * gradient;
    arrays.first_moments[i] = static_cast<float>(first);
    arrays.second_moments[i] = static_cast<float>(second);
    const double mean = first / (1 - std::pow(settings.beta1, step));
    const double size = std::sqrt(second / (1 - std::pow(settings.beta2, step)));
    arrays.parameters[i] -= static_cast<float>(settings.learning_rate * mean / (size + settings.epsilon));
    if (arrays.target != nullptr)
      arrays.target[i] = (1 - arrays.tau) * arrays.target[i] + arrays.tau * arrays.parameters[i];
  }
}

}  // namespace rollick::kernels::scalar
