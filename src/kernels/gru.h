#pragma once

// The gates of a GRU (Cho et al., 2014), with the reset gate applied after the product. Every matrix is padded and has
// a Matrix's slack. One that is 3 * width wide holds the reset gate's part, the update gate's, and the candidate's.

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick::kernels {

/// One step of some sequences. Each matrix has a row for each of `rows`, which index the rows of the whole batch.
struct GruStep {
  std::span<const std::uint32_t> rows;
  ConstMatrixView previous;   ///< [rows, width]: the state before the step.
  ConstMatrixView recurrent;  ///< [rows, 3 * width]: that state times the weights, plus the bias.
  MatrixView gates;           ///< [rows, 3 * padded width]: left for the backward pass.
};

struct GruGradients {
  MatrixView input;     ///< Of the whole batch. It is added to, and the others are written.
  MatrixView previous;  ///< Without the part that comes through `recurrent`.
  MatrixView recurrent;
};

/// `input` is [batch, 3 * width], and `out` is [batch, width].
void gru_step(const GruStep& step, ConstMatrixView input, MatrixView out);
void gru_step_backward(const GruStep& step, ConstMatrixView gradient, const GruGradients& to);

}  // namespace rollick::kernels
