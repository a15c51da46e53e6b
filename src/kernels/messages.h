#pragma once

// Passing messages along a list of pairs of rows. The matrices of one call have the same number of columns, which is a
// whole number of vectors. Each kernel's backward pass is one of these kernels with the lists in another order.

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick::kernels {

/// Rows of a matrix, in any order and with repeats. The selections of one call are equally long.
template <typename T>
struct Selection {
  View<T> matrix;
  std::span<const std::uint32_t> rows;

  T* operator[](std::size_t index) const { return matrix[rows[index]]; }
};

/// to[i] += weights[i] * from[i].
void add_rows(const Selection<const float>& from, const float* weights, const Selection<float>& to);

/// to[i] += a[i] * b[i], number by number.
void add_row_products(const Selection<const float>& a, const Selection<const float>& b, const Selection<float>& to);

/// products[i] is the dot product of a[i] and b[i].
void dot_rows(const Selection<const float>& a, const Selection<const float>& b, float* products);

/// Replaces each number by its exponential. `values` is padded.
void exponentiate(std::span<float> values);

}  // namespace rollick::kernels
