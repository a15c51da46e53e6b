#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/batch_norm_scalar.h"
#include "kernels/elementwise_scalar.h"
#include "kernels/layer_norm_scalar.h"
#include "rollick/error.h"
#include "support/errors.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Elementwise);
ROLLICK_SUITE_ON_EACH_TARGET(Normalization);
ROLLICK_SUITE_ON_EACH_TARGET(Target);

constexpr std::array activations{Activation::none, Activation::tanh, Activation::relu};

template <typename Check>
void for_each_shape(const Check& check) {
  Random random(1);
  for (const std::size_t rows : awkward_sizes) {
    for (const std::size_t columns : awkward_sizes) check(rows, columns, random);
  }
}

std::vector<float> activated(Activation activation, const std::vector<float>& inputs) {
  Matrix values(1, inputs.size());
  std::copy(inputs.begin(), inputs.end(), values[0]);
  add(values, Matrix(1, inputs.size()), activation, values);
  return {values[0], values[0] + inputs.size()};
}

TEST_P(Elementwise, AddMatchesItsTwinInPlace) {
  for_each_shape([](std::size_t rows, std::size_t columns, Random& random) {
    for (const Activation activation : activations) {
      GuardedMatrix a(rows, columns, random, -3, 3);
      const GuardedMatrix b(rows, columns, random);
      Matrix expected(rows, columns);
      scalar::add(a, b, activation, expected);
      add(a, b, activation, a);
      EXPECT_TRUE(matches(a, expected, 1e-6));
    }
  });
}

TEST_P(Elementwise, TanhIsWithinItsStatedErrorEverywhere) {
  std::vector<float> inputs{0, 8.3F, 1e30F, INFINITY};
  for (auto bits = std::bit_cast<std::uint32_t>(1e-30F); bits < std::bit_cast<std::uint32_t>(20.0F);) {
    inputs.push_back(std::bit_cast<float>(bits));
    bits += inputs.back() < 0.25F ? 10'007U : 211U;
  }
  for (std::size_t i = inputs.size(); i-- > 0;) inputs.push_back(-inputs[i]);
  const std::vector<float> outputs = activated(Activation::tanh, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double exact = std::tanh(double{inputs[i]});
    ASSERT_LE(std::abs(outputs[i] - exact), 4e-7 * std::abs(exact)) << "at " << inputs[i];
  }
}

TEST_P(Elementwise, NoActivationHidesANaN) {
  for (const Activation activation : activations) {
    EXPECT_TRUE(std::isnan(activated(activation, {NAN})[0])) << static_cast<int>(activation);
  }
}

TEST_P(Elementwise, SlopesMatchTheirTwin) {
  for_each_shape([](std::size_t rows, std::size_t columns, Random& random) {
    for (const Activation activation : activations) {
      GuardedMatrix outputs(rows, columns, random);
      outputs[0][0] = 0;
      GuardedMatrix actual(rows, columns, random);
      GuardedMatrix expected = actual;
      multiply_by_derivative(activation, outputs, actual);
      scalar::multiply_by_derivative(activation, outputs, expected);
      EXPECT_TRUE(matches(actual, expected, 1e-6));
    }
  });
}

TEST_P(Elementwise, ColumnSumsMatchTheirTwin) {
  for_each_shape([](std::size_t rows, std::size_t columns, Random& random) {
    const GuardedMatrix values(rows, columns, random);
    GuardedMatrix actual(1, columns, random);
    GuardedMatrix expected = actual;
    add_column_sums(values, actual[0]);
    scalar::add_column_sums(values, expected[0]);
    EXPECT_TRUE(matches(actual, expected, 2e-5));
  });
}

TEST_P(Elementwise, TransposeMatchesItsTwinAndLeavesThePaddingAlone) {
  for_each_shape([](std::size_t height, std::size_t width, Random& random) {
    const GuardedMatrix from(height, width, random);
    GuardedMatrix actual(width, height, random);
    Matrix expected(width, height);
    transpose(from, actual);
    scalar::transpose(from, expected);
    EXPECT_TRUE(all_close(actual, expected, 0));
    EXPECT_TRUE(actual.padding_intact_too());
  });
}

TEST_P(Elementwise, GatherFromTightRowsMatchesItsTwin) {
  for_each_shape([](std::size_t rows, std::size_t columns, Random& random) {
    Matrix from(9, columns, Matrix::Rows::tight);
    fill_uniform(from, random);
    std::vector<std::uint32_t> indices{8};
    while (indices.size() < rows) indices.push_back(static_cast<std::uint32_t>(random.below(9)));
    GuardedMatrix actual(rows, columns, random);
    Matrix expected(rows, columns);
    gather_rows(from, indices, actual);
    scalar::gather_rows(from, indices, expected);
    EXPECT_TRUE(matches(actual, expected, 0));
  });
}

TEST_P(Normalization, StandardizeMatchesItsTwin) {
  for_each_shape([](std::size_t rows, std::size_t columns, Random& random) {
    const GuardedMatrix from(rows, columns, random, -5, 5);
    const GuardedMatrix mean(1, columns, random);
    const GuardedMatrix scale(1, columns, random, 0, 2);
    GuardedMatrix actual(rows, columns, random);
    Matrix expected(rows, columns);
    standardize(from, mean[0], scale[0], 3, actual);
    scalar::standardize(from, mean[0], scale[0], 3, expected);
    EXPECT_TRUE(matches(actual, expected, 0));
  });
}

TEST_P(Normalization, StandardizeDoesNotClipANaNIntoANumber) {
  Matrix values(1, 1);
  values[0][0] = NAN;
  standardize(values, Matrix(1, 1)[0], Matrix(1, 1)[0], 10, values);
  EXPECT_TRUE(std::isnan(values[0][0]));
}

GuardedMatrix zero_padded(std::size_t rows, std::size_t columns, Random& random, double low = -1, double high = 1) {
  GuardedMatrix matrix(rows, columns, random, low, high);
  matrix.pad_with_zeros();
  return matrix;
}

bool padding_is_zero(ConstMatrixView matrix) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    if (std::any_of(matrix[i] + matrix.columns, matrix[i] + padded(matrix.columns), [](float x) { return x != 0; })) {
      return false;
    }
  }
  return true;
}

TEST_P(Normalization, LayerNormMatchesItsTwinAndKeepsThePaddingZero) {
  for_each_shape([](std::size_t rows, std::size_t width, Random& random) {
    const GuardedMatrix input = zero_padded(rows, width, random, -1, 3);
    const GuardedMatrix gain = zero_padded(1, width, random);
    const GuardedMatrix bias = zero_padded(1, width, random);
    for (const Activation activation : activations) {
      GuardedMatrix actual = zero_padded(rows, width, random);
      GuardedMatrix statistics(rows, 2, random);
      Matrix expected(rows, width);
      Matrix expected_statistics(rows, 2);
      layer_norm({input, gain[0], statistics}, bias[0], activation, actual);
      scalar::layer_norm({input, gain[0], expected_statistics}, bias[0], activation, expected);
      EXPECT_TRUE(matches(actual, expected, 2e-5));
      EXPECT_TRUE(matches(statistics, expected_statistics, 2e-5));
      EXPECT_TRUE(padding_is_zero(actual));
    }
  });
}

TEST_P(Normalization, BatchNormMatchesItsTwinsAndKeepsThePaddingZero) {
  Random random(3);
  for (const std::size_t width : awkward_sizes) {
    constexpr std::size_t rows = 13;
    const GuardedMatrix input = zero_padded(rows, width, random, -1, 3);
    const GuardedMatrix weights = zero_padded(2, width, random);
    const GuardedMatrix gradient = zero_padded(rows, width, random);
    GuardedMatrix statistics(2, width, random);
    Matrix expected_statistics(2, width);
    GuardedMatrix actual = zero_padded(rows, width, random);
    GuardedMatrix expected = actual;
    batch_norm({input, weights[0], statistics}, weights[1], Activation::tanh, actual);
    scalar::batch_norm({input, weights[0], expected_statistics}, weights[1], Activation::tanh, expected);
    EXPECT_TRUE(matches(actual, expected, 2e-5));
    EXPECT_TRUE(matches(statistics, expected_statistics, 2e-5));

    GuardedMatrix gradients = zero_padded(2, width, random);
    GuardedMatrix expected_gradients = gradients;
    batch_norm_backward({input, weights[0], statistics}, gradient, actual, gradients[0], gradients[1]);
    scalar::batch_norm_backward({input, weights[0], expected_statistics}, gradient, expected, expected_gradients[0],
                                expected_gradients[1]);
    EXPECT_TRUE(matches(actual, expected, 1e-4));
    EXPECT_TRUE(matches(gradients, expected_gradients, 1e-4));
    EXPECT_TRUE(padding_is_zero(actual) && padding_is_zero(gradients));
  }
}

TEST_P(Normalization, LayerNormBackwardMatchesTheJacobianAndKeepsThePaddingZero) {
  Random random(2);
  constexpr std::size_t rows = 5;
  for (const std::size_t width : awkward_sizes) {
    const GuardedMatrix input = zero_padded(rows, width, random, -1, 3);
    const GuardedMatrix gain = zero_padded(1, width, random);
    const GuardedMatrix gradient = zero_padded(rows, width, random);
    Matrix statistics(rows, 2);
    Matrix out(rows, width);
    const LayerNorm layer{input, gain[0], statistics};
    scalar::layer_norm(layer, gain[0], Activation::none, out);
    GuardedMatrix actual =
        zero_padded(rows + 2, width, random);  // The inputs' gradients, then the gain's and the bias's.
    GuardedMatrix expected = actual;
    layer_norm_backward(layer, gradient, actual.view().top(rows), actual[rows], actual[rows + 1]);
    scalar::layer_norm_backward(layer, gradient, expected.view().top(rows), expected[rows], expected[rows + 1]);
    EXPECT_TRUE(matches(actual, expected, 2e-5));
    EXPECT_TRUE(padding_is_zero(actual));
  }
}

TEST_P(Target, IsTheOneThatKernelsRunOn) {
  EXPECT_EQ(current_target(), GetParam());
  Random random(3);
  GuardedMatrix values(1, 1, random);
  add(Matrix(1, 1), Matrix(1, 1), Activation::none, values);
  const auto lanes = std::count(values[0], values[0] + vector_floats, 0.0F);
  if (GetParam() == "AVX-512") {
    EXPECT_EQ(lanes, 16);
  } else if (GetParam() == "AVX2") {
    EXPECT_EQ(lanes, 8);
  } else {
    EXPECT_LE(lanes, 4);
  }
}

TEST(Targets, AnUnknownNameIsRefusedWithTheList) {
  const std::string message = message_of<InputError>([] { use_target("MMX"); });
  EXPECT_TRUE(mentions(message, "'MMX'"));
  EXPECT_TRUE(mentions(message, available_targets().back()));
}

#if defined(__x86_64__)
TEST(Targets, DenormalsAreFlushedOnlyWhileAsked) {
  const volatile float smallest_normal = 0x1p-126F;
  volatile float half = 1;
  {
    const FlushDenormals flush;
    half = smallest_normal / 2;
  }
  EXPECT_EQ(float{half}, 0);
  EXPECT_EQ(smallest_normal / 2, 0x1p-127F);
}
#endif

}  // namespace
}  // namespace rollick::kernels
