#pragma once

#include "nn/network_spec.h"

namespace rollick {

/// A layer of a network that is being built. Arithmetic on expressions adds layers to that network.
struct Expression {
  NetworkSpec* network;
  std::size_t layer;

  std::size_t width() const { return network->layers[layer].width; }

  /// Each is an Operation.
  Expression clamp(float low, float high) const { return apply(Operation::clamp, {low, high}); }
  Expression exp() const { return apply(Operation::exp); }
  Expression tanh() const { return apply(Operation::tanh); }
  Expression log_tanh_slope() const { return apply(Operation::log_tanh_slope); }
  Expression square(float if_positive = 1, float otherwise = 1) const {
    return apply(Operation::square, {if_positive, otherwise});
  }
  Expression huber() const { return apply(Operation::huber); }
  Expression stop_gradient() const { return apply(Operation::stop_gradient); }
  Expression minimum(Expression other) const { return apply(Operation::minimum, other); }
  Expression columns(Range range) const;
  Expression sum() const { return width() == 1 ? *this : apply(Operation::sum); }
  Expression log_sum_exp() const { return apply(Operation::log_sum_exp); }
  Expression argmax() const { return apply(Operation::argmax); }
  Expression gather(Expression place) const { return apply(Operation::gather, place); }
  Expression affine(float scale, float offset) const { return apply(Operation::affine, {scale, offset}); }

  Expression operator+(Expression other) const { return apply(Operation::add, other); }
  Expression operator-(Expression other) const { return apply(Operation::subtract, other); }
  Expression operator*(Expression other) const { return apply(Operation::multiply, other); }

 private:
  Expression apply(Operation operation, Constants constants = {}) const;
  Expression apply(Operation operation, Expression other) const;
};

}  // namespace rollick
