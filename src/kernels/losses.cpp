#include "kernels/losses.h"

#include "kernels/losses_scalar.h"

#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/losses.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

/// Adds up the policy loss over a tile.
struct Surrogate {
  /// Takes one vector of rows, and returns the weighted gradient with respect to their log-probabilities.
  HWY_INLINE Vector add(Vector log_probability, Vector row_entropy, const PolicyTargets& targets,
                        const LossSettings& settings, std::size_t i) {
    const std::size_t live = targets.actions.columns - i;
    const Vector advantage =
        (load(targets.advantages + i) - splat(settings.advantage_mean)) * splat(settings.advantage_scale);
    const Vector log_ratio = log_probability - load(targets.old_log_probabilities + i);
    const Vector ratio = exp(log_ratio);
    const Vector bounded = clamp(ratio, 1 - settings.clip, 1 + settings.clip);
    const Vector unclipped_loss = hn::Neg(advantage * ratio);
    const Vector clipped_loss = hn::Neg(advantage * bounded);
    loss += first_lanes(hn::Max(unclipped_loss, clipped_loss), live);
    entropy += first_lanes(row_entropy, live);
    kl += first_lanes((ratio - splat(1)) - log_ratio, live);
    clipped += first_lanes(hn::IfThenZeroElse(ratio == bounded, splat(1)), live);
    return hn::IfThenZeroElse(unclipped_loss < clipped_loss, unclipped_loss * splat(settings.weight));
  }

  HWY_INLINE LossSums sums() const { return {sum_of(loss), sum_of(entropy), sum_of(kl), sum_of(clipped)}; }

  Vector loss;
  Vector entropy;
  Vector kl;
  Vector clipped;
};

LossSums policy_loss(ConstMatrixView outputs, std::span<const int> choices, const PolicyTargets& targets,
                     const LossSettings& settings, MatrixView gradient) {
  Surrogate surrogate{zero(), zero(), zero(), zero()};
  const Vector bonus = splat(settings.weight * settings.entropy_bonus);
  const std::size_t reals = targets.actions.rows - choices.size();
  const Range means{outputs.rows - 2 * reals, reals};
  for (std::size_t i = 0; i < gradient.columns; i += lanes) {
    Vector taken = zero();
    Vector entropy = zero();
    for (std::size_t part = 0, row = 0; part < choices.size(); ++part) {
      const Vector action = load(targets.actions[part] + i);
      for (int c = 0; c < choices[part]; ++c, ++row) {
        const Vector log_probability = load(outputs[row] + i);
        const Vector probability = exp(log_probability);
        store(probability, gradient[row] + i);
        entropy = hn::NegMulAdd(probability, log_probability, entropy);
        taken += hn::IfThenElseZero(action == splat(static_cast<float>(c)), log_probability);
      }
    }
    for (std::size_t k = means.first; k < means.end(); ++k) {
      const Vector log_std = load(outputs[reals + k] + i);
      const Vector precision = exp(hn::Neg(log_std));
      const Vector z = (load(targets.actions[choices.size() + k - means.first] + i) - load(outputs[k] + i)) * precision;
      taken -= hn::MulAdd(splat(0.5F) * z, z, log_std + splat(half_log_two_pi));
      entropy += log_std + splat(0.5F + half_log_two_pi);
      store(z * precision, gradient[k] + i);
      store(z * z - splat(1), gradient[reals + k] + i);
    }
    const Vector derivative = surrogate.add(taken, entropy, targets, settings, i);
    for (std::size_t k = means.first; k < means.end(); ++k) {
      store(derivative * load(gradient[k] + i), gradient[k] + i);
      store(derivative * load(gradient[reals + k] + i) - bonus, gradient[reals + k] + i);
    }
    for (std::size_t part = 0, row = 0; part < choices.size(); ++part) {
      const Vector action = load(targets.actions[part] + i);
      Vector part_entropy = zero();
      for (std::size_t k = row; k < row + static_cast<std::size_t>(choices[part]); ++k) {
        part_entropy = hn::NegMulAdd(load(gradient[k] + i), load(outputs[k] + i), part_entropy);
      }
      for (int c = 0; c < choices[part]; ++c, ++row) {
        const Vector probability = load(gradient[row] + i);
        const Vector one_hot = hn::IfThenElseZero(action == splat(static_cast<float>(c)), splat(1));
        const Vector entropy_loss = probability * (load(outputs[row] + i) + part_entropy);
        store(hn::MulAdd(bonus, entropy_loss, derivative * (one_hot - probability)), gradient[row] + i);
      }
    }
  }
  return surrogate.sums();
}

LossSums value_loss(ConstMatrixView values, const float* returns, const float* old_values, const LossSettings& settings,
                    MatrixView gradient) {
  Vector sum = zero();
  for (std::size_t i = 0; i < values.columns; i += lanes) {
    const Vector error = load(values[0] + i) - load(returns + i);
    Vector loss = error * error;
    Vector derivative = error * splat(2 * settings.weight);
    if (settings.clip > 0) {
      const Vector change = load(values[0] + i) - load(old_values + i);
      const Vector clipped_error = error - (change - clamp(change, -settings.clip, settings.clip));
      derivative = hn::IfThenZeroElse(loss < clipped_error * clipped_error, derivative);
      loss = hn::Max(loss, clipped_error * clipped_error);
    }
    store(derivative, gradient[0] + i);
    sum += first_lanes(loss, values.columns - i);
  }
  return {sum_of(sum)};
}

LossSums cross_entropy_loss(ConstMatrixView log_probabilities, ConstMatrixView targets, float weight,
                            MatrixView gradient) {
  Vector loss = zero();
  Vector entropy = zero();
  Vector counted = zero();
  for (std::size_t i = 0; i < targets.columns; i += lanes) {
    Vector mass = zero();
    for (std::size_t choice = 0; choice < targets.rows; ++choice) mass += load(targets[choice] + i);
    Vector row_loss = zero();
    Vector row_entropy = zero();
    for (std::size_t choice = 0; choice < targets.rows; ++choice) {
      const Vector log_probability = load(log_probabilities[choice] + i);
      const Vector expected = mass * exp(log_probability);
      const Vector target = load(targets[choice] + i);
      row_loss = hn::NegMulAdd(target, log_probability, row_loss);
      row_entropy = hn::NegMulAdd(expected, log_probability, row_entropy);
      store((expected - target) * splat(weight), gradient[choice] + i);
    }
    loss += first_lanes(row_loss, targets.columns - i);
    entropy += first_lanes(row_entropy, targets.columns - i);
    counted += first_lanes(mass, targets.columns - i);
  }
  return {.loss = sum_of(loss), .entropy = sum_of(entropy), .rows = sum_of(counted)};
}

LossSums squared_error_loss(ConstMatrixView values, ConstMatrixView targets, const float* counted, float weight,
                            MatrixView gradient) {
  Vector loss = zero();
  Vector rows = zero();
  for (std::size_t i = 0; i < targets.columns; i += lanes) {
    Vector squares = zero();
    for (std::size_t c = 0; c < targets.rows; ++c) {
      const Vector error = load(counted + i) * (load(values[c] + i) - load(targets[c] + i));
      squares = hn::MulAdd(error, error, squares);
      store(error * splat(2 * weight), gradient[c] + i);
    }
    loss += first_lanes(squares, targets.columns - i);
    rows += first_lanes(load(counted + i), targets.columns - i);
  }
  return {.loss = sum_of(loss), .rows = sum_of(rows)};
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(policy_loss);
HWY_EXPORT(value_loss);
HWY_EXPORT(cross_entropy_loss);
HWY_EXPORT(squared_error_loss);

// Rows differ in length and are short, so it has no vector form. The network takes far longer for each item.
LossSums item_policy_loss(const Items& items, const float* logits, const PolicyTargets& targets,
                          const LossSettings& settings, float* gradient) {
  LossSums sums;
  for (std::size_t i = 0; i < items.rows; ++i) {
    const Range own = items.of_row(i);
    sums += scalar::item_policy_loss({logits + own.first, own.count}, targets, settings, gradient + own.first, i);
  }
  return sums;
}

LossSums squared_error_loss(ConstMatrixView values, ConstMatrixView targets, const float* counted, float weight,
                            MatrixView gradient) {
  return HWY_DYNAMIC_DISPATCH(squared_error_loss)(values, targets, counted, weight, gradient);
}

LossSums cross_entropy_loss(ConstMatrixView log_probabilities, ConstMatrixView targets, float weight,
                            MatrixView gradient) {
  return HWY_DYNAMIC_DISPATCH(cross_entropy_loss)(log_probabilities, targets, weight, gradient);
}

LossSums policy_loss(ConstMatrixView outputs, std::span<const int> choices, const PolicyTargets& targets,
                     const LossSettings& settings, MatrixView gradient) {
  return HWY_DYNAMIC_DISPATCH(policy_loss)(outputs, choices, targets, settings, gradient);
}

LossSums value_loss(ConstMatrixView values, const float* returns, const float* old_values, const LossSettings& settings,
                    MatrixView gradient) {
  return HWY_DYNAMIC_DISPATCH(value_loss)(values, returns, old_values, settings, gradient);
}

}  // namespace rollick::kernels
#endif
