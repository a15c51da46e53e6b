#pragma once

#include "core/matrix.h"
#include "kernels/activation.h"

namespace rollick::kernels {

inline constexpr float layer_norm_epsilon = 1e-5F;

/// What LayerNorm's forward pass reads and leaves for its backward pass. Everything is padded with zeros.
struct LayerNorm {
  ConstMatrixView input;  ///< [rows, width]
  const float* gain;      ///< [width]
  MatrixView statistics;  ///< [rows, 2]: each row's mean, and one over its standard deviation.
};

/// out = activation(gain * standardised row + bias).
void layer_norm(const LayerNorm& layer, const float* bias, Activation activation, MatrixView out);

/// `gradient` is with respect to the output before its activation. Adds to all three gradients.
void layer_norm_backward(const LayerNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient);

}  // namespace rollick::kernels
