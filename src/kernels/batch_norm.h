#pragma once

#include "kernels/layer_norm.h"

namespace rollick::kernels {

/// What BatchNorm's forward pass reads and leaves for its backward pass. Everything is padded with zeros. Its epsilon
/// is LayerNorm's.
struct BatchNorm {
  ConstMatrixView input;  ///< [rows, width]
  const float* gain;      ///< [width]
  MatrixView statistics;  ///< [2, width]: each column's mean and variance over these rows.
};

/// out = activation(gain * standardised column + bias).
void batch_norm(const BatchNorm& layer, const float* bias, Activation activation, MatrixView out);

/// `gradient` is with respect to the output before its activation. Adds to all three gradients.
void batch_norm_backward(const BatchNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient);

}  // namespace rollick::kernels
