#pragma once

// Each loss takes planar data, [width, rows] and padded. It writes the gradient of `weight` times the sum of the rows'
// losses, and returns unweighted sums over the rows.

#include <span>

#include "core/items.h"
#include "core/matrix.h"

namespace rollick::kernels {

inline constexpr float half_log_two_pi = 0.91893853320467F;

struct LossSums {
  double loss = 0;  ///< Without the entropy bonus.
  double entropy = 0;
  double kl = 0;       ///< Of ratio - 1 - log(ratio), which estimates the divergence from the old policy.
  double clipped = 0;  ///< Rows whose ratio was outside the clip range.
  double rows = 0;     ///< Rows that had a target, where some may have none.

  LossSums& operator+=(const LossSums& other) {
    loss += other.loss;
    entropy += other.entropy;
    kl += other.kl;
    clipped += other.clipped;
    rows += other.rows;
    return *this;
  }
};

struct LossSettings {
  float weight = 1;
  float clip = 0;  ///< How far a ratio may leave 1, or a value its old one. For values, 0 is no clip.
  float entropy_bonus = 0;
  float advantage_mean = 0;  ///< An advantage is used as (advantage - mean) * scale.
  float advantage_scale = 1;
};

/// What was recorded when each row acted.
struct PolicyTargets {
  ConstMatrixView actions;  ///< [parts, rows]
  const float* old_log_probabilities;
  const float* advantages;
};

/// PPO's clipped objective for an action of independent parts: discrete ones with these numbers of `choices`, and then
/// a Gaussian for each further number. `outputs` has what `log_softmax` gave for each discrete part, then the means,
/// then the log standard deviations. The gradient is with respect to the logits and those two.
LossSums policy_loss(ConstMatrixView outputs, std::span<const int> choices, const PolicyTargets& targets,
                     const LossSettings& settings, MatrixView gradient);

/// The same for a choice among each row's items. `logits` and `gradient` have a number for each item, and no padding.
LossSums item_policy_loss(const Items& items, const float* logits, const PolicyTargets& targets,
                          const LossSettings& settings, float* gradient);

/// Squared error of `values` [1, rows]. With a clip, it is the larger of that and the clipped value's error.
LossSums value_loss(ConstMatrixView values, const float* returns, const float* old_values, const LossSettings& settings,
                    MatrixView gradient);

/// The cross-entropy of what `log_softmax` gave, against `targets` that add up to 1 in each row, or to 0 in a row that
/// has none. The gradient is with respect to the logits.
LossSums cross_entropy_loss(ConstMatrixView log_probabilities, ConstMatrixView targets, float weight,
                            MatrixView gradient);

/// The sum of the squared errors of a row, where `counted` is 1 and not 0.
LossSums squared_error_loss(ConstMatrixView values, ConstMatrixView targets, const float* counted, float weight,
                            MatrixView gradient);

}  // namespace rollick::kernels
