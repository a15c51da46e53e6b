// Attention and the GRU. Their other backward passes are held to LibTorch's in tests/torch.

#include <gtest/gtest.h>

#include "kernels/attention_scalar.h"
#include "kernels/elementwise.h"
#include "kernels/gru_scalar.h"
#include "kernels/segments_scalar.h"
#include "support/items.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Structured);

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
