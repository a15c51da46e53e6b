#include "kernels/matmul.h"

#include <gtest/gtest.h>

#include <cmath>

#include "kernels/matmul_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Matmul);

enum class Start { zero, bias, accumulate };

struct Case {
  std::size_t rows = 1;
  std::size_t depth = 1;
  std::size_t columns = 1;
  bool transpose_a = false;
  Start start = Start::zero;
  Activation activation = Activation::none;
  bool derivative = false;
  std::size_t gap = vector_floats;
  bool sparse = false;
};

/// Leaves some rows whole, some all zero, and the others half zero.
void thin_out(MatrixView matrix, Random& random) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    const double share = std::clamp(random.below(5) - 1.5, 0.0, 1.0);
    for (float& value : matrix.row(i)) value = random.uniform() < share ? 0 : value;
  }
}

testing::AssertionResult matches_twin(const Case& test, Random& random) {
  const double size = 2 / std::sqrt(static_cast<double>(test.depth));  // Keeps tanh from saturating.
  GuardedMatrix a(test.transpose_a ? test.depth : test.rows, test.transpose_a ? test.rows : test.depth, random);
  if (test.sparse) thin_out(a, random);
  const GuardedMatrix b(test.depth, test.columns, random, -size, size, test.gap);
  const GuardedMatrix bias(1, test.columns, random);
  const GuardedMatrix outputs(test.rows, test.columns, random);
  GuardedMatrix actual(test.rows, test.columns, random, -1, 1, test.gap);
  GuardedMatrix expected = actual;
  Product product{.a = a,
                  .b = b,
                  .c = actual,
                  .transpose_a = test.transpose_a,
                  .a_is_sparse = test.sparse,
                  .accumulate = test.start == Start::accumulate,
                  .bias = test.start == Start::bias ? bias[0] : nullptr,
                  .activation = test.activation,
                  .derivative_at = test.derivative ? outputs.view() : ConstMatrixView{}};
  matmul(product);
  product.c = expected;
  scalar::matmul(product);
  return matches(actual, expected, 1e-5) << "; depth " << test.depth << ", transposed " << test.transpose_a
                                         << ", start " << static_cast<int>(test.start) << ", activation "
                                         << static_cast<int>(test.activation) << ", slope " << test.derivative;
}

TEST_P(Matmul, SparseInputsGiveTheSameBitsAndDenseOnesAreDeclined) {
  Random random(5);
  for (const std::size_t depth : {64U, 211U, 700U}) {
    GuardedMatrix a(37, depth, random);
    const GuardedMatrix b(depth, 192, random);
    const GuardedMatrix bias(1, 192, random);
    GuardedMatrix actual(37, 192, random);
    GuardedMatrix expected = actual;
    Product product{.a = a, .b = b, .c = actual, .bias = bias[0]};
    EXPECT_FALSE(sparse_matmul(product));
    for (std::size_t i = 0; i < 37 * depth; ++i) a[i % 37][i / 37] *= random.below(8) == 0 ? 1.0F : 0.0F;
    for (const Activation activation : {Activation::none, Activation::relu}) {
      product.activation = activation;
      product.c = expected;
      matmul(product);
      product.c = actual;
      ASSERT_TRUE(sparse_matmul(product));
      ASSERT_TRUE(matches(actual, expected, 0));
    }
  }
}

TEST_P(Matmul, MatchesItsTwinAtAwkwardSizes) {
  Random random(1);
  for (const std::size_t rows : awkward_sizes) {
    for (const std::size_t depth : awkward_sizes) {
      for (const std::size_t columns : awkward_sizes) {
        ASSERT_TRUE(matches_twin({rows, depth, columns, random.below(2) == 1, Start::bias}, random));
      }
    }
  }
}

TEST_P(Matmul, MatchesItsTwinForEveryRemainderOfABlock) {
  Random random(2);
  for (std::size_t rows = 1; rows <= 13; ++rows) {
    for (std::size_t columns = 1; columns <= 132; columns += 3) {
      for (const std::size_t depth : {1U, 2U, 3U, 4U, 5U}) ASSERT_TRUE(matches_twin({rows, depth, columns}, random));
    }
  }
}

TEST_P(Matmul, MatchesItsTwinInEveryMode) {
  Random random(3);
  for (Case test :
       {Case{1, 1, 1}, Case{9, 4, 21}, Case{11, 5, 47}, Case{.rows = 70, .depth = 70, .columns = 140, .sparse = true},
        Case{7, 128, 17}, Case{5, 129, 3}, Case{25, 260, 83}, Case{131, 260, 67}}) {
    for (const Start start : {Start::zero, Start::bias, Start::accumulate}) {
      for (const Activation activation : {Activation::none, Activation::tanh, Activation::relu}) {
        for (const int flags : {0, 1, 2, 3}) {
          test.start = start;
          test.activation = activation;
          test.transpose_a = (flags & 1) != 0;
          test.derivative = (flags & 2) != 0;
          ASSERT_TRUE(matches_twin(test, random));
        }
      }
    }
  }
}

TEST_P(Matmul, MatchesItsTwinAtNarrowAndWideStrides) {
  Random random(4);
  for (const std::size_t gap : {0U, 64U, 1024U}) {
    for (const std::size_t columns : {1U, 17U, 48U, 64U, 113U}) {
      ASSERT_TRUE(matches_twin({29, 140, columns, false, Start::bias, Activation::tanh, false, gap}, random));
    }
  }
}

TEST_P(Matmul, MatchesItsTwinAcrossBandsAndSlabs) {
  Random random(10);
  for (const Case& test : {Case{128, 256, 63}, Case{129, 256, 64, false, Start::accumulate},
                           Case{130, 513, 150, false, Start::bias, Activation::tanh},
                           Case{516, 257, 64, false, Start::bias, Activation::relu},
                           Case{517, 257, 130, false, Start::accumulate, Activation::tanh, true},
                           Case{.rows = 133, .depth = 257, .columns = 70, .sparse = true}}) {
    ASSERT_TRUE(matches_twin(test, random));
  }
}

TEST_P(Matmul, MatchesItsTwinWhenItSkipsZeros) {
  Random random(8);
  for (const std::size_t rows : awkward_sizes) {
    for (const std::size_t depth : {5U, 8U, 31U, 33U, 64U, 65U, 130U}) {
      for (const std::size_t columns : {63U, 64U, 130U}) {
        for (const bool transposed : {false, true}) {
          ASSERT_TRUE(
              matches_twin({rows, depth, columns, transposed, Start::bias, Activation::relu, false, 0, true}, random));
        }
      }
    }
  }
}

TEST_P(Matmul, SkippingZerosChangesNoBit) {
  Random random(9);
  Matrix a = random_matrix(30, 140, random);
  thin_out(a, random);
  const Matrix b = random_matrix(140, 128, random);
  Matrix dense(30, 128);
  Matrix sparse(30, 128);
  matmul({.a = a, .b = b, .c = dense});
  matmul({.a = a, .b = b, .c = sparse, .a_is_sparse = true});
  EXPECT_TRUE(all_close(sparse, dense, 0));
}

TEST_P(Matmul, ARowDoesNotDependOnTheOtherRowsToTheBit) {
  Random random(5);
  const Matrix a = random_matrix(65, 140, random);
  const Matrix b = random_matrix(140, 83, random, -0.1, 0.1);
  const Matrix bias = random_matrix(1, 83, random);
  const auto product_of = [&](Range rows) {
    Matrix c(rows.count, b.columns());
    matmul({.a = a.view().row_range(rows), .b = b, .c = c, .bias = bias[0], .activation = Activation::tanh});
    return c;
  };
  const Matrix whole = product_of({0, 65});
  for (const Range rows : {Range{0, 1}, Range{64, 1}, Range{3, 2}, Range{9, 5}, Range{1, 23}, Range{17, 31}}) {
    EXPECT_TRUE(all_close(product_of(rows), whole.view().row_range(rows), 0));
  }
}

TEST_P(Matmul, ALargeProductEqualsItsTilesToTheBit) {
  Random random(11);
  const Matrix a = random_matrix(581, 300, random);
  const Matrix b = random_matrix(300, 147, random, -0.1, 0.1);
  const Matrix bias = random_matrix(1, 147, random);
  Matrix whole(581, 147);
  Matrix tiled(581, 147);
  matmul({.a = a, .b = b, .c = whole, .bias = bias[0], .activation = Activation::tanh});
  for (std::size_t tile = 0; tile < 10; ++tile) {
    const Range rows = Range{0, a.rows()}.part(tile, 10);
    matmul({.a = a.view().row_range(rows),
            .b = b,
            .c = tiled.view().row_range(rows),
            .bias = bias[0],
            .activation = Activation::tanh});
  }
  EXPECT_TRUE(all_close(tiled, whole, 0));
}

TEST_P(Matmul, ThinProductMatchesItsTwinAndLeavesThePaddingAlone) {
  Random random(6);
  for (const std::size_t rows : awkward_sizes) {
    for (const std::size_t depth : awkward_sizes) {
      for (std::size_t columns = 1; columns <= thin_columns; ++columns) {
        GuardedMatrix a(rows, depth, random);
        GuardedMatrix b(columns, depth, random);
        a.pad_with_zeros();
        b.pad_with_zeros();
        const GuardedMatrix bias(1, columns, random);
        GuardedMatrix actual(rows, columns, random);
        Matrix expected(rows, columns);
        thin_matmul(a, b, bias[0], actual);
        scalar::thin_matmul(a, b, bias[0], expected);
        ASSERT_TRUE(all_close(actual, expected, 1e-5));
        ASSERT_TRUE(actual.padding_intact_too());
      }
    }
  }
}

TEST_P(Matmul, AThinRowDoesNotDependOnTheOtherRowsToTheBit) {
  Random random(7);
  const Matrix a = random_matrix(11, 65, random);
  const Matrix b = random_matrix(3, 65, random);
  const Matrix bias = random_matrix(1, 3, random);
  Matrix whole(11, 3);
  Matrix one_by_one(11, 3);
  thin_matmul(a, b, bias[0], whole);
  for (std::size_t i = 0; i < a.rows(); ++i) {
    thin_matmul(a.view().row_range({i, 1}), b, bias[0], one_by_one.view().row_range({i, 1}));
  }
  EXPECT_TRUE(all_close(one_by_one, whole, 0));
}

}  // namespace
}  // namespace rollick::kernels
