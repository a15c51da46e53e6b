#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/elementwise.h"

namespace rollick::kernels::scalar {

inline float activated(Activation activation, float x) {
  if (activation == Activation::tanh) return std::tanh(x);
  return activation == Activation::relu ? std::max(x, 0.0F) : x;
}

inline float derivative(Activation activation, float output) {
  if (activation == Activation::tanh) return 1 - output * output;
  return activation == Activation::relu && output <= 0 ? 0 : 1;
}

template <typename Visit>
void for_each_element(ConstMatrixView shape, const Visit& visit) {
  for (std::size_t i = 0; i < shape.rows; ++i) {
    for (std::size_t j = 0; j < shape.columns; ++j) visit(i, j);
  }
}

inline void add(ConstMatrixView a, ConstMatrixView b, Activation activation, MatrixView out) {
  for_each_element(out, [&](auto i, auto j) { out[i][j] = activated(activation, a[i][j] + b[i][j]); });
}

inline void multiply_by_derivative(Activation activation, ConstMatrixView outputs, MatrixView gradient) {
  for_each_element(gradient, [&](auto i, auto j) { gradient[i][j] *= derivative(activation, outputs[i][j]); });
}

inline void add_column_sums(ConstMatrixView values, float* sums) {
  for_each_element(values, [&](auto i, auto j) { sums[j] += values[i][j]; });
}

inline void transpose(ConstMatrixView from, MatrixView to) {
  for_each_element(from, [&](auto i, auto j) { to[j][i] = from[i][j]; });
}

inline void gather_rows(ConstMatrixView from, std::span<const std::uint32_t> rows, MatrixView to) {
  for_each_element(to, [&](auto i, auto j) { to[i][j] = from[rows[i]][j]; });
}

inline void standardize(ConstMatrixView from, const float* mean, const float* scale, float clip, MatrixView to) {
  for_each_element(to, [&](auto i, auto j) { to[i][j] = std::clamp((from[i][j] - mean[j]) * scale[j], -clip, clip); });
}

}  // namespace rollick::kernels::scalar
