#pragma once

// Layers over ragged rows. A matrix is padded, and has a row for each item or for each row of `items`, as its name
// says. Each backward pass adds to the gradients that it is given.

#include "core/items.h"
#include "kernels/activation.h"

namespace rollick::kernels {

/// Each item is the activation of the sum of its tokens' rows of `table`.
void embed_bags(const Items& items, ConstMatrixView table, Activation activation, MatrixView by_item);
void embed_bags_backward(const Items& items, ConstMatrixView item_gradient, MatrixView table_gradient);

/// The largest of each column over a row's items, or 0 if it has none. The gradient goes to the first that has it.
void max_pool(const Items& items, ConstMatrixView by_item, MatrixView by_row);
void max_pool_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                       ConstMatrixView row_gradient, MatrixView item_gradient);

/// The sum of a row's items, each times its own weight.
void weighted_pool(const Items& items, ConstMatrixView by_item, const float* weights, MatrixView by_row);
void weighted_pool_backward(const Items& items, const float* weights, ConstMatrixView row_gradient,
                            MatrixView item_gradient);

/// The dot product of each item with its row. `scores` is [items, 1].
void score_items(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row, MatrixView scores);
void score_items_backward(const Items& items, ConstMatrixView by_item, ConstMatrixView by_row,
                          ConstMatrixView score_gradient, MatrixView item_gradient, MatrixView row_gradient);

}  // namespace rollick::kernels
