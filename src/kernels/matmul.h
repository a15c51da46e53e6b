#pragma once

#include "core/matrix.h"
#include "kernels/activation.h"

namespace rollick::kernels {

/// c = finish(start + a b). One kernel serves a dense layer's output, its input gradient and its weight gradient.
struct Product {
  ConstMatrixView a{};  ///< [m, k], or [k, m] with `transpose_a`.
  ConstMatrixView b{};  ///< [k, n], padded.
  MatrixView c{};       ///< [m, n], padded.
  bool transpose_a = false;
  bool a_is_sparse = false;     ///< A hint: a is padded, and about half of it is zero, as after a ReLU.
  bool accumulate = false;      ///< Start from c.
  const float* bias = nullptr;  ///< Or start from this [n], padded. With neither, start from zero.
  Activation activation = Activation::none;
  /// Empty: finish by applying the activation. Otherwise these [m, n], padded, are outputs of the activation, and the
  /// finish multiplies by its derivative there.
  ConstMatrixView derivative_at{};
};

/// A row of c does not depend, to the bit, on which other rows are in the batch. Allocates nothing, and takes
/// less than 100 KB of stack.
void matmul(const Product& product);

/// A forward product with a bias, for an `a` that may be mostly zeros, as a board's planes are. It gives what `matmul`
/// would, to the bit; or, where `matmul` is faster, does nothing and returns false.
bool sparse_matmul(const Product& product);

/// The widest output for which `thin_matmul` beats `matmul`, which would compute a whole vector for each row.
inline constexpr std::size_t thin_columns = 6;

/// c [m, n] = bias [n] + a [m, k] times the transpose of b [n, k]. `a` and `b` are padded with zeros.
void thin_matmul(ConstMatrixView a, ConstMatrixView b, const float* bias, MatrixView c);

}  // namespace rollick::kernels
