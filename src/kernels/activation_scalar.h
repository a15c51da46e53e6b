#pragma once

#include <cmath>
#include <numbers>

#include "kernels/activation.h"

namespace rollick::kernels::scalar {

inline double unfused(Activation activation, double alpha, double x) {
  const double sigmoid = 1 / (1 + std::exp(-x));
  const double softplus = x > 50 ? x : std::log1p(std::exp(x));
  switch (activation) {
    case Activation::leaky_relu:
      return x > 0 ? x : alpha * x;
    case Activation::elu:
      return x > 0 ? x : alpha * std::expm1(x);
    case Activation::sigmoid:
      return sigmoid;
    case Activation::silu:
      return x * sigmoid;
    case Activation::gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::softplus:
      return softplus;
    default:
      return x * std::tanh(softplus);
  }
}

inline double unfused_derivative(Activation activation, double alpha, double x) {
  constexpr double step = 1e-6;
  return (unfused(activation, alpha, x + step) - unfused(activation, alpha, x - step)) / (2 * step);
}

}  // namespace rollick::kernels::scalar
