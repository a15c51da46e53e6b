#pragma once

// The arrays here are a whole number of vectors long.

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick::kernels {

/// Sets `range` of `total` to the sum of that range of each part, in order. Returns the sum of its squares.
double sum_in_order(std::span<const float* const> parts, Range range, float* total);

struct AdamSettings {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double max_gradient_norm = 0;  ///< A longer gradient is scaled down to this; 0 for no limit.
};

struct AdamArrays {
  float* parameters;
  const float* gradient;
  float* first_moments;
  float* second_moments;
  float* target = nullptr;  ///< A copy of the parameters, which then moves `tau` of the way to them.
  float tau = 0;
};

/// Updates `range` of the arrays. `step` counts from 1, and `gradient_norm` is that of the whole gradient.
void adam(const AdamArrays& arrays, Range range, const AdamSettings& settings, std::int64_t step, double gradient_norm);

}  // namespace rollick::kernels
