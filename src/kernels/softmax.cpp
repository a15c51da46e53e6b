#include "kernels/softmax.h"

#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

void log_softmax(MatrixView logits, ConstMatrixView legal) {
  const Vector illegal = splat(illegal_log_probability);
  for (std::size_t i = 0; i < logits.columns; i += lanes) {
    Vector largest = illegal;
    for (std::size_t c = 0; c < logits.rows; ++c) {
      if (!legal.empty())
        store(hn::IfThenElse(load(legal[c] + i) > zero(), load(logits[c] + i), illegal), logits[c] + i);
      largest = hn::Max(largest, load(logits[c] + i));
    }
    Vector sum = zero();
    for (std::size_t c = 0; c < logits.rows; ++c) sum += exp(load(logits[c] + i) - largest);
    const Vector log_sum = hn::Log(tag, sum);
    for (std::size_t c = 0; c < logits.rows; ++c) store((load(logits[c] + i) - largest) - log_sum, logits[c] + i);
  }
}

void choose(ConstMatrixView log_probabilities, const float* uniforms, float* choices, float* chosen_log_probabilities) {
  for (std::size_t i = 0; i < log_probabilities.columns; i += lanes) {
    Vector choice = zero();
    Vector chosen = splat(illegal_log_probability);
    Vector before = zero();
    for (std::size_t c = 0; c < log_probabilities.rows; ++c) {
      const Vector log_probability = load(log_probabilities[c] + i);
      auto take = log_probability > chosen;
      if (uniforms != nullptr) {
        // The last possible choice that starts at or before the draw, so rounding never picks an illegal one.
        const Vector probability = exp(log_probability);
        take = hn::And(probability > zero(), before <= load(uniforms + i));
        before += probability;
      }
      choice = hn::IfThenElse(take, splat(static_cast<float>(c)), choice);
      chosen = hn::IfThenElse(take, log_probability, chosen);
    }
    store(choice, choices + i);
    store(load(chosen_log_probabilities + i) + chosen, chosen_log_probabilities + i);
  }
}

float softmax_mean(std::span<const float> logits, const float* values) {
  const auto logits_at = [&](std::size_t i) ROLLICK_INLINE_LAMBDA {
    return hn::IfThenElse(hn::FirstN(tag, logits.size() - i), load(&logits[i]), splat(illegal_log_probability));
  };
  Vector largest = splat(illegal_log_probability);
  for (std::size_t i = 0; i < logits.size(); i += lanes) largest = hn::Max(largest, logits_at(i));
  largest = hn::MaxOfLanes(tag, largest);
  Vector total = zero();
  Vector weighted = zero();
  for (std::size_t i = 0; i < logits.size(); i += lanes) {
    const Vector odds = exp(logits_at(i) - largest);
    total += odds;
    weighted = hn::MulAdd(odds, first_lanes(load(values + i), logits.size() - i), weighted);
  }
  return sum_of(weighted) / sum_of(total);
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(log_softmax);
HWY_EXPORT(choose);
HWY_EXPORT(softmax_mean);

float softmax_mean(std::span<const float> logits, const float* values) {
  return HWY_DYNAMIC_DISPATCH(softmax_mean)(logits, values);
}

void log_softmax(MatrixView logits, ConstMatrixView legal) { HWY_DYNAMIC_DISPATCH(log_softmax)(logits, legal); }

void choose(ConstMatrixView log_probabilities, const float* uniforms, float* choices, float* chosen_log_probabilities) {
  HWY_DYNAMIC_DISPATCH(choose)(log_probabilities, uniforms, choices, chosen_log_probabilities);
}

}  // namespace rollick::kernels
#endif
