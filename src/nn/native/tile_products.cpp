// The passes of dense layers and convolutions.

#include <algorithm>

#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "nn/native/tile.h"

namespace rollick::native {

bool Tile::is_sparse(std::size_t layer) const {
  const Layer& each = weights_.spec().layers[layer];
  return each.activation == Activation::relu || each.kind == LayerKind::one_hot;
}

void Tile::dense_forward(std::size_t index, MatrixView out) {
  const Layer& layer = weights_.spec().layers[index];
  const Weights::Place& place = weights_.place(index);
  const float* parameters = weights_.values().data();
  const kernels::Product product{.a = value(layer.inputs[0]),
                                 .b = place.weights_in(parameters),
                                 .c = out,
                                 .a_is_sparse = is_sparse(layer.inputs[0]),
                                 .bias = parameters + place.bias,
                                 .activation = layer.activation};
  if (place.thin) {
    kernels::thin_matmul(product.a, product.b, product.bias, out);
    if (layer.activation != Activation::none) kernels::activate(out, layer.activation, out);
  } else if (const Weights::Low* low = weights_.low(index)) {
    kernels::low_matmul(product, low->forward, low_scratch_);
  } else if (capacity_ == 1 && nodes_[index].extent.kind == Extent::Kind::row) {
    const kernels::LowMatrix* in_int8 = weights_.int8_weights(index);
    in_int8 != nullptr ? kernels::multiply_row_by_int8(product, *in_int8, low_scratch_)
                       : weights_.multiply_row(index, product.a.row(0), out.row(0));
  } else if (!nodes_[layer.inputs[0]].is_observation || out.rows == 0 || !kernels::sparse_matmul(product)) {
    kernels::matmul(product);
  }
}

void Tile::make_stream(std::size_t layer) {
  constexpr std::size_t floats_in_cache = 65'536;
  const std::size_t cells = nodes_[layer].extent.count();
  const std::size_t planes = weights_.spec().layers[layer].width;
  const std::size_t grids = std::clamp<std::size_t>(floats_in_cache / (cells * planes), 1, capacity_);
  nodes_[layer].value = Matrix(grids * cells, planes, Matrix::Rows::tight);
}

template <typename Visit>
void Tile::for_each_input_part(std::size_t index, const Visit& visit) {
  const std::size_t source = weights_.spec().layers[index].inputs[0];
  if (!nodes_[source].is_streamed) return visit(value(source), Range{0, rows_of(index)});
  const MatrixView room = nodes_[source].value;
  const kernels::ConvolutionIndex::Direction& cells = nodes_[index].cell_index.forward;
  for (Range grids; grids.end() < input_.rows;) {
    grids = {grids.end(), std::min(room.rows / cells.sources, input_.rows - grids.end())};
    const MatrixView part = room.top(grids.count * cells.sources);
    widen_grids(source, grids.first, part);
    visit(part, Range{grids.first * cells.targets, grids.count * cells.targets});
  }
}

void Tile::convolution_forward(std::size_t index, MatrixView out) {
  const Weights::Place& place = weights_.place(index);
  const float* parameters = weights_.values().data();
  const Weights::Low* low = weights_.low(index);
  const kernels::ConvolutionIndex::Direction& forward = nodes_[index].cell_index.forward;
  for_each_input_part(index, [&](ConstMatrixView input, Range rows) {
    const kernels::Product product{.a = input,
                                   .b = place.weights_in(parameters),
                                   .c = out.row_range(rows),
                                   .bias = parameters + place.bias,
                                   .activation = weights_.spec().layers[index].activation};
    low != nullptr ? kernels::low_convolve(forward, product, low->forward, low_scratch_)
                   : kernels::convolve(forward, product);
  });
}

void Tile::add_weight_gradient(std::size_t index, MatrixView weights) {
  const Layer& layer = weights_.spec().layers[index];
  const ConstMatrixView incoming = gradient(index);
  const Weights::Low* low = weights_.low(index);
  if (layer.kind == LayerKind::convolution) {
    const kernels::ConvolutionIndex& cell_index = nodes_[index].cell_index;
    return for_each_input_part(index, [&](ConstMatrixView input, Range rows) {
      low != nullptr
          ? kernels::low_add_tap_gradients(cell_index, input, incoming.row_range(rows), weights, low_scratch_)
          : kernels::add_tap_gradients(cell_index, input, incoming.row_range(rows), weights);
    });
  }
  const bool thin = weights_.place(index).thin;
  const ConstMatrixView input = value(layer.inputs[0]);
  const kernels::Product product{.a = thin ? incoming : input,
                                 .b = thin ? input : incoming,
                                 .c = weights,
                                 .transpose_a = true,
                                 .a_is_sparse = is_sparse(thin ? index : layer.inputs[0]),
                                 .accumulate = true};
  if (low == nullptr) return kernels::matmul(product);
  kernels::pack_low(incoming, low->forward.precision, low_gradient_);
  kernels::low_matmul(product, low_gradient_, low_scratch_);
}

void Tile::product_backward(std::size_t index, float* packed) {
  const Layer& layer = weights_.spec().layers[index];
  const std::size_t source = layer.inputs[0];
  const ConstMatrixView incoming = gradient(index);
  if (!layer.frozen) {
    kernels::add_column_sums(incoming, packed + weights_.place(index).bias);
    add_weight_gradient(index, weights_.place(index).weights_in(packed));
  }
  Node& below = nodes_[source];
  if (!below.takes_gradient) return;

  below.derivative_applied = below.first_reader == index && is_fused(weights_.spec().layers[source].activation);
  const kernels::Product back{
      .a = incoming,
      .b = weights_.transposed(index),
      .c = gradient(source),
      .a_is_sparse = is_sparse(index),
      .accumulate = below.has_gradient,
      .activation = below.derivative_applied ? weights_.spec().layers[source].activation : Activation::none,
      .derivative_at = value(source)};
  const Weights::Low* low = weights_.low(index);
  const kernels::ConvolutionIndex::Direction& backward = nodes_[index].cell_index.backward;
  if (layer.kind == LayerKind::convolution) {
    low != nullptr ? kernels::low_convolve(backward, back, low->backward, low_scratch_)
                   : kernels::convolve(backward, back);
  } else {
    low != nullptr ? kernels::low_matmul(back, low->backward, low_scratch_) : kernels::matmul(back);
  }
  below.has_gradient = true;
}

}  // namespace rollick::native
