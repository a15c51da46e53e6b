#pragma once

// Products of numbers that are rounded to bf16 or int8. What goes in and comes out is fp32.

#include "kernels/dot_products.h"
#include "kernels/matmul.h"

namespace rollick::kernels {

/// A product's b, as DotBlock takes it. The numbers of a word are 16 apart in depth, so packing moves no lane.
struct LowMatrix {
  LowPrecision precision = LowPrecision::bf16;
  std::size_t rows = 0;
  std::size_t depth = 0;  ///< In words.
  Buffer<std::uint32_t> words{};
  Buffer<float> scales{};  ///< In int8: of each column, and the sum of its values.
  Buffer<float> sums{};
};

/// `b` is padded. In int8 each column has a scale of its own, which takes its largest magnitude to 127.
void pack_low(ConstMatrixView b, LowPrecision precision, LowMatrix& packed);

/// As `matmul`, with `b` in place of the product's, and a padded `a`. In int8 each row of a has a scale of its own, and
/// `transpose_a` and `accumulate` are false. `scratch` grows as needed.
void low_matmul(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch);

/// A forward product with a bias, of one row and an int8 `b`. The row is rounded to 16 bits, not 8, which costs little
/// time, and adds an error far below that of the weights.
void multiply_row_by_int8(const Product& product, const LowMatrix& b, Buffer<std::uint32_t>& scratch);

}  // namespace rollick::kernels
