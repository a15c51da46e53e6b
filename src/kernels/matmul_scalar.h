#pragma once

#include "kernels/elementwise_scalar.h"
#include "kernels/matmul.h"

namespace rollick::kernels::scalar {

inline void matmul(const Product& p) {
  for (std::size_t i = 0; i < p.c.rows; ++i) {
    for (std::size_t j = 0; j < p.c.columns; ++j) {
      double sum = p.bias != nullptr ? p.bias[j] : 0;
      if (p.accumulate) sum = p.c[i][j];
      for (std::size_t k = 0; k < p.b.rows; ++k) sum += double{p.transpose_a ? p.a[k][i] : p.a[i][k]} * p.b[k][j];
      const auto value = static_cast<float>(sum);
      p.c[i][j] = p.derivative_at.empty() ? activated(p.activation, value)
                                          : value * derivative(p.activation, p.derivative_at[i][j]);
    }
  }
}

inline void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c) {
  for (std::size_t i = 0; i < c.rows; ++i) {
    for (std::size_t j = 0; j < c.columns; ++j) {
      double sum = bias[j];
      for (std::size_t k = 0; k < a.columns; ++k) sum += double{a[i][k]} * b[j][k];
      c[i][j] = static_cast<float>(sum);
    }
  }
}

}  // namespace rollick::kernels::scalar
