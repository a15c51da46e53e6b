#include "nn/native/tile.h"

#include <algorithm>
#include <utility>

#include "kernels/batch_norm.h"
#include "kernels/elementwise.h"
#include "kernels/layer_norm.h"
#include "kernels/matmul.h"
#include "kernels/segments.h"
#include "nn/backend.h"
#include "rollick/error.h"

namespace rollick::native {
namespace {

void encode(ConstMatrixView observations, const std::vector<std::size_t>& categories, MatrixView out) {
  std::fill_n(out.data, out.rows * out.stride, 0.0F);
  for (std::size_t row = 0; row < out.rows; ++row) {
    float* columns = out[row];
    for (std::size_t i = 0; i < categories.size(); columns += std::max<std::size_t>(categories[i++], 1)) {
      const float value = observations[row][i];
      columns[categories[i] > 0 ? static_cast<std::size_t>(value) : 0] = categories[i] > 0 ? 1 : value;
    }
  }
}

/// The input may have no slack, and for a few columns a call for each row costs more than the copy.
void copy_slice(ConstMatrixView from, MatrixView to) {
  constexpr std::size_t few = 4;
  for (std::size_t row = 0; to.columns > few && row < to.rows; ++row) std::copy_n(from[row], to.columns, to[row]);
  for (std::size_t column = 0; to.columns <= few && column < to.columns; ++column) {
    for (std::size_t row = 0; row < to.rows; ++row) to[row][column] = from[row][column];
  }
}

void mark_largest(ConstMatrixView logits, ConstMatrixView gate, MatrixView out) {
  std::fill_n(out.data, out.rows * out.stride, 0.0F);
  for (std::size_t row = 0; row < out.rows; ++row)
    out[row][std::max_element(logits[row], logits[row] + logits.columns) - logits[row]] = gate[row][0];
}

void add_row(const float* from, float* to, std::size_t width) {
  kernels::add({from, 1, width, 0}, {to, 1, width, 0}, Activation::none, {to, 1, width, 0});
}

}  // namespace

std::size_t tile_rows_for(const NetworkSpec& spec, bool learning) {
  constexpr std::size_t fewest_rows = 16;
  constexpr std::size_t floats_in_cache = 32'768;  // Of one layer.
  if (learning && spec.state_size() > 0) return max_sequence_rows;
  constexpr std::size_t weights_beyond_cache = 500'000;  // Each tile reads them and adds to their gradient.
  const auto is_large = [&spec](const Layer& layer) {
    return layer.kind == LayerKind::dense && layer.width * spec.layers[layer.inputs[0]].width > weights_beyond_cache;
  };
  std::size_t rows = tile_rows;
  if (learning && std::ranges::any_of(spec.layers, &Layer::reads_bytes) && std::ranges::any_of(spec.layers, is_large))
    return rows;
  const std::vector<Extent> extents = spec.extents();
  for (std::size_t i = 0; i < extents.size() && !spec.has_batch_norm(); ++i) {
    while (extents[i].count() > 1 && rows > fewest_rows &&
           rows * extents[i].count() * padded(spec.layers[i].width) > floats_in_cache)
      rows /= 2;
  }
  return rows;
}

double tile_floats(const NetworkSpec& spec, bool learning) {
  constexpr std::size_t held_by_gru = 8;
  const std::vector<Extent> extents = spec.extents();
  double floats = 0;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (is_streamed(spec, i)) continue;
    floats += static_cast<double>(extents[i].count() * padded(spec.layers[i].width) *
                                  (spec.layers[i].kind == LayerKind::gru ? held_by_gru : 1));
  }
  return floats * static_cast<double>(tile_rows_for(spec, learning));
}

Tile::Tile(const Weights& weights, const std::vector<std::size_t>& outputs, Use use)
    : weights_(weights),
      capacity_(use == Use::one_row ? 1 : tile_rows_for(weights.spec(), use == Use::learning)),
      order_(weights.spec().layers_behind(outputs)),
      nodes_(weights.spec().layers.size()) {
  const std::vector<Layer>& layers = weights.spec().layers;
  const std::vector<Extent> extents = weights.spec().extents();
  const std::vector<bool> takes_gradient = weights.spec().gradient_paths();
  nodes_[0].is_observation = true;
  for (const std::size_t i : order_) {
    Node& node = nodes_[i];
    node.extent = extents[i];
    node.value_holder = node.gradient_holder = i;
    node.is_observation = weights.spec().is_observation(i);
    node.takes_gradient = takes_gradient[i];
    node.is_streamed = is_streamed(weights.spec(), i);
    node.is_streamed ? make_stream(i) : make_room(i, capacity_ * node.extent.count());
    for (std::size_t row = 0; row <= capacity_ && node.extent.kind > Extent::Kind::items; ++row)
      node.starts.push_back(static_cast<std::uint32_t>(row * node.extent.count()));
    if (layers[i].kind == LayerKind::gru) node.recurrence.emplace(weights, i, capacity_);
    if (layers[i].kind == LayerKind::convolution || layers[i].kind == LayerKind::max_pool)
      node.cell_index = {extents[layers[i].inputs[0]].height, extents[layers[i].inputs[0]].length, layers[i].window};
    for (const std::size_t input : layers[i].inputs) {
      if (nodes_[input].first_reader == 0) nodes_[input].first_reader = i;
    }
  }
  share_matrices(outputs, use);
}

// A hidden layer takes over the matrix of one of its width that is no longer needed, since that is still in cache.
void Tile::share_matrices(const std::vector<std::size_t>& outputs, Use use) {
  const std::vector<Layer>& layers = weights_.spec().layers;
  std::vector<std::size_t> last_reader(layers.size());
  std::vector<bool> read_backwards(layers.size());
  for (const std::size_t i : order_) {
    for (const std::size_t input : layers[i].inputs) {
      last_reader[input] = i;
      if (use == Use::learning && nodes_[i].takes_gradient) read_backwards[input] = read_backwards[i] = true;
    }
  }
  std::vector<std::size_t> value_needed_until(layers.size());
  std::vector<std::size_t> gradient_needed_until(layers.size());
  std::vector<std::size_t> earlier;
  for (const std::size_t i : order_) {
    if (layers[i].kind != LayerKind::dense || nodes_[i].extent.kind != Extent::Kind::row ||
        std::ranges::count(outputs, i) > 0)
      continue;
    const auto holder = [&](std::vector<std::size_t>& needed_until) {
      const auto found = std::ranges::find_if(earlier, [&](std::size_t other) {
        return layers[other].width == layers[i].width && needed_until[other] > 0 && needed_until[other] < i;
      });
      const std::size_t chosen = found == earlier.end() ? i : *found;
      needed_until[chosen] = last_reader[i];
      return chosen;
    };
    if (!read_backwards[i]) nodes_[i].value_holder = holder(value_needed_until);
    if (nodes_[i].takes_gradient) nodes_[i].gradient_holder = holder(gradient_needed_until);
    earlier.push_back(i);
  }
}

Items Tile::segments(std::size_t layer) const {
  const Extent& extent = nodes_[layer].extent;
  if (extent.kind == Extent::Kind::items) return items_;
  return {.row_starts = nodes_[extent.kind == Extent::Kind::entities ? extent.source : layer].starts.data(),
          .rows = input_.rows};
}

void Tile::make_room(std::size_t layer, std::size_t rows) {
  const Layer& each = weights_.spec().layers[layer];
  nodes_[layer].value = Matrix(rows, each.width);
  nodes_[layer].gradient = {};
  if (each.kind == LayerKind::layer_norm) nodes_[layer].statistics = Matrix(rows, 2, Matrix::Rows::tight);
  if (each.kind == LayerKind::batch_norm) nodes_[layer].statistics = Matrix(2, each.width);
}

void Tile::forward(ConstMatrixView input, const Items& items) {
  input_ = input;
  items_ = items;
  const float* parameters = weights_.values().data();
  for (const std::size_t i : order_) {
    if (nodes_[i].is_streamed) continue;
    const Layer& layer = weights_.spec().layers[i];
    const Weights::Place& place = weights_.place(i);
    if (layer.kind == LayerKind::entities) find_entities(i);
    if (rows_of(i) > nodes_[i].value.rows()) make_room(i, 2 * rows_of(i));
    const MatrixView out = nodes_[nodes_[i].value_holder].value.view().top(rows_of(i));
    const float* bias = parameters + place.bias;
    nodes_[i].has_gradient = nodes_[i].derivative_applied = false;
    switch (layer.kind) {
      case LayerKind::dense:
        dense_forward(i, out);
        break;
      case LayerKind::layer_norm:
        kernels::layer_norm({value(layer.inputs[0]), parameters + place.weight, nodes_[i].statistics}, bias,
                            layer.activation, out);
        break;
      case LayerKind::add:
        kernels::add(value(layer.inputs[0]), value(layer.inputs[1]), layer.activation, out);
        break;
      case LayerKind::identity:
        is_fused(layer.activation)
            ? kernels::activate(value(layer.inputs[0]), layer.activation, out)
            : kernels::activate_unfused(layer.activation, layer.constants[0], value(layer.inputs[0]), out);
        break;
      case LayerKind::constant:
        for (std::size_t column = 0; column < out.columns; ++column) {
          for (std::size_t row = 0; row < out.rows; ++row) out[row][column] = bias[column];
        }
        break;
      case LayerKind::one_hot:
        encode(value(layer.inputs[0]), layer.categories, out);
        break;
      case LayerKind::slice:
        copy_slice(input.column_range({layer.first, out.columns}), out);
        break;
      case LayerKind::embedding:
        for (std::size_t row = 0; row < out.rows; ++row)
          std::copy_n(place.weights_in(parameters)[nearest_place(value(layer.inputs[0])[row][0], layer.rows)],
                      out.columns, out[row]);
        break;
      case LayerKind::batch_norm:
        kernels::batch_norm({value(layer.inputs[0]), parameters + place.weight, nodes_[i].statistics}, bias,
                            layer.activation, out);
        break;
      case LayerKind::code:
        mark_largest(value(layer.inputs[0]), value(layer.inputs[1]), out);
        break;
      case LayerKind::bag:
        if (items.rows != input.rows)
          throw Error(
              "this policy chooses among actions that its env lists at each step, so it cannot act on an observation "
              "alone");
        kernels::embed_bags(items, place.weights_in(parameters), layer.activation, out);
        break;
      case LayerKind::convolution:
        convolution_forward(i, out);
        break;
      case LayerKind::gru:
        nodes_[i].recurrence->forward(input, value(layer.inputs[0]), out);
        break;
      case LayerKind::operation:
        operation_forward(i, out);
        break;
      default:
        set_forward(i, out);
    }
    if (intercept_) intercept_(i, out);
  }
}

MatrixView Tile::gradient(std::size_t layer) {
  Matrix& matrix = nodes_[nodes_[layer].gradient_holder].gradient;  // Inference never needs one.
  if (matrix.rows() == 0) matrix = Matrix(nodes_[layer].value.rows(), nodes_[layer].value.columns());
  return matrix.view().top(rows_of(layer));
}

MatrixView Tile::gradient_to_add_to(std::size_t layer) {
  const MatrixView view = gradient(layer);
  if (!nodes_[layer].has_gradient) std::fill_n(view.data, view.rows * view.stride, 0.0F);
  nodes_[layer].has_gradient = true;
  return view;
}

void Tile::add_output_gradient(std::size_t layer, ConstMatrixView planar) {
  const MatrixView view = gradient(layer);
  if (!nodes_[layer].has_gradient) {
    nodes_[layer].has_gradient = true;
    return kernels::transpose(planar, view);
  }
  for (std::size_t row = 0; row < view.rows; ++row) {
    for (std::size_t column = 0; column < view.columns; ++column) view[row][column] += planar[column][row];
  }
}

void Tile::layer_norm_backward(std::size_t index, float* packed) {
  const Layer& layer = weights_.spec().layers[index];
  const Weights::Place& place = weights_.place(index);
  if (layer.frozen) discarded_.assign(2 * padded(layer.width), 0);
  kernels::layer_norm_backward(
      {value(layer.inputs[0]), weights_.values().data() + place.weight, nodes_[index].statistics}, gradient(index),
      gradient_to_add_to(layer.inputs[0]), layer.frozen ? discarded_.data() : packed + place.weight,
      layer.frozen ? &discarded_[padded(layer.width)] : packed + place.bias);
}

void Tile::backward(float* packed) {
  for (std::size_t left = order_.size(); left > 0; --left) {
    const std::size_t i = order_[left - 1];
    Node& node = nodes_[i];
    if (!node.has_gradient || !node.takes_gradient || rows_of(i) == 0) continue;
    const Layer& layer = weights_.spec().layers[i];
    const Weights::Place& place = weights_.place(i);
    const MatrixView incoming = gradient(i);
    if (!is_fused(layer.activation)) {
      kernels::multiply_by_unfused_derivative(layer.activation, layer.constants[0], value(layer.inputs[0]), incoming);
    } else if (!node.derivative_applied && layer.activation != Activation::none) {
      kernels::multiply_by_derivative(layer.activation, value(i), incoming);
    }
    switch (layer.kind) {
      case LayerKind::dense:
      case LayerKind::convolution:
        product_backward(i, packed);
        break;
      case LayerKind::layer_norm:
        layer_norm_backward(i, packed);
        break;
      case LayerKind::add:
      case LayerKind::identity:
        for (const std::size_t input : layer.inputs) {
          const MatrixView outgoing = gradient(input);
          std::exchange(nodes_[input].has_gradient, true) ? kernels::add(outgoing, incoming, Activation::none, outgoing)
                                                          : kernels::copy_columns(incoming, outgoing);
        }
        break;
      case LayerKind::constant:
        kernels::add_column_sums(incoming, packed + place.bias);
        break;
      case LayerKind::embedding:
        for (std::size_t row = 0; row < incoming.rows; ++row)
          add_row(incoming[row], place.weights_in(packed)[nearest_place(value(layer.inputs[0])[row][0], layer.rows)],
                  layer.width);
        break;
      case LayerKind::batch_norm:
        kernels::batch_norm_backward({value(layer.inputs[0]), weights_.values().data() + place.weight, node.statistics},
                                     incoming, gradient_to_add_to(layer.inputs[0]), packed + place.weight,
                                     packed + place.bias);
        add_row(node.statistics[0], packed + place.statistics, 2 * padded(layer.width));
        packed[place.statistics + 2 * padded(layer.width)] += 1;
        break;
      case LayerKind::code: {
        const MatrixView outgoing = gradient_to_add_to(layer.inputs[0]);
        for (std::size_t row = 0; row < incoming.rows; ++row) {
          if (value(layer.inputs[1])[row][0] != 0) add_row(incoming[row], outgoing[row], layer.width);
        }
        break;
      }
      case LayerKind::bag:
        kernels::embed_bags_backward(items_, incoming, place.weights_in(packed));
        break;
      case LayerKind::gru:
        node.recurrence->backward(incoming, gradient_to_add_to(layer.inputs[0]), packed);
        break;
      case LayerKind::operation:
        operation_backward(i);
        break;
      default:
        set_backward(i);
    }
  }
}

}  // namespace rollick::native
