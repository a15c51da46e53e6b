#include "kernels/advantages.h"

#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/advantages.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

void estimate_advantages(const Trajectories& rollout, float gamma, float lambda, MatrixView advantages) {
  for (std::size_t env = 0; env < advantages.columns; env += lanes) {
    Vector advantage = zero();
    for (std::size_t t = advantages.rows; t-- > 0;) {
      const Vector continues = load(rollout.continues[t] + env);
      const Vector next = hn::MulAdd(continues, load(rollout.values[t + 1] + env), load(rollout.final_values[t] + env));
      const Vector td_error =
          hn::MulAdd(splat(gamma), next, load(rollout.rewards[t] + env)) - load(rollout.values[t] + env);
      advantage = hn::MulAdd(continues * splat(gamma * lambda), advantage, td_error);
      store(advantage, advantages[t] + env);
    }
  }
}

Moments moments_of(std::span<const float> values) {
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  Vector sum = zero();
  for (std::size_t i = 0; i < values.size(); i += lanes) {  // Distances from the first are exact for equal values.
    sum += first_lanes(load(values.data() + i) - splat(values[0]), values.size() - i);
  }
  const auto origin = static_cast<float>(values[0] + sum_of(sum) / count);
  sum = zero();
  Vector squares = zero();
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vector centred = first_lanes(load(values.data() + i) - splat(origin), values.size() - i);
    sum += centred;
    squares = hn::MulAdd(centred, centred, squares);
  }
  return Moments::from_sums(count, origin, sum_of(sum), sum_of(squares));
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(estimate_advantages);
HWY_EXPORT(moments_of);

void estimate_advantages(const Trajectories& rollout, float gamma, float lambda, MatrixView advantages) {
  HWY_DYNAMIC_DISPATCH(estimate_advantages)(rollout, gamma, lambda, advantages);
}

Moments moments_of(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(moments_of)(values); }

}  // namespace rollick::kernels
#endif
