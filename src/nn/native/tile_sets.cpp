// A tile's layers over items, entities and cells that have no parameters.

#include <algorithm>
#include <cmath>

#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/segments.h"
#include "nn/native/tile.h"

namespace rollick::native {

void Tile::widen_grids(std::size_t index, std::size_t first_row, MatrixView out) const {
  const Layer& layer = weights_.spec().layers[index];
  const std::size_t cells = nodes_[index].extent.count();
  for (std::size_t grid = 0; grid < out.rows / cells; ++grid) {
    const auto* stored = reinterpret_cast<const std::uint8_t*>(input_[first_row + grid] + layer.first);
    kernels::widen_grid({stored + (layer.reads_bytes ? layer.first_byte : 0), layer.reads_bytes, layer.stored_frames(),
                         layer.reads_bytes ? byte_scale : 1},
                        out.row_range({grid * cells, cells}));
  }
}

// Padding is dropped here, so no later layer sees it or spends time on it.
void Tile::find_entities(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  Node& node = nodes_[index];
  std::uint32_t count = 0;
  for (std::size_t row = 0; row < input_.rows; ++row) {
    for (std::size_t i = 0; i < layer.height; ++i) {
      const std::span entity = input_.row(row).subspan(layer.first + i * layer.width, layer.width);
      if (is_present(entity)) std::copy(entity.begin(), entity.end(), node.value[count++]);
    }
    node.starts[row + 1] = count;
  }
}

kernels::Attention Tile::attention(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  Node& node = nodes_[index];
  if (node.statistics.rows() == 0)
    node.statistics =
        Matrix(kernels::attention_scratch_rows(layer.width / layer.heads, node.extent.count()), node.extent.count());
  return {segments(index), value(layer.inputs[0]), layer.heads, node.statistics};
}

/// Leaves each item's weight in the first row of the statistics. The second is for the backward pass.
void Tile::weigh_for_pooling(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  const Items items = segments(layer.inputs[0]);
  Matrix& statistics = nodes_[index].statistics;
  if (statistics.columns() <= items.count()) statistics = Matrix(2, 2 * items.count() + 1);
  const ConstMatrixView scores = value(layer.inputs.back());
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    const std::span shares(statistics[0] + own.first, own.count);
    float largest = -INFINITY;
    for (std::size_t i = 0; i < own.count; ++i)
      largest = std::max(largest, shares[i] = layer.kind == LayerKind::mean ? 0 : scores[own.first + i][0]);
    float total = 0;
    for (float& share : shares) total += share = std::exp(share - largest);
    for (float& share : shares) share /= total;
  }
}

void Tile::pooling_backward(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  const Items items = segments(layer.inputs[0]);
  const float* shares = nodes_[index].statistics[0];
  kernels::weighted_pool_backward(items, shares, gradient(index), gradient_to_add_to(layer.inputs[0]));
  if (layer.kind == LayerKind::mean) return;
  float* gradients = nodes_[index].statistics[1];
  kernels::score_items(items, value(layer.inputs[0]), gradient(index), {gradients, items.count(), 1, 1});
  const MatrixView outgoing = gradient_to_add_to(layer.inputs[1]);
  for (std::size_t row = 0; row < items.rows; ++row) {
    const Range own = items.of_row(row);
    float mean = 0;
    for (std::size_t i = own.first; i < own.end(); ++i) mean += shares[i] * gradients[i];
    for (std::size_t i = own.first; i < own.end(); ++i) outgoing[i][0] += shares[i] * (gradients[i] - mean);
  }
}

template <typename OfInput, typename Visit>
void Tile::for_each_part(std::size_t index, MatrixView joined, const OfInput& of_input, const Visit& visit) {
  const Layer& layer = weights_.spec().layers[index];
  Range columns;
  for (const std::size_t input : layer.inputs) {
    columns = {columns.end(), weights_.spec().layers[input].width};
    const auto part = of_input(input);
    if (part.empty()) continue;
    if (nodes_[input].extent == nodes_[index].extent) {
      visit(part, joined.column_range(columns));
      continue;
    }
    const bool flattens = layer.kind == LayerKind::flatten;
    const Items items = segments(flattens ? input : index);
    for (std::size_t row = 0; row < items.rows; ++row) {
      const Range own = items.of_row(row);
      flattens ? visit(part.row_range(own), {joined[row], own.count, columns.count, columns.count})
               : visit({part[row], own.count, columns.count, 0}, joined.row_range(own).column_range(columns));
    }
  }
}

void Tile::set_forward(std::size_t index, MatrixView out) {
  const Layer& layer = weights_.spec().layers[index];
  const ConstMatrixView input = value(layer.inputs[0]);
  switch (layer.kind) {
    case LayerKind::grid:
      return widen_grids(index, 0, out);
    case LayerKind::max_pool:
      return kernels::pool_windows(nodes_[index].cell_index, input, out);
    case LayerKind::attention:
      return kernels::attend(attention(index), out);
    case LayerKind::pool:
      return kernels::max_pool(segments(layer.inputs[0]), input, out);
    case LayerKind::mean:
    case LayerKind::attention_pool:
      weigh_for_pooling(index);
      return kernels::weighted_pool(segments(layer.inputs[0]), input, nodes_[index].statistics[0], out);
    case LayerKind::score:
      return kernels::score_items(items_, input, value(layer.inputs[1]), out);
    case LayerKind::flatten:
    case LayerKind::concat:
      return for_each_part(
          index, out, [this](std::size_t read) { return value(read); }, kernels::copy_columns);
    default:
      return;
  }
}

void Tile::set_backward(std::size_t index) {
  const Layer& layer = weights_.spec().layers[index];
  const std::size_t source = layer.inputs[0];
  const MatrixView incoming = gradient(index);
  switch (layer.kind) {
    case LayerKind::max_pool:
      return kernels::pool_windows_backward(nodes_[index].cell_index, value(source), value(index), incoming,
                                            gradient_to_add_to(source));
    case LayerKind::attention:
      return kernels::attend_backward(attention(index), incoming, gradient_to_add_to(source));
    case LayerKind::pool:
      return kernels::max_pool_backward(segments(source), value(source), value(index), incoming,
                                        gradient_to_add_to(source));
    case LayerKind::mean:
    case LayerKind::attention_pool:
      return pooling_backward(index);
    case LayerKind::score:
      return kernels::score_items_backward(items_, value(source), value(layer.inputs[1]), incoming,
                                           gradient_to_add_to(source), gradient_to_add_to(layer.inputs[1]));
    case LayerKind::flatten:
    case LayerKind::concat:
      return for_each_part(
          index, incoming,
          [this](std::size_t read) { return nodes_[read].takes_gradient ? gradient_to_add_to(read) : MatrixView(); },
          [](MatrixView part, MatrixView whole) { kernels::add_columns(whole, part); });
    default:
      return;
  }
}

}  // namespace rollick::native
