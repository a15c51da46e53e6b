#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/matrix.h"
#include "rollick/random.h"

namespace rollick {

/// Sizes on both sides of each vector width, block and panel.
inline constexpr std::array<std::size_t, 11> awkward_sizes{1, 2, 3, 5, 7, 15, 16, 17, 63, 65, 130};

inline void fill_uniform(MatrixView matrix, Random& random, double low = -1, double high = 1) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    for (float& value : matrix.row(i)) value = static_cast<float>(random.uniform(low, high));
  }
}

inline Matrix random_matrix(std::size_t rows, std::size_t columns, Random& random, double low = -1, double high = 1) {
  Matrix matrix(rows, columns);
  fill_uniform(matrix, random, low, high);
  return matrix;
}

inline ConstMatrixView as_row(std::span<const float> values) {
  return {values.data(), 1, values.size(), values.size()};
}

/// Whether each element is within `tolerance` of the one expected, relatively so above 1. A NaN is close to nothing.
inline testing::AssertionResult all_close(ConstMatrixView actual, ConstMatrixView expected, double tolerance) {
  if (actual.rows != expected.rows || actual.columns != expected.columns) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  for (std::size_t i = 0; i < actual.rows; ++i) {
    for (std::size_t j = 0; j < actual.columns; ++j) {
      const double wanted = expected[i][j];
      if (std::abs(actual[i][j] - wanted) <= tolerance * std::max(1.0, std::abs(wanted))) continue;
      return testing::AssertionFailure() << "element (" << i << ", " << j << ") of [" << actual.rows << ", "
                                         << actual.columns << "] is " << actual[i][j] << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

/// A padded matrix with a margin all round. The margin and the padding hold a marked NaN, so a stray write shows in
/// `intact`, and a stray read spoils the result.
class GuardedMatrix {
 public:
  /// Uniform values. `gap` floats, a whole number of vectors, lie between one row's padding and the next row.
  GuardedMatrix(std::size_t rows, std::size_t columns, Random& random, double low = -1, double high = 1,
                std::size_t gap = vector_floats)
      : rows_(rows),
        columns_(columns),
        stride_(padded(columns) + gap),
        values_((rows + 2) * stride_, std::bit_cast<float>(mark)) {
    fill_uniform(*this, random, low, high);
  }

  void pad_with_zeros() {
    for (std::size_t i = 0; i < rows_; ++i) std::fill((*this)[i] + columns_, (*this)[i] + padded(columns_), 0.0F);
  }

  float* operator[](std::size_t row) { return values_.data() + (row + 1) * stride_; }
  const float* operator[](std::size_t row) const { return values_.data() + (row + 1) * stride_; }
  MatrixView view() { return {(*this)[0], rows_, columns_, stride_}; }
  ConstMatrixView view() const { return {(*this)[0], rows_, columns_, stride_}; }
  operator MatrixView() { return view(); }
  operator ConstMatrixView() const { return view(); }

  /// Whether all outside the padded rows is untouched.
  bool intact() const { return marked_from(padded(columns_)); }
  bool padding_intact_too() const { return marked_from(columns_); }

 private:
  static constexpr std::uint32_t mark = 0x7f80beef;  // A signalling NaN, which any arithmetic changes.

  bool marked_from(std::size_t column) const {
    for (std::size_t row = 0; row < rows_ + 2; ++row) {
      for (std::size_t j = row == 0 || row > rows_ ? 0 : column; j < stride_; ++j) {
        if (std::bit_cast<std::uint32_t>(values_[row * stride_ + j]) != mark) return false;
      }
    }
    return true;
  }

  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  Buffer<float> values_;
};

/// Whether a kernel gave what its twin gave, and wrote nothing outside the padded rows.
inline testing::AssertionResult matches(const GuardedMatrix& actual, ConstMatrixView expected, double tolerance) {
  if (actual.intact()) return all_close(actual, expected, tolerance);
  return testing::AssertionFailure() << "written outside [" << expected.rows << ", " << expected.columns << "]";
}

}  // namespace rollick
