#pragma once

// The first two kernels take *planar* data, [choices, rows] and padded, so that a vector holds one choice of many rows
// and two choices fill it as well as two hundred.

#include <span>
#include "core/matrix.h"

namespace rollick::kernels {

/// The log-probability of an illegal choice. Its exponential is 0, and it is finite, so their product is 0 too.
inline constexpr float illegal_log_probability = -1e30F;

/// Turns logits into log-probabilities over the legal choices. `legal` holds 1 or 0, with at least one 1 for each row,
/// or is empty if every choice is legal.
void log_softmax(MatrixView logits, ConstMatrixView legal);

/// Draws a choice for each row with its number from `uniforms`, in [0, 1). With no `uniforms`, takes the first of the
/// likeliest. Writes it to `choices` and adds its log-probability to `chosen_log_probabilities`.
void choose(ConstMatrixView log_probabilities, const float* uniforms, float* choices, float* chosen_log_probabilities);

/// For one row, not planar: the mean of `values` under the softmax of `logits`. Both need a Matrix's slack.
float softmax_mean(std::span<const float> logits, const float* values);

}  // namespace rollick::kernels
