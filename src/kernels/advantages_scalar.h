#pragma once

#include "kernels/advantages.h"
#include "rollick/host_device.h"

namespace rollick::kernels::scalar {

ROLLICK_HOST_DEVICE inline void estimate_advantages(const Trajectories& rollout, float gamma, float lambda,
                                                    MatrixView advantages, std::size_t env) {
  float later = 0;
  for (std::size_t t = advantages.rows; t-- > 0;) {
    const float next =
        rollout.continues[t][env] == 0 ? rollout.final_values[t][env] : rollout.values[t + 1][env] + lambda * later;
    advantages[t][env] = later = rollout.rewards[t][env] + gamma * next - rollout.values[t][env];
  }
}

inline Moments moments_of(std::span<const float> values) {
  Moments moments;
  for (const float value : values) moments.add(value);
  return moments;
}

}  // namespace rollick::kernels::scalar
