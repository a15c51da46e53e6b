#include <gtest/gtest.h>

#include "kernels/segments_scalar.h"
#include "support/items.h"
#include "support/matrices.h"
#include "support/targets.h"

namespace rollick::kernels {
namespace {

ROLLICK_SUITE_ON_EACH_TARGET(Segments);

TEST_P(Segments, EachLayerMatchesItsTwinForwardsAndBackwards) {
  Random random(1);
  for (const std::size_t width : awkward_sizes) {
    const ItemLists lists = random_items(9, 6, 4, random);
    const Items items = lists.view().row_range({2, 7});
    const Matrix table = random_matrix(4, width, random);
    const Matrix wanted = random_matrix(items.rows, width, random);
    const Matrix gradients = random_matrix(items.count(), 1, random);
    Matrix bags(items.count(), width);
    Matrix pooled(items.rows, width);
    Matrix scores(items.count(), 1);
    embed_bags(items, table, Activation::relu, bags);
    max_pool(items, bags, pooled);
    score_items(items, bags, wanted, scores);

    Matrix by_item(items.count(), width);
    Matrix by_row(items.rows, width);
    Matrix by_token(4, width);
    max_pool_backward(items, bags, pooled, wanted, by_item);
    score_items_backward(items, bags, wanted, gradients, by_item, by_row);
    embed_bags_backward(items, by_item, by_token);
    for (std::size_t row = 0; row < items.rows; ++row) {
      for (std::size_t item = items.of_row(row).first; item < items.of_row(row).end(); ++item) {
        ASSERT_NEAR(scores[item][0], scalar::score_item(bags, wanted, item, row), 1e-4);
        for (std::size_t j = 0; j < width; ++j) {
          const std::size_t largest = scalar::pooled_item(items, bags, row, j);
          ASSERT_FLOAT_EQ(bags[item][j], std::max(scalar::embed_bag(items, table, item, j), 0.0F));
          ASSERT_EQ(pooled[row][j], bags[largest][j]);
          ASSERT_NEAR(by_item[item][j], wanted[row][j] * (gradients[item][0] + (item == largest ? 1.0F : 0.0F)), 1e-6);
          by_row[row][j] -= gradients[item][0] * bags[item][j];
          for (const std::uint32_t token : items.bag(item)) by_token[token][j] -= by_item[item][j];
        }
      }
    }
    EXPECT_TRUE(all_close(by_row, Matrix(items.rows, width), 1e-5));
    EXPECT_TRUE(all_close(by_token, Matrix(4, width), 1e-5));
  }
}

}  // namespace
}  // namespace rollick::kernels
