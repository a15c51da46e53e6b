#include "kernels/low_matmul.h"

#include <gtest/gtest.h>

#include <cmath>

#include "kernels/low_matmul_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(LowMatmul);

/// Calls `check(precision)` under each unit of this machine. The scalar ones are on every machine.
template <typename Check>
void with_each_dot_unit(const Check& check) {
  for (const LowPrecision precision : {LowPrecision::bf16, LowPrecision::int8}) {
    for (std::size_t unit = dot_units(precision).size(); unit-- > 0;) {
      SCOPED_TRACE(testing::Message() << dot_units(precision)[unit].name << " in precision "
                                      << static_cast<int>(precision));
      use_dot_unit(precision, unit);
      check(precision);
    }
  }
}

void multiply_in(LowPrecision precision, const Product& product) {
  LowMatrix b;
  Buffer<std::uint32_t> scratch;
  pack_low(product.b, precision, b);
  low_matmul(product, b, scratch);
}

TEST_P(LowMatmul, MatchesItsTwinAtAwkwardSizesInEveryMode) {
  with_each_dot_unit([](LowPrecision precision) {
    Random random(3);
    for (const auto [rows, depth, columns] : std::vector<std::array<std::size_t, 3>>{
             {1, 1, 1}, {16, 32, 32}, {17, 33, 15}, {33, 64, 17}, {7, 65, 33}, {35, 17, 49}, {9, 200, 70}}) {
      for (int mode = 0; mode < 4; ++mode) {
        const bool transposed = mode == 3 && precision == LowPrecision::bf16;
        const double size = 2 / std::sqrt(static_cast<double>(depth));
        const GuardedMatrix a(transposed ? depth : rows, transposed ? rows : depth, random, mode == 1 ? 0 : -1, 1);
        const GuardedMatrix b(depth, columns, random, -size, size);
        const GuardedMatrix bias(1, columns, random);
        const GuardedMatrix outputs(rows, columns, random);
        GuardedMatrix actual(rows, columns, random);
        GuardedMatrix expected = actual;
        Product product{
            .a = a,
            .b = b,
            .c = actual,
            .transpose_a = transposed,
            .accumulate = transposed,
            .bias = mode < 2 ? bias[0] : nullptr,
            .activation = std::array{Activation::tanh, Activation::relu, Activation::tanh, Activation::none}.at(
                static_cast<std::size_t>(mode)),
            .derivative_at = mode == 2 ? outputs.view() : ConstMatrixView{}};
        multiply_in(precision, product);
        product.c = expected;
        scalar::low_matmul(product, precision);
        EXPECT_TRUE(matches(actual, expected, 2e-5)) << "depth " << depth << ", mode " << mode;
      }
    }
  });
}

TEST_P(LowMatmul, OneRowKeepsSixteenBits) {
  with_each_dot_unit([](LowPrecision precision) {
    Random random(4);
    for (const std::size_t columns : {1U, 33U, 128U, 150U}) {
      for (const double least : {0, -1}) {
        if (precision != LowPrecision::int8) return;
        const GuardedMatrix a(1, 90, random, least, 1);
        const GuardedMatrix bias(1, columns, random);
        Matrix b = random_matrix(90, columns, random, -0.2, 0.2);
        for (std::size_t i = 0; i < columns; ++i) scalar::round_to_int8(b[0] + i, b.rows(), b.view().stride, false);
        GuardedMatrix actual(1, columns, random);
        GuardedMatrix expected = actual;
        LowMatrix packed;
        Buffer<std::uint32_t> scratch;
        pack_low(b, precision, packed);
        multiply_row_by_int8({.a = a, .c = actual, .bias = bias[0], .activation = Activation::tanh}, packed, scratch);
        scalar::matmul({.a = a, .b = b, .c = expected, .bias = bias[0], .activation = Activation::tanh});
        EXPECT_TRUE(matches(actual, expected, 5e-5)) << columns;
      }
    }
  });
}

TEST_P(LowMatmul, IsNearTheExactProductAndARowDoesNotDependOnTheOthers) {
  with_each_dot_unit([](LowPrecision precision) {
    Random random(2);
    Matrix a = random_matrix(40, 100, random);
    std::fill_n(a[5], a.columns(), 0.0F);
    const Matrix b = random_matrix(100, 40, random, -0.1, 0.1);
    Matrix exact(40, 40);
    Matrix whole(40, 40);
    Matrix part(3, 40);
    matmul({.a = a, .b = b, .c = exact});
    multiply_in(precision, {.a = a, .b = b, .c = whole});
    multiply_in(precision, {.a = a.view().row_range({31, 3}), .b = b, .c = part});
    EXPECT_TRUE(all_close(whole, exact, 0.01));
    EXPECT_FALSE(all_close(whole, exact, 1e-4));
    EXPECT_TRUE(all_close(part, whole.view().row_range({31, 3}), 0));
  });
}

}  // namespace
}  // namespace rollick::kernels
