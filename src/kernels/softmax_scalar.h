#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/softmax.h"
#include "rollick/host_device.h"

namespace rollick::kernels::scalar {

ROLLICK_HOST_DEVICE inline void log_softmax(MatrixView logits, ConstMatrixView legal) {
  for (std::size_t i = 0; i < logits.columns; ++i) {
    const auto allowed = [&](std::size_t c) { return legal.empty() || legal[c][i] > 0; };
    double largest = illegal_log_probability;
    for (std::size_t c = 0; c < logits.rows; ++c)
      largest = allowed(c) ? std::max<double>(largest, logits[c][i]) : largest;
    double sum = 0;
    for (std::size_t c = 0; c < logits.rows; ++c) sum += allowed(c) ? std::exp(logits[c][i] - largest) : 0;
    for (std::size_t c = 0; c < logits.rows; ++c) {
      logits[c][i] = allowed(c) ? static_cast<float>(logits[c][i] - largest - std::log(sum)) : illegal_log_probability;
    }
  }
}

ROLLICK_HOST_DEVICE inline void choose(ConstMatrixView log_probabilities, const float* uniforms, float* choices,
                                       float* chosen_log_probabilities) {
  for (std::size_t i = 0; i < log_probabilities.columns; ++i) {
    std::size_t choice = 0;
    double reached = 0;
    for (std::size_t c = 0; c < log_probabilities.rows; ++c) {
      const double probability = std::exp(log_probabilities[c][i]);
      if (uniforms == nullptr ? log_probabilities[c][i] > log_probabilities[choice][i]
                              : probability > 0 && reached <= uniforms[i]) {
        choice = c;
      }
      reached += probability;
    }
    choices[i] = static_cast<float>(choice);
    chosen_log_probabilities[i] += log_probabilities[choice][i];
  }
}

inline float softmax_mean(std::span<const float> logits, const float* values) {
  const float largest = *std::max_element(logits.begin(), logits.end());
  float total = 0;
  float weighted = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    total += std::exp(logits[i] - largest);
    weighted += std::exp(logits[i] - largest) * values[i];
  }
  return weighted / total;
}

}  // namespace rollick::kernels::scalar
