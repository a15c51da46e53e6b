#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"
#include "kernels/activation.h"

namespace rollick::kernels {

/// out = activation(a + b), all padded. `out` may be `a` or `b`.
void add(ConstMatrixView a, ConstMatrixView b, Activation activation, MatrixView out);

/// The same for one matrix.
void activate(ConstMatrixView from, Activation activation, MatrixView out);

/// Multiplies `gradient` by the derivative of the activation where it gave `outputs`. Both are padded.
void multiply_by_derivative(Activation activation, ConstMatrixView outputs, MatrixView gradient);

/// Adds the sum of each column to `sums`. Both are padded.
void add_column_sums(ConstMatrixView values, float* sums);

/// These change only the columns of `to`. Neither need be padded, but both need a Matrix's slack. A stride may be 0.
void copy_columns(ConstMatrixView from, MatrixView to);
void add_columns(ConstMatrixView from, MatrixView to);

/// Touches nothing outside the two views.
void transpose(ConstMatrixView from, MatrixView to);

/// Row i of `to`, which is padded, becomes row `rows[i]` of `from`, which needs a Matrix's slack. The padding of `to`
/// is left with whatever followed each row.
void gather_rows(ConstMatrixView from, std::span<const std::uint32_t> rows, MatrixView to);

/// to = (from - mean) * scale, column by column, clipped to +-`clip`. All are padded.
void standardize(ConstMatrixView from, const float* mean, const float* scale, float clip, MatrixView to);

}  // namespace rollick::kernels
