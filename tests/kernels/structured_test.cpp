// Convolution, attention and the GRU. Their other backward passes are held to LibTorch's in tests/torch.

#include <gtest/gtest.h>

#include "kernels/attention_scalar.h"
#include "kernels/convolution_scalar.h"
#include "kernels/elementwise.h"
#include "kernels/gru_scalar.h"
#include "kernels/segments_scalar.h"
#include "support/items.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Structured);

TEST_P(Structured, ConvolutionMatchesItsTwinForwardsAndBackwards) {
  constexpr std::size_t height = 4;
  constexpr std::size_t length = 5;
  Random random(1);
  for (const std::size_t width : awkward_sizes) {
    const auto draw = [&random](int most) { return static_cast<std::size_t>(random.below(most)) + 1; };
    const Window window{draw(3), draw(2), draw(2), draw(2)};
    const ConvolutionIndex cell_index(height, length, window);
    const std::size_t grids = draw(15);
    const std::size_t depth = draw(5);
    const std::size_t taps = window.size * window.size;
    const Matrix input = random_matrix(grids * cell_index.inputs, depth, random);
    const Matrix weights = random_matrix(taps * depth, width, random);
    const Matrix gradient = random_matrix(grids * cell_index.outputs, width, random);
    Matrix turned(taps * width, depth);
    for (std::size_t tap = 0; tap < taps; ++tap)
      transpose(weights.view().row_range({tap * depth, depth}), turned.view().row_range({tap * width, width}));

    Matrix out(gradient.rows(), width);
    Matrix to_input(input.rows(), depth);
    Matrix to_weights(weights.rows(), width);
    scalar::for_each_link(height, length, window, [&](std::size_t from, std::size_t to, std::size_t tap) {
      for (; from < input.rows(); from += cell_index.inputs, to += cell_index.outputs) {
        for (std::size_t k = 0; k < depth; ++k) {
          for (std::size_t j = 0; j < width; ++j) {
            out[to][j] += input[from][k] * weights[tap * depth + k][j];
            to_input[from][k] += gradient[to][j] * weights[tap * depth + k][j];
            to_weights[tap * depth + k][j] += input[from][k] * gradient[to][j];
          }
        }
      }
    });
    GuardedMatrix forward(out.rows(), width, random);
    GuardedMatrix back(input.rows(), depth, random);
    GuardedMatrix sums(weights.rows(), width, random, 0, 0);
    convolve(cell_index, {.a = input, .b = weights, .c = forward});
    convolve_back(cell_index, {.a = gradient, .b = turned, .c = back});
    add_tap_gradients(cell_index, input, gradient, sums);
    EXPECT_TRUE(matches(forward, out, 1e-4));
    EXPECT_TRUE(matches(back, to_input, 1e-4));
    EXPECT_TRUE(matches(sums, to_weights, 1e-4));
  }
}

TEST_P(Structured, PoolingTakesTheLargestUnderTheWindowAndGivesItTheGradient) {
  Random random(2);
  const Window window{3, 2};
  const ConvolutionIndex cell_index(5, 7, window);
  for (const std::size_t width : awkward_sizes) {
    const Matrix input = random_matrix(cell_index.inputs, width, random, 1, 2);
    const Matrix gradient = random_matrix(cell_index.outputs, width, random);
    Matrix largest(cell_index.outputs, width);
    Matrix expected(cell_index.inputs, width);
    scalar::for_each_link(5, 7, window, [&](std::size_t from, std::size_t to, std::size_t) {
      for (std::size_t j = 0; j < width; ++j) largest[to][j] = std::max(largest[to][j], input[from][j]);
    });
    scalar::for_each_link(5, 7, window, [&](std::size_t from, std::size_t to, std::size_t) {
      for (std::size_t j = 0; j < width; ++j)
        expected[from][j] += largest[to][j] == input[from][j] ? gradient[to][j] : 0;
    });
    Matrix out(cell_index.outputs, width);
    Matrix back(cell_index.inputs, width);
    pool_windows(cell_index, input, out);
    pool_windows_backward(cell_index, input, out, gradient, back);
    EXPECT_TRUE(all_close(out, largest, 0));
    EXPECT_TRUE(all_close(back, expected, 1e-6));
  }
}

TEST_P(Structured, AttentionAndWeightedPoolingMatchTheirTwins) {
  constexpr std::size_t heads = 2;
  constexpr int most = 19;
  Random random(3);
  for (const std::size_t each : {1U, 5U, 16U, 17U}) {
    const ItemLists lists = random_items(4, most, 1, random);
    const Items items = lists.view();
    const Matrix input = random_matrix(items.count(), 3 * heads * each, random, -2, 2);
    const Matrix shares = random_matrix(1, items.count(), random);
    Matrix scratch(attention_scratch_rows(each, most), most);
    const Attention layer{items, input, heads, scratch};
    Matrix out(items.count(), heads * each);
    Matrix pooled(items.rows, heads * each);
    attend(layer, out);
    weighted_pool(items, out, shares[0], pooled);
    for (std::size_t row = 0; row < items.rows; ++row) {
      for (std::size_t j = 0; j < out.columns(); ++j) {
        ASSERT_NEAR(pooled[row][j], scalar::weighted_pool(items, out, shares[0], row, j), 1e-5);
        for (std::size_t item = items.of_row(row).first; item < items.of_row(row).end(); ++item)
          ASSERT_NEAR(out[item][j], scalar::attend(layer, row, item, j), 1e-5);
      }
    }
  }
}

TEST_P(Structured, AGruStepMatchesItsTwin) {
  Random random(4);
  const std::array<std::uint32_t, 3> rows{4, 0, 2};
  for (const std::size_t width : awkward_sizes) {
    const Matrix input = random_matrix(5, 3 * width, random, -3, 3);
    const Matrix previous = random_matrix(3, width, random);
    const Matrix recurrent = random_matrix(3, 3 * width, random, -3, 3);
    Matrix gates(3, 3 * padded(width));
    Matrix out(5, width);
    const GruStep step{rows, previous, recurrent, gates};
    gru_step(step, input, out);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < width; ++j) ASSERT_NEAR(out[rows[i]][j], scalar::gru_step(step, input, i, j), 1e-5);
    }
  }
}

TEST_P(Structured, CopyingAndAddingColumnsLeavesTheOthers) {
  Random random(5);
  for (const std::size_t width : awkward_sizes) {
    const Matrix from = random_matrix(3, width, random);
    Matrix to = random_matrix(3, width + 7, random);
    Matrix expected = to;
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < width; ++j) expected[i][j + 2] = 2 * from[i][j];
    }
    copy_columns(from, to.view().column_range({2, width}));
    add_columns(from, to.view().column_range({2, width}));
    EXPECT_TRUE(all_close(to, expected, 0));
  }
}

}  // namespace
}  // namespace rollick::kernels
