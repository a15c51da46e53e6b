#include <gtest/gtest.h>

#include "kernels/convolution_scalar.h"
#include "kernels/elementwise.h"
#include "kernels/low_matmul_scalar.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Convolution);

struct ConvolutionShape {
  std::size_t height;
  std::size_t length;
  Window window;
  std::size_t grids;
  std::size_t depth;
  std::size_t width;
  Matrix::Rows input_rows = Matrix::Rows::padded;
};

/// Random operands that bf16 holds exactly, and what the twin makes of them.
struct ConvolutionProblem {
  ConvolutionProblem(const ConvolutionShape& shape, Random& random)
      : index(shape.height, shape.length, shape.window),
        taps(shape.window.size * shape.window.size),
        input(shape.grids * index.forward.sources, shape.depth, shape.input_rows),
        weights(taps * shape.depth, shape.width),
        gradient(shape.grids * index.forward.targets, shape.width),
        turned(taps * shape.width, shape.depth),
        out(gradient),
        to_input(input.rows(), shape.depth),
        to_weights(weights) {
    for (Matrix* matrix : {&input, &weights, &gradient}) {
      for (std::size_t row = 0; row < matrix->rows(); ++row) {
        for (float& value : matrix->view().row(row))
          value = scalar::rounded_to_bf16(static_cast<float>(random.uniform(-1, 1)));
      }
    }
    for (std::size_t tap = 0; tap < taps; ++tap)
      transpose(weights.view().row_range({tap * shape.depth, shape.depth}),
                turned.view().row_range({tap * shape.width, shape.width}));
    scalar::for_each_link(shape.height, shape.length, shape.window,
                          [&](std::size_t from, std::size_t to, std::size_t tap) {
                            for (; from < input.rows(); from += index.forward.sources, to += index.forward.targets) {
                              for (std::size_t k = 0; k < shape.depth; ++k) {
                                for (std::size_t j = 0; j < shape.width; ++j) {
                                  out[to][j] += input[from][k] * weights[tap * shape.depth + k][j];
                                  to_input[from][k] += gradient[to][j] * weights[tap * shape.depth + k][j];
                                  to_weights[tap * shape.depth + k][j] += input[from][k] * gradient[to][j];
                                }
                              }
                            }
                          });
  }

  ConvolutionIndex index;
  std::size_t taps;
  Matrix input;
  Matrix weights;
  Matrix gradient;
  Matrix turned;
  Matrix out;
  Matrix to_input;
  Matrix to_weights;
};

void expect_twins_results(const ConvolutionShape& shape, bool in_bf16, Random& random) {
  const ConvolutionProblem given(shape, random);
  GuardedMatrix forward(given.out.rows(), shape.width, random);
  GuardedMatrix back(given.input.rows(), shape.depth, random);
  GuardedMatrix sums(given.weights.rows(), shape.width, random, 0, 0);
  Buffer<std::uint32_t> scratch;
  const auto run = [&](const ConvolutionIndex::Direction& direction, const Product& product) {
    if (!in_bf16) return convolve(direction, product);
    LowMatrix low;
    pack_low(product.b, LowPrecision::bf16, low);
    low_convolve(direction, product, low, scratch);
  };
  run(given.index.forward, {.a = given.input, .b = given.weights, .c = forward});
  run(given.index.backward, {.a = given.gradient, .b = given.turned, .c = back});
  in_bf16 ? low_add_tap_gradients(given.index, given.input, given.gradient, sums, scratch)
          : add_tap_gradients(given.index, given.input, given.gradient, sums);
  EXPECT_TRUE(matches(forward, given.out, 2e-4));
  EXPECT_TRUE(matches(back, given.to_input, 2e-4));
  EXPECT_TRUE(matches(sums, given.to_weights, 2e-4));
}

TEST_P(Convolution, AllThreePassesMatchTheTwinForAnyWindow) {
  Random random(1);
  const auto draw = [&random](int most) { return static_cast<std::size_t>(random.below(most)) + 1; };
  for (const std::size_t width : awkward_sizes) {
    for (const Matrix::Rows rows : {Matrix::Rows::padded, Matrix::Rows::tight})
      expect_twins_results({5, 6, {draw(3), draw(3), draw(2), draw(3) - 1}, draw(15), draw(5), width, rows}, false,
                           random);
  }
}

TEST_P(Convolution, DeepWindowsLongBandsAndManyGridsMatchTheTwin) {
  Random random(2);
  expect_twins_results({3, 4, {3, 1, 1, 1}, 13, 112, 80}, false, random);
  expect_twins_results({19, 19, {2}, 15, 3, 2}, false, random);
  expect_twins_results({9, 9, {9}, 2, 1, 1}, false, random);
}

TEST_P(Convolution, Bf16MatchesTheTwinOnEveryUnit) {
  Random random(3);
  for (std::size_t unit = dot_units(LowPrecision::bf16).size(); unit-- > 0;) {
    use_dot_unit(LowPrecision::bf16, unit);
    expect_twins_results({4, 5, {3, 1, 1, 1}, 3, 32, 64}, true, random);
    expect_twins_results({5, 6, {2, 2}, 2, 64, 32}, true, random);
    expect_twins_results({12, 16, {8, 4}, 44, 4, 32, Matrix::Rows::tight}, true, random);
  }
}

TEST_P(Convolution, PoolingTakesTheLargestUnderTheWindowAndGivesItTheGradient) {
  Random random(2);
  for (const std::size_t width : awkward_sizes) {
    const Window window{3, 2, 1, width % 2};
    const ConvolutionIndex cell_index(5, 7, window);
    const Matrix input = random_matrix(cell_index.forward.sources, width, random, -2, -1);
    const Matrix gradient = random_matrix(cell_index.forward.targets, width, random);
    Matrix largest = random_matrix(gradient.rows(), width, random, -9, -8);
    Matrix expected(input.rows(), width);
    scalar::for_each_link(5, 7, window, [&](std::size_t from, std::size_t to, std::size_t) {
      for (std::size_t j = 0; j < width; ++j) largest[to][j] = std::max(largest[to][j], input[from][j]);
    });
    scalar::for_each_link(5, 7, window, [&](std::size_t from, std::size_t to, std::size_t) {
      for (std::size_t j = 0; j < width; ++j)
        expected[from][j] += largest[to][j] == input[from][j] ? gradient[to][j] : 0;
    });
    Matrix out(gradient.rows(), width);
    Matrix back(input.rows(), width);
    pool_windows(cell_index, input, out);
    pool_windows_backward(cell_index, input, out, gradient, back);
    EXPECT_TRUE(all_close(out, largest, 0));
    EXPECT_TRUE(all_close(back, expected, 1e-6));
  }
}

TEST_P(Convolution, WideningPutsEachFramesChannelsSideBySide) {
  constexpr std::size_t cells = 37;
  Random random(4);
  for (std::size_t frames = 1; frames <= 5; ++frames) {
    for (const auto& [channels, rows] :
         {std::pair{1U, Matrix::Rows::tight}, {3U, Matrix::Rows::tight}, {1U, Matrix::Rows::padded}}) {
      std::vector<std::uint8_t> bytes(frames * cells * channels);
      for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
      const std::vector<float> floats(bytes.begin(), bytes.end());
      Matrix expected(cells, frames * channels);
      for (std::size_t i = 0; i < bytes.size(); ++i)
        expected[i / channels % cells][i / channels / cells * channels + i % channels] = floats[i] / 2;
      for (const StoredGrid& grid :
           {StoredGrid{bytes.data(), true, frames, 0.5F}, {floats.data(), false, frames, 0.5F}}) {
        Matrix out(cells, frames * channels, rows);
        widen_grid(grid, out);
        EXPECT_TRUE(all_close(out, expected, 0));
      }
    }
  }
}

}  // namespace
}  // namespace rollick::kernels
