#pragma once

#include <cmath>

#include "core/moments.h"
#include "kernels/elementwise_scalar.h"
#include "kernels/layer_norm.h"

namespace rollick::kernels::scalar {

inline float standardized(const LayerNorm& layer, std::size_t i, std::size_t j) {
  return (layer.input[i][j] - layer.statistics[i][0]) * layer.statistics[i][1];
}

inline void layer_norm(const LayerNorm& layer, const float* bias, Activation activation, MatrixView out) {
  for (std::size_t i = 0; i < out.rows; ++i) {
    Moments moments;
    for (const float value : layer.input.row(i)) moments.add(value);
    layer.statistics[i][0] = static_cast<float>(moments.mean);
    layer.statistics[i][1] = static_cast<float>(1 / std::sqrt(moments.variance() + layer_norm_epsilon));
  }
  for_each_element(out, [&](auto i, auto j) {
    out[i][j] = activated(activation, standardized(layer, i, j) * layer.gain[j] + bias[j]);
  });
}

inline void layer_norm_backward(const LayerNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                                float* gain_gradient, float* bias_gradient) {
  const auto width = static_cast<float>(gradient.columns);
  for_each_element(gradient, [&](auto i, auto j) {
    gain_gradient[j] += gradient[i][j] * standardized(layer, i, j);
    bias_gradient[j] += gradient[i][j];
    for (std::size_t k = 0; k < gradient.columns; ++k) {  // Row j of the Jacobian.
      const float entry = (j == k ? 1.0F : 0.0F) - (1 + standardized(layer, i, j) * standardized(layer, i, k)) / width;
      input_gradient[i][k] += gradient[i][j] * layer.gain[j] * entry * layer.statistics[i][1];
    }
  });
}

}  // namespace rollick::kernels::scalar
