#include "kernels/adam.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adam.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

double sum_in_order(std::span<const float* const> parts, Range range, float* total) {
  Vector squares = zero();
  for (std::size_t i = range.first; i < range.end(); i += lanes) {
    Vector sum = zero();
    for (const float* part : parts) sum += load(part + i);
    store(sum, total + i);
    squares = hn::MulAdd(sum, sum, squares);
  }
  return sum_of(squares);
}

void adam(const AdamArrays& arrays, Range range, const AdamSettings& settings, std::int64_t step,
          double gradient_norm) {
  const auto constant = [](double value) { return static_cast<float>(value); };
  const bool too_long = settings.max_gradient_norm > 0 && gradient_norm > settings.max_gradient_norm;
  const Vector shrink = splat(constant(too_long ? settings.max_gradient_norm / gradient_norm : 1));
  // Both bias corrections are folded into the rate and epsilon.
  const double correction = std::sqrt(1 - std::pow(settings.beta2, step));
  const Vector rate = splat(constant(settings.learning_rate * correction / (1 - std::pow(settings.beta1, step))));
  const Vector epsilon = splat(constant(settings.epsilon * correction));
  const Vector first_rate = splat(constant(1 - settings.beta1));
  const Vector second_rate = splat(constant(1 - settings.beta2));
  const auto [parameters, gradients, first_moments, second_moments, target, tau] = arrays;
  const Vector moved = splat(tau);
  const Vector kept = splat(1 - tau);
  for (std::size_t i = range.first; i < range.end(); i += lanes) {
    const Vector gradient = load(gradients + i) * shrink;
    Vector first = load(first_moments + i);
    Vector second = load(second_moments + i);
    first = hn::MulAdd(first_rate, gradient - first, first);
    second = hn::MulAdd(second_rate, hn::MulSub(gradient, gradient, second), second);
    store(first, first_moments + i);
    store(second, second_moments + i);
    const Vector value = hn::NegMulAdd(rate, first / (hn::Sqrt(second) + epsilon), load(parameters + i));
    store(value, parameters + i);
    if (target != nullptr) store(hn::MulAdd(moved, value, kept * load(target + i)), target + i);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(sum_in_order);
HWY_EXPORT(adam);

double sum_in_order(std::span<const float* const> parts, Range range, float* total) {
  return HWY_DYNAMIC_DISPATCH(sum_in_order)(parts, range, total);
}

void adam(const AdamArrays& arrays, Range range, const AdamSettings& settings, std::int64_t step,
          double gradient_norm) {
  HWY_DYNAMIC_DISPATCH(adam)(arrays, range, settings, step, gradient_norm);
}

}  // namespace rollick::kernels
#endif
