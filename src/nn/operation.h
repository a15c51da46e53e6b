#pragma once

// Arithmetic in a network's graph: what losses are made of, and what an imported network does between its layers.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace rollick {

/// `x` and `y` are a layer's inputs, and `a` and `b` are its constants.
enum class Operation {
  // Of each number.
  affine,  ///< a x + b
  clamp,   ///< x, kept from a to b
  exp,
  tanh,
  log_tanh_slope,  ///< log(1 - tanh(x)^2)
  square,          ///< a x^2 where x is positive, and b x^2 elsewhere
  huber,           ///< x^2 / 2 up to a size of 1, and a straight line beyond
  stop_gradient,
  // Of each pair of numbers. An input with a width of 1 is repeated.
  add,
  subtract,
  multiply,
  minimum,
  // Of a row.
  columns,  ///< Those from the layer's `first` on.
  sum,
  log_sum_exp,
  argmax,  ///< The place of the first largest. It passes no gradient.
  gather,  ///< The number of x whose place is y. Only x gets a gradient.
};

constexpr bool is_elementwise(Operation operation) { return operation < Operation::columns; }

constexpr bool takes_two(Operation operation) {
  return (operation >= Operation::add && operation <= Operation::minimum) || operation == Operation::gather;
}

using Constants = std::array<float, 2>;

/// Several times as fast as the C library's, and as exact in absolute terms.
inline float quick_tanh(float x) { return 1 - 2 / (1 + std::exp(2 * x)); }

/// The value of an elementwise operation.
template <Operation operation>
float operation_value(float x, float y, Constants constants) {
  const auto [a, b] = constants;
  switch (operation) {
    case Operation::affine:
      return a * x + b;
    case Operation::clamp:
      return std::clamp(x, a, b);
    case Operation::exp:
      return std::exp(x);
    case Operation::tanh:
      return quick_tanh(x);
    case Operation::log_tanh_slope:  // This form stays finite where tanh rounds to 1.
      return 2 * (std::numbers::ln2_v<float> - std::abs(x) - std::log(1 + std::exp(-2 * std::abs(x))));
    case Operation::square:
      return (x > 0 ? a : b) * x * x;
    case Operation::huber:
      return std::abs(x) < 1 ? x * x / 2 : std::abs(x) - 0.5F;
    case Operation::add:
      return x + y;
    case Operation::subtract:
      return x - y;
    case Operation::multiply:
      return x * y;
    case Operation::minimum:
      return x <= y ? x : y;
    default:
      return x;
  }
}

/// Its derivatives with respect to x and y, where it gave `value`.
template <Operation operation>
std::array<float, 2> operation_derivatives(float x, float y, float value, Constants constants) {
  const auto [a, b] = constants;
  switch (operation) {
    case Operation::affine:
      return {a};
    case Operation::clamp:
      return {value == x ? 1.0F : 0.0F};
    case Operation::exp:
      return {value};
    case Operation::tanh:
      return {1 - value * value};
    case Operation::log_tanh_slope:
      return {-2 * quick_tanh(x)};
    case Operation::square:
      return {2 * (x > 0 ? a : b) * x};
    case Operation::huber:
      return {std::clamp(x, -1.0F, 1.0F)};
    case Operation::add:
      return {1, 1};
    case Operation::subtract:
      return {1, -1};
    case Operation::multiply:
      return {y, x};
    case Operation::minimum:
      return {x <= y ? 1.0F : 0.0F, x <= y ? 0.0F : 1.0F};
    default:
      return {};
  }
}

}  // namespace rollick
