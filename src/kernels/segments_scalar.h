#pragma once

// Each kernel for one column `j`, or one item.

#include <algorithm>

#include "kernels/segments.h"

namespace rollick::kernels::scalar {

/// Before the activation.
inline float embed_bag(const Items& items, ConstMatrixView table, std::size_t item, std::size_t j) {
  float sum = 0;
  for (const std::uint32_t token : items.bag(item)) sum += table[token][j];
  return sum;
}

/// The item that gives the row its value.
inline std::size_t pooled_item(const Items& items, ConstMatrixView by_item, std::size_t row, std::size_t j) {
  std::size_t best = items.of_row(row).first;
  for (std::size_t item = best; item < items.of_row(row).end(); ++item)
    best = by_item[item][j] > by_item[best][j] ? item : best;
  return best;
}

inline float weighted_pool(const Items& items, ConstMatrixView by_item, const float* weights, std::size_t row,
                           std::size_t j) {
  float sum = 0;
  for (std::size_t item = items.of_row(row).first; item < items.of_row(row).end(); ++item)
    sum += weights[item] * by_item[item][j];
  return sum;
}

inline float score_item(ConstMatrixView by_item, ConstMatrixView by_row, std::size_t item, std::size_t row) {
  float sum = 0;
  for (std::size_t j = 0; j < by_item.columns; ++j) sum += by_item[item][j] * by_row[row][j];
  return sum;
}

}  // namespace rollick::kernels::scalar
