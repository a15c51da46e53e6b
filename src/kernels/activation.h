#pragma once

#include "core/matrix.h"

namespace rollick {

enum class Activation { none, tanh, relu, leaky_relu, elu, sigmoid, silu, gelu, gelu_tanh, softplus, mish };

/// Whether the kernel of any layer can apply it, and find its derivative from its output. The others have the two
/// kernels below.
constexpr bool is_fused(Activation activation) { return activation <= Activation::relu; }

namespace kernels {

/// `alpha` is leaky_relu's slope or elu's depth. Both matrices are padded, and the padding of `out` becomes zeros.
void activate_unfused(Activation activation, float alpha, ConstMatrixView inputs, MatrixView out);

/// Multiplies `gradient` by the derivative at `inputs`. Both are padded.
void multiply_by_unfused_derivative(Activation activation, float alpha, ConstMatrixView inputs, MatrixView gradient);

}  // namespace kernels
}  // namespace rollick
