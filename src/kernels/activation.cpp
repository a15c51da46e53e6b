#include "kernels/activation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

struct ValueAndDerivative {
  Vector value;
  Vector derivative;
};

HWY_INLINE Vector logistic(Vector x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }
HWY_INLINE Vector soft_plus(Vector x) { return at_least(x, zero()) + hn::Log1p(tag, exp(hn::Neg(hn::Abs(x)))); }

/// The normal distribution's tail is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
HWY_INLINE ValueAndDerivative exact_gelu(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.23164189F), splat(1));
  Vector series = hn::MulAdd(splat(0.53070271F), t, splat(-0.72657601F));
  series = hn::MulAdd(series, t, splat(0.71070687F));
  series = hn::MulAdd(series, t, splat(-0.14224837F));
  series = hn::MulAdd(series, t, splat(0.12741480F));
  const Vector bell = exp(splat(-0.5F) * x * x);
  const Vector tail = series * t * bell;
  const Vector below = hn::IfThenElse(x > zero(), splat(1) - tail, tail);
  return {x * below, hn::MulAdd(x * bell, splat(0.39894228F), below)};
}

HWY_INLINE ValueAndDerivative unfused(Activation activation, Vector alpha, Vector x) {
  const Vector one = splat(1);
  const auto is_positive = x > zero();
  switch (activation) {
    case Activation::leaky_relu:
      return {hn::IfThenElse(is_positive, x, alpha * x), hn::IfThenElse(is_positive, one, alpha)};
    case Activation::elu: {
      const Vector rising = alpha * exp(x);
      return {hn::IfThenElse(is_positive, x, rising - alpha), hn::IfThenElse(is_positive, one, rising)};
    }
    case Activation::sigmoid: {
      const Vector gate = logistic(x);
      return {gate, gate * (one - gate)};
    }
    case Activation::silu: {
      const Vector gate = logistic(x);
      return {x * gate, gate * hn::MulAdd(x, one - gate, one)};
    }
    case Activation::gelu:
      return exact_gelu(x);
    case Activation::gelu_tanh: {  // (1 + tanh(y)) / 2 is the logistic function of 2y.
      const Vector gate = logistic(x * hn::MulAdd(splat(0.071354816F), x * x, splat(1.5957691F)));
      const Vector steepness = hn::MulAdd(splat(0.21406445F), x * x, splat(1.5957691F));
      return {x * gate, gate * hn::MulAdd(x * (one - gate), steepness, one)};
    }
    case Activation::softplus:
      return {soft_plus(x), logistic(x)};
    default: {
      const Vector power = exp(at_most(x, splat(20)));
      const Vector above = power * (power + splat(2));
      const Vector gate = above / (above + splat(2));  // tanh(softplus(x))
      return {x * gate, hn::MulAdd(x * hn::NegMulAdd(gate, gate, one), power / (power + one), gate)};
    }
  }
}

void activate_unfused(Activation activation, float alpha, ConstMatrixView inputs, MatrixView out) {
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < out.columns; j += lanes)
      store(first_lanes(unfused(activation, splat(alpha), load(inputs[i] + j)).value, out.columns - j), out[i] + j);
  }
}

void multiply_by_unfused_derivative(Activation activation, float alpha, ConstMatrixView inputs, MatrixView gradient) {
  for (std::size_t i = 0; i < gradient.rows; ++i) {
    for (std::size_t j = 0; j < gradient.columns; j += lanes)
      store(load(gradient[i] + j) * unfused(activation, splat(alpha), load(inputs[i] + j)).derivative, gradient[i] + j);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(activate_unfused);
HWY_EXPORT(multiply_by_unfused_derivative);

void activate_unfused(Activation activation, float alpha, ConstMatrixView inputs, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(activate_unfused)(activation, alpha, inputs, out);
}

void multiply_by_unfused_derivative(Activation activation, float alpha, ConstMatrixView inputs, MatrixView gradient) {
  HWY_DYNAMIC_DISPATCH(multiply_by_unfused_derivative)(activation, alpha, inputs, gradient);
}

}  // namespace rollick::kernels
#endif
