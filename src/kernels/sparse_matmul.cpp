#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr std::size_t max_rows = 64;
constexpr std::size_t max_words = 32;
constexpr std::size_t least_depth = 64;
// Each nonzero loads its own row of b, so it costs about as much as four zeros do in dense blocks.
constexpr std::size_t most_nonzeros_in_20 = 5;

using RowBits = std::uint64_t[max_words];

/// Sets a bit for each number that is not zero, and returns their count.
HWY_INLINE std::size_t flag_nonzeros(const float* row, std::size_t depth, RowBits& bits) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < depth; first += 64) {
    const std::size_t size = std::min<std::size_t>(64, depth - first);
    std::uint64_t zeros = 0;
    std::size_t k = 0;
    for (; k + lanes <= size; k += lanes) {
      std::uint8_t bytes[8] = {};
      hn::StoreMaskBits(tag, load(row + first + k) == zero(), bytes);
      zeros |= (bytes[0] | std::uint64_t{bytes[1]} << 8) << k;
    }
    for (; k < size; ++k) zeros |= std::uint64_t{row[first + k] == 0} << k;
    count += hwy::PopCount(bits[first / 64] = ~zeros & ~std::uint64_t{0} >> (64 - size));
  }
  return count;
}

template <std::size_t Vectors>
HWY_NOINLINE void columns_from(const Product& HWY_RESTRICT product, const RowBits* bits, std::size_t column) {
  for (std::size_t row = 0; row < product.c.rows; ++row) {
    Vector sums[Vectors];
    ROLLICK_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) sums[v] = load(product.bias + column + v * lanes);
    for (std::size_t first = 0; first < product.b.rows; first += 64) {
      for (std::uint64_t left = bits[row][first / 64]; left != 0; left &= left - 1) {
        const std::size_t k = first + hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
        const Vector factor = splat(product.a[row][k]);
        const float* b = product.b[k] + column;
        ROLLICK_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(factor, load(b + v * lanes), sums[v]);
      }
    }
    const Vector floor = splat(product.activation == Activation::relu ? 0 : -INFINITY);
    ROLLICK_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) store(at_least(sums[v], floor), product.c[row] + column + v * lanes);
  }
}

bool sparse_matmul(const Product& product) {
  const std::size_t depth = product.b.rows;
  if (depth < least_depth || depth > 64 * max_words || product.c.rows > max_rows ||
      product.activation == Activation::tanh || product.c.columns % (4 * lanes) != 0)
    return false;
  RowBits bits[max_rows];
  std::size_t count = 0;
  for (std::size_t row = 0; row < product.c.rows; ++row) {
    count += flag_nonzeros(product.a[row], depth, bits[row]);
    if (20 * count > most_nonzeros_in_20 * depth * std::min(row + 4, product.c.rows)) return false;
  }
  std::size_t column = 0;
  for (; column + 8 * lanes <= product.c.columns; column += 8 * lanes) columns_from<8>(product, bits, column);
  if (column < product.c.columns) columns_from<4>(product, bits, column);
  return true;
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(sparse_matmul);

bool sparse_matmul(const Product& product) { return HWY_DYNAMIC_DISPATCH(sparse_matmul)(product); }

}  // namespace rollick::kernels
#endif
