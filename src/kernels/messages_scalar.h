#pragma once

#include "kernels/messages.h"

namespace rollick::kernels::scalar {

inline void add_rows(const Selection<const float>& from, const float* weights, const Selection<float>& to) {
  for (std::size_t i = 0; i < to.rows.size(); ++i) {
    for (std::size_t j = 0; j < to.matrix.columns; ++j) to[i][j] += weights[i] * from[i][j];
  }
}

inline void add_row_products(const Selection<const float>& a, const Selection<const float>& b,
                             const Selection<float>& to) {
  for (std::size_t i = 0; i < to.rows.size(); ++i) {
    for (std::size_t j = 0; j < to.matrix.columns; ++j) to[i][j] += a[i][j] * b[i][j];
  }
}

inline float dot_row(const Selection<const float>& a, const Selection<const float>& b, std::size_t i) {
  float sum = 0;
  for (std::size_t j = 0; j < a.matrix.columns; ++j) sum += a[i][j] * b[i][j];
  return sum;
}

}  // namespace rollick::kernels::scalar
