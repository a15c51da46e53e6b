#pragma once

#include "core/items.h"

namespace rollick::kernels {

/// Scaled dot-product attention among the items of each row. Every matrix is padded and has a Matrix's slack.
struct Attention {
  Items items;
  ConstMatrixView input;  ///< [items, 3 * width]: queries, keys and values, each split evenly among the heads.
  std::size_t heads;
  MatrixView scratch;  ///< [attention_scratch_rows, the most items in a row]
};

constexpr std::size_t attention_scratch_rows(std::size_t head_width, std::size_t most_items) {
  return head_width + 2 * most_items;
}

void attend(const Attention& layer, MatrixView out);

/// Adds to `input_gradient`.
void attend_backward(const Attention& layer, ConstMatrixView gradient, MatrixView input_gradient);

}  // namespace rollick::kernels
