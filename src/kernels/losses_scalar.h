#pragma once

// Each loss for one row `i`, with no allocation and no state.

#include <algorithm>
#include <cmath>

#include "kernels/losses.h"
#include "rollick/host_device.h"

namespace rollick::kernels::scalar {

ROLLICK_HOST_DEVICE inline float normalized_advantage(float advantage, const LossSettings& settings) {
  return (advantage - settings.advantage_mean) * settings.advantage_scale;
}

/// Fills in `sums`, and returns the weighted gradient with respect to the log-probability.
ROLLICK_HOST_DEVICE inline float surrogate(float log_ratio, float advantage, const LossSettings& settings,
                                           LossSums& sums) {
  const float ratio = std::exp(log_ratio);
  const float bounded = std::clamp(ratio, 1 - settings.clip, 1 + settings.clip);
  sums.loss = -std::min(advantage * ratio, advantage * bounded);
  sums.kl = ratio - 1 - log_ratio;
  sums.clipped = ratio == bounded ? 0 : 1;
  return advantage * ratio <= advantage * bounded ? -settings.weight * advantage * ratio : 0;
}

inline float surrogate(float log_probability, const PolicyTargets& targets, const LossSettings& settings, std::size_t i,
                       LossSums& sums) {
  return surrogate(log_probability - targets.old_log_probabilities[i],
                   normalized_advantage(targets.advantages[i], settings), settings, sums);
}

inline LossSums policy_loss(ConstMatrixView outputs, std::span<const int> choices, const PolicyTargets& targets,
                            const LossSettings& settings, MatrixView gradient, std::size_t i) {
  const std::size_t reals = targets.actions.rows - choices.size();
  const std::size_t means = outputs.rows - 2 * reals;
  const auto log_std = [&](std::size_t k) { return outputs[means + reals + k][i]; };
  const auto z = [&](std::size_t k) {
    return (targets.actions[choices.size() + k][i] - outputs[means + k][i]) / std::exp(log_std(k));
  };
  float taken = 0;
  for (std::size_t part = 0, first = 0; part < choices.size(); first += static_cast<std::size_t>(choices[part++])) {
    taken += outputs[first + static_cast<std::size_t>(targets.actions[part][i])][i];
  }
  for (std::size_t k = 0; k < reals; ++k) taken -= z(k) * z(k) / 2 + log_std(k) + half_log_two_pi;
  LossSums sums;
  const float derivative = surrogate(taken, targets, settings, i, sums);
  for (std::size_t part = 0, first = 0; part < choices.size(); first += static_cast<std::size_t>(choices[part++])) {
    const std::size_t end = first + static_cast<std::size_t>(choices[part]);
    float entropy = 0;
    for (std::size_t c = first; c < end; ++c) entropy -= std::exp(outputs[c][i]) * outputs[c][i];
    sums.entropy += entropy;
    for (std::size_t c = first; c < end; ++c) {
      const float probability = std::exp(outputs[c][i]);
      const float one_hot = static_cast<float>(c - first) == targets.actions[part][i] ? 1 : 0;
      gradient[c][i] = derivative * (one_hot - probability) +
                       settings.weight * settings.entropy_bonus * probability * (outputs[c][i] + entropy);
    }
  }
  for (std::size_t k = 0; k < reals; ++k) {
    sums.entropy += log_std(k) + 0.5F + half_log_two_pi;
    gradient[means + k][i] = derivative * z(k) / std::exp(log_std(k));
    gradient[means + reals + k][i] = derivative * (z(k) * z(k) - 1) - settings.weight * settings.entropy_bonus;
  }
  return sums;
}

inline LossSums item_policy_loss(std::span<const float> logits, const PolicyTargets& targets,
                                 const LossSettings& settings, float* gradient, std::size_t i) {
  const float largest = *std::max_element(logits.begin(), logits.end());
  float total = 0;
  for (std::size_t c = 0; c < logits.size(); ++c) total += gradient[c] = std::exp(logits[c] - largest);
  const float shift = largest + std::log(total);
  const auto taken = static_cast<std::size_t>(targets.actions[0][i]);
  LossSums sums;
  const float derivative = surrogate(logits[taken] - shift, targets, settings, i, sums);
  float entropy = 0;
  for (std::size_t c = 0; c < logits.size(); ++c) entropy -= (gradient[c] /= total) * (logits[c] - shift);
  sums.entropy = entropy;
  for (std::size_t c = 0; c < logits.size(); ++c) {
    gradient[c] = derivative * ((c == taken ? 1.0F : 0.0F) - gradient[c]) +
                  settings.weight * settings.entropy_bonus * gradient[c] * (logits[c] - shift + entropy);
  }
  return sums;
}

inline LossSums value_loss(ConstMatrixView values, const float* returns, const float* old_values,
                           const LossSettings& settings, MatrixView gradient, std::size_t i) {
  const float value = values[0][i];
  const float clipped =
      settings.clip > 0 ? std::clamp(value, old_values[i] - settings.clip, old_values[i] + settings.clip) : value;
  const float unclipped_loss = (value - returns[i]) * (value - returns[i]);
  const float clipped_loss = (clipped - returns[i]) * (clipped - returns[i]);
  gradient[0][i] = unclipped_loss >= clipped_loss ? 2 * settings.weight * (value - returns[i]) : 0;
  return {std::max(unclipped_loss, clipped_loss)};
}

inline LossSums cross_entropy_loss(ConstMatrixView log_probabilities, ConstMatrixView targets, float weight,
                                   MatrixView gradient, std::size_t i) {
  LossSums sums;
  for (std::size_t c = 0; c < targets.rows; ++c) sums.rows += targets[c][i];
  for (std::size_t c = 0; c < targets.rows; ++c) {
    const float probability = static_cast<float>(sums.rows) * std::exp(log_probabilities[c][i]);
    sums.loss -= targets[c][i] * log_probabilities[c][i];
    sums.entropy -= probability * log_probabilities[c][i];
    gradient[c][i] = weight * (probability - targets[c][i]);
  }
  return sums;
}

inline LossSums squared_error_loss(ConstMatrixView values, ConstMatrixView targets, const float* counted, float weight,
                                   MatrixView gradient, std::size_t i) {
  LossSums sums{.rows = counted[i]};
  for (std::size_t c = 0; c < targets.rows; ++c) {
    const float error = counted[i] * (values[c][i] - targets[c][i]);
    sums.loss += error * error;
    gradient[c][i] = 2 * weight * error;
  }
  return sums;
}

}  // namespace rollick::kernels::scalar
