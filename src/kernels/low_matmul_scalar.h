#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/low_matmul.h"
#include "kernels/matmul_scalar.h"

namespace rollick::kernels::scalar {

/// To the nearest, and away from zero at a tie.
inline float rounded_to_bf16(float value) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x8000) & 0xffff0000);
}

/// Rounds so many numbers, `step` apart, to whole multiples of one scale. Without a negative number, a row of a has 255
/// steps and not 127.
inline void round_to_int8(float* numbers, std::size_t count, std::size_t step, bool may_be_unsigned) {
  float largest = 1e-30F;
  for (std::size_t i = 0; i < count; ++i) {
    largest = std::max(largest, std::abs(numbers[i * step]));
    may_be_unsigned = may_be_unsigned && numbers[i * step] >= 0;
  }
  const float levels = may_be_unsigned ? 255 : 127;
  for (std::size_t i = 0; i < count; ++i)
    numbers[i * step] =
        static_cast<float>(std::nearbyint(double{numbers[i * step]} * (levels / largest))) * (largest / levels);
}

inline void low_matmul(Product product, LowPrecision precision) {
  Matrix a(product.a.rows, product.a.columns);
  Matrix b(product.b.rows, product.b.columns);
  for (const auto& [from, to] : {std::pair{product.a, a.view()}, {product.b, b.view()}}) {
    for (std::size_t row = 0; row < from.rows; ++row) {
      std::ranges::transform(from.row(row), to[row], [=](float value) {
        return precision == LowPrecision::bf16 ? rounded_to_bf16(value) : value;
      });
    }
  }
  if (precision == LowPrecision::int8) {
    for (std::size_t row = 0; row < a.rows(); ++row) round_to_int8(a[row], a.columns(), 1, true);
    for (std::size_t column = 0; column < b.columns(); ++column)
      round_to_int8(b[0] + column, b.rows(), b.view().stride, false);
  }
  product.a = a;
  product.b = b;
  scalar::matmul(product);
}

}  // namespace rollick::kernels::scalar
