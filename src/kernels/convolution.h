#pragma once

// Layers over grids. A matrix has a row for each cell of each grid, and a column for each channel. It is padded, except
// that a convolution's input may have tight rows, which is faster for a few channels.

#include "kernels/convolution_index.h"
#include "kernels/low_matmul.h"
#include "kernels/matmul.h"

namespace rollick::kernels {

/// `matmul` with a window: a holds the sources, c the targets, and b is [taps * a's channels, c's channels]. Backwards,
/// a is the output's gradient, c the input's, and b holds each tap transposed. Allocates nothing.
void convolve(const ConvolutionIndex::Direction& direction, const Product& product);

void add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                       MatrixView weight_gradient);

/// The same two in bf16. Each Stretch, and the channels of `gradient`, must start and end at a multiple of this.
inline constexpr std::size_t low_channels = 32;

void low_convolve(const ConvolutionIndex::Direction& direction, const Product& product, const LowMatrix& b,
                  Buffer<std::uint32_t>& scratch);
void low_add_tap_gradients(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView gradient,
                           MatrixView weight_gradient, Buffer<std::uint32_t>& scratch);

/// The largest of each channel under the window. The gradient is added to the first cell that has it.
void pool_windows(const ConvolutionIndex& cell_index, ConstMatrixView input, MatrixView out);
void pool_windows_backward(const ConvolutionIndex& cell_index, ConstMatrixView input, ConstMatrixView out,
                           ConstMatrixView gradient, MatrixView input_gradient);

/// One grid as an observation holds it: [frames, cells, the channels of each frame].
struct StoredGrid {
  const void* numbers;
  bool is_bytes;  ///< Or else floats.
  std::size_t frames;
  float scale;
};

/// Writes it as `out`, [cells, frames * channels], times its scale.
void widen_grid(const StoredGrid& grid, MatrixView out);

}  // namespace rollick::kernels
