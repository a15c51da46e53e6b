// The layers that losses are made of. They are seldom more than a few numbers wide, so they go number by number.

#include <type_traits>
#include <utility>

#include "kernels/elementwise.h"
#include "nn/native/tile.h"

namespace rollick::native {
namespace {

/// Calls `visit` with an elementwise operation as a constant, so that each has a loop of its own.
template <Operation candidate = Operation::affine, typename Visit>
void with_constant(Operation operation, const Visit& visit) {
  if constexpr (is_elementwise(candidate)) {
    if (operation == candidate) return visit(std::integral_constant<Operation, candidate>());
    with_constant<static_cast<Operation>(static_cast<int>(candidate) + 1)>(operation, visit);
  }
}

float value_of_row(Operation operation, std::span<const float> x, float y) {
  if (operation == Operation::gather) return x[nearest_place(y, x.size())];
  float total = 0;
  if (operation == Operation::sum) {
    for (const float each : x) total += each;
    return total;
  }
  const auto largest = std::ranges::max_element(x);
  if (operation == Operation::argmax) return static_cast<float>(largest - x.begin());
  for (const float each : x) total += std::exp(each - *largest);
  return *largest + std::log(total);
}

}  // namespace

void Tile::operation_forward(std::size_t index, MatrixView out) {
  const Layer& layer = weights_.spec().layers[index];
  const ConstMatrixView x = value(layer.inputs.front());
  const ConstMatrixView y = value(layer.inputs.back());
  if (layer.operation == Operation::columns)
    return kernels::copy_columns(x.column_range({layer.first, out.columns}), out);
  for (std::size_t row = 0; !is_elementwise(layer.operation) && row < out.rows; ++row)
    out[row][0] = value_of_row(layer.operation, x.row(row), y[row][0]);
  with_constant(layer.operation, [&, constants = layer.constants](auto operation) {
    for (std::size_t column = 0; column < out.columns; ++column) {
      const std::size_t of_x = std::min(column, x.columns - 1);
      const std::size_t of_y = std::min(column, y.columns - 1);
      for (std::size_t row = 0; row < out.rows; ++row)
        out[row][column] = operation_value<operation()>(x[row][of_x], y[row][of_y], constants);
    }
  });
}

void Tile::operation_backward(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  const ConstMatrixView x = value(layer.inputs.front());
  const ConstMatrixView y = value(layer.inputs.back());
  const ConstMatrixView out = value(index);
  const ConstMatrixView incoming = gradient(index);
  if (is_elementwise(layer.operation)) {
    for (std::size_t which = 0; which < layer.inputs.size(); ++which) {
      if (!nodes_[layer.inputs[which]].takes_gradient) continue;
      const MatrixView outgoing = gradient_to_add_to(layer.inputs[which]);
      with_constant(layer.operation, [&, constants = layer.constants](auto operation) {
        for (std::size_t column = 0; column < out.columns; ++column) {
          const std::size_t of_x = std::min(column, x.columns - 1);
          const std::size_t of_y = std::min(column, y.columns - 1);
          for (std::size_t row = 0; row < out.rows; ++row) {
            const auto [by_x, by_y] =
                operation_derivatives<operation()>(x[row][of_x], y[row][of_y], out[row][column], constants);
            outgoing[row][which == 0 ? of_x : of_y] += incoming[row][column] * (which == 0 ? by_x : by_y);
          }
        }
      });
    }
    return;
  }
  const MatrixView outgoing = gradient_to_add_to(layer.inputs[0]);
  if (layer.operation == Operation::columns)
    return kernels::add_columns(incoming, outgoing.column_range({layer.first, out.columns}));
  for (std::size_t row = 0; row < out.rows; ++row) {
    if (layer.operation == Operation::gather) {
      outgoing[row][nearest_place(y[row][0], x.columns)] += incoming[row][0];
      continue;
    }
    for (std::size_t column = 0; column < x.columns; ++column) {
      outgoing[row][column] +=
          incoming[row][0] * (layer.operation == Operation::sum ? 1 : std::exp(x[row][column] - out[row][0]));
    }
  }
}

}  // namespace rollick::native
