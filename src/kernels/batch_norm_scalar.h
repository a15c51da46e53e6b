#pragma once

#include <cmath>

#include "core/moments.h"
#include "kernels/batch_norm.h"
#include "kernels/elementwise_scalar.h"

namespace rollick::kernels::scalar {

inline float deviation(const BatchNorm& layer, std::size_t j) {
  return std::sqrt(layer.statistics[1][j] + layer_norm_epsilon);
}

inline float standardized(const BatchNorm& layer, std::size_t i, std::size_t j) {
  return (layer.input[i][j] - layer.statistics[0][j]) / deviation(layer, j);
}

inline void batch_norm(const BatchNorm& layer, const float* bias, Activation activation, MatrixView out) {
  for (std::size_t j = 0; j < out.columns; ++j) {
    Moments moments;
    for (std::size_t i = 0; i < out.rows; ++i) moments.add(layer.input[i][j]);
    layer.statistics[0][j] = static_cast<float>(moments.mean);
    layer.statistics[1][j] = static_cast<float>(moments.variance());
  }
  for_each_element(out, [&](auto i, auto j) {
    out[i][j] = activated(activation, standardized(layer, i, j) * layer.gain[j] + bias[j]);
  });
}

inline void batch_norm_backward(const BatchNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                                float* gain_gradient, float* bias_gradient) {
  const auto rows = static_cast<float>(gradient.rows);
  for_each_element(gradient, [&](auto i, auto j) {
    gain_gradient[j] += gradient[i][j] * standardized(layer, i, j);
    bias_gradient[j] += gradient[i][j];
    for (std::size_t k = 0; k < gradient.rows; ++k) {  // Row i of the column's Jacobian.
      const float entry = (i == k ? 1.0F : 0.0F) - (1 + standardized(layer, i, j) * standardized(layer, k, j)) / rows;
      input_gradient[k][j] += gradient[i][j] * layer.gain[j] * entry / deviation(layer, j);
    }
  });
}

}  // namespace rollick::kernels::scalar
