#pragma once

#include <span>

#include "core/matrix.h"
#include "core/moments.h"

namespace rollick::kernels {

/// A rollout as [steps, envs] matrices, padded.
struct Trajectories {
  ConstMatrixView rewards;
  ConstMatrixView values;        ///< [steps + 1, envs]: the last row is for the observation after the last step.
  ConstMatrixView continues;     ///< 1, or 0 where the episode ended at this step.
  ConstMatrixView final_values;  ///< The final observation's value where a time limit cut the episode, otherwise 0.
};

/// Generalised advantage estimation.
void estimate_advantages(const Trajectories& rollout, float gamma, float lambda, MatrixView advantages);

/// What advantages are normalised with. `values` needs a Matrix's slack.
Moments moments_of(std::span<const float> values);

}  // namespace rollick::kernels
