#pragma once

#include <cmath>

#include "kernels/gru.h"

namespace rollick::kernels::scalar {

/// Column `j` of the new state, for row `i` of the step.
inline double gru_step(const GruStep& step, ConstMatrixView input, std::size_t i, std::size_t j) {
  const std::size_t width = step.previous.columns;
  const float* x = input[step.rows[i]] + j;
  const float* h = step.recurrent[i] + j;
  const double reset = 1 / (1 + std::exp(-double{x[0]} - h[0]));
  const double update = 1 / (1 + std::exp(-double{x[width]} - h[width]));
  return (1 - update) * std::tanh(x[2 * width] + reset * h[2 * width]) + update * step.previous[i][j];
}

}  // namespace rollick::kernels::scalar
