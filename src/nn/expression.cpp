#include "nn/expression.h"

#include <fmt/format.h>

namespace rollick {
namespace {

Expression add_operation(NetworkSpec& network, Layer layer) {
  layer.kind = LayerKind::operation;
  layer.name = fmt::format("operation.{}", network.layers.size());
  return {&network, network.add(std::move(layer))};
}

}  // namespace

Expression Expression::apply(Operation operation, Constants constants) const {
  return add_operation(*network, {.inputs = {layer},
                                  .width = is_elementwise(operation) ? width() : 1,
                                  .operation = operation,
                                  .constants = constants});
}

Expression Expression::apply(Operation operation, Expression other) const {
  return add_operation(*network, {.inputs = {layer, other.layer},
                                  .width = is_elementwise(operation) ? std::max(width(), other.width()) : 1,
                                  .operation = operation});
}

Expression Expression::columns(Range range) const {
  if (range.count == width()) return *this;
  return add_operation(
      *network, {.inputs = {layer}, .width = range.count, .first = range.first, .operation = Operation::columns});
}

}  // namespace rollick
