#pragma once

// Layers over grids. A matrix is padded, and has a row for each cell of each grid, and a column for each channel.

#include "kernels/convolution_index.h"
#include "kernels/matmul.h"

namespace rollick::kernels {

/// `matmul` with a window: a is the input, c the output, and b is [taps * a's channels, c's channels].
void convolve(const ConvolutionIndex& cell_index, const Product& product);

/// The same from outputs to inputs: a is the output's gradient, c the input's, and b holds each tap transposed.
void convolve_back(const ConvolutionIndex& cell_index, const Product& product);

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient);

/// The largest of each channel under the window. The gradient is added to the first cell that has it.
void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out);
void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient);

}  // namespace rollick::kernels
