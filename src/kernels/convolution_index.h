#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"

namespace rollick::kernels {

/// A square that slides over a grid.
struct Window {
  std::size_t size = 1;
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t padding = 0;  ///< Cells of zeros on each side of the grid.

  /// Its places along a side of so many cells; 0 if it does not fit.
  std::size_t places(std::size_t side) const {
    const std::size_t reach = dilation * (size - 1) + 1;
    return side + 2 * padding < reach ? 0 : (side + 2 * padding - reach) / stride + 1;
  }

  bool operator==(const Window&) const = default;
};

/// Which cell of a grid feeds which place of a window, through which of its *taps*. All three count row by row. A tap
/// that falls on the padding is left out, so it costs nothing.
struct ConvolutionIndex {
  struct Pair {
    std::uint32_t first;
    std::uint32_t second;
  };

  /// The pairs whose products add up to one target.
  struct Sum {
    std::size_t target;
    Range pairs;
  };

  ConvolutionIndex() = default;
  ConvolutionIndex(std::size_t height, std::size_t length, const Window& window);

  std::span<const Pair> of(const Sum& sum) const { return std::span(pairs).subspan(sum.pairs.first, sum.pairs.count); }

  std::size_t inputs = 0;
  std::size_t outputs = 0;
  std::vector<Pair> pairs;
  std::vector<Sum> to_outputs;  ///< Of (input, tap).
  std::vector<Sum> to_inputs;   ///< Of (output, tap).
  std::vector<Sum> to_taps;     ///< Of (input, output). A tap has a Sum for each run of outputs, to stay in cache.
};

}  // namespace rollick::kernels
