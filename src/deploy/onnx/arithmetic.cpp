#include "deploy/onnx/arithmetic.h"

#include <fmt/format.h>

#include <numbers>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick::onnx {
namespace {

Value affine(Writer& out, const Value& x, float scale, float offset) {
  return out.node("Add", {out.node("Mul", {x, out.scalar(scale)}), out.scalar(offset)});
}

}  // namespace

Value add_activation(Writer& out, const Layer& layer, const Value& x) {
  const auto gated = [&](const Value& gate) { return out.node("Mul", {x, gate}); };
  switch (layer.activation) {
    case Activation::none:
      return x;
    case Activation::tanh:
      return out.node("Tanh", {x});
    case Activation::relu:
      return out.node("Relu", {x});
    case Activation::leaky_relu:
      return out.node("LeakyRelu", {x}, {{"alpha", layer.constants[0]}});
    case Activation::elu:
      return out.node("Elu", {x}, {{"alpha", layer.constants[0]}});
    case Activation::sigmoid:
      return out.node("Sigmoid", {x});
    case Activation::silu:
      return gated(out.node("Sigmoid", {x}));
    case Activation::gelu:
      return gated(affine(out, out.node("Erf", {affine(out, x, 1 / std::numbers::sqrt2_v<float>, 0)}), 0.5F, 0.5F));
    case Activation::gelu_tanh:
      return gated(out.node("Sigmoid", {gated(affine(out, gated(x), 0.071354816F, 1.5957691F))}));
    case Activation::softplus:
      return out.node("Softplus", {x});
    case Activation::mish:
      break;
  }
  return gated(out.node("Tanh", {out.node("Softplus", {x})}));
}

Value add_operation(Writer& out, const Layer& layer, const Value& x, const Value& y) {
  const auto [a, b] = layer.constants;
  switch (layer.operation) {
    case Operation::affine:
      return affine(out, x, a, b);
    case Operation::clamp:
      return out.node("Clip", {x, out.scalar(a), out.scalar(b)});
    case Operation::exp:
      return out.node("Exp", {x});
    case Operation::stop_gradient:
      return x;
    case Operation::subtract:
      return out.node("Sub", {x, y});
    case Operation::add:
      return out.node("Add", {x, y});
    case Operation::multiply:
      return out.node("Mul", {x, y});
    case Operation::minimum:
      return out.node("Min", {x, y});
    case Operation::columns:
      return out.columns(x, layer.first, layer.width);
    case Operation::sum:
      return out.node("ReduceSum", {x, out.ints({1})});
    default:
      throw InputError(fmt::format("the layer {} is a part of a loss, and has no form in ONNX", in_quotes(layer.name)));
  }
}

}  // namespace rollick::onnx
