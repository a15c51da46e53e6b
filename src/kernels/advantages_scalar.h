#pragma once

#include "kernels/advantages.h"

namespace rollick::kernels::scalar {

/// The definition itself: a discounted sum of the one-step errors up to the end of the episode or of the rollout.
inline void estimate_advantages(const Trajectories& rollout, float gamma, float lambda, MatrixView advantages) {
  for (std::size_t env = 0; env < advantages.columns; ++env) {
    for (std::size_t start = 0; start < advantages.rows; ++start) {
      double sum = 0;
      double weight = 1;
      for (std::size_t t = start; t < advantages.rows; ++t, weight *= double{gamma} * lambda) {
        const bool ended = rollout.continues[t][env] == 0;
        const double next = ended ? rollout.final_values[t][env] : rollout.values[t + 1][env];
        sum += weight * (rollout.rewards[t][env] + gamma * next - rollout.values[t][env]);
        if (ended) break;
      }
      advantages[start][env] = static_cast<float>(sum);
    }
  }
}

inline Moments moments_of(std::span<const float> values) {
  Moments moments;
  for (const float value : values) moments.add(value);
  return moments;
}

}  // namespace rollick::kernels::scalar
