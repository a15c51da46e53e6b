// The passes of dense layers, and the backward pass of convolutions.

#include <array>

#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "nn/native/tile.h"

namespace rollick::native {

bool Tile::is_sparse(std::size_t layer) const {
  const Layer& each = weights_.spec().layers[layer];
  return each.activation == Activation::relu || each.kind == LayerKind::one_hot;
}

void Tile::dense_forward(std::size_t index, MatrixView out) {
  static constexpr std::array<float, padded(kernels::thin_columns)> zeros{};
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
    if (layer.activation != Activation::none)
      kernels::add(out, {zeros.data(), out.rows, out.columns, 0}, layer.activation, out);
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

void Tile::product_backward(std::size_t index, float* packed) {
  const std::size_t source = weights_.spec().layers[index].inputs[0];
  const Weights::Place& place = weights_.place(index);
  const ConstMatrixView input = value(source);
  const ConstMatrixView incoming = gradient(index);
  const Weights::Low* low = weights_.low(index);
  const bool slides = weights_.spec().layers[index].kind == LayerKind::convolution;
  if (!weights_.spec().layers[index].frozen) {
    kernels::add_column_sums(incoming, packed + place.bias);
    const kernels::Product of_weights{.a = place.thin ? incoming : input,
                                      .b = place.thin ? input : incoming,
                                      .c = place.weights_in(packed),
                                      .transpose_a = true,
                                      .a_is_sparse = is_sparse(place.thin ? index : source),
                                      .accumulate = true};
    if (low != nullptr) {
      kernels::pack_low(incoming, low->forward.precision, low_gradient_);
      kernels::low_matmul(of_weights, low_gradient_, low_scratch_);
    } else {
      slides ? kernels::add_tap_gradients(nodes_[index].cell_index, input, incoming, of_weights.c)
             : kernels::matmul(of_weights);
    }
  }
  Node& below = nodes_[source];
  if (!below.takes_gradient) return;

  below.derivative_applied = below.first_reader == index;
  const kernels::Product back{
      .a = incoming,
      .b = weights_.transposed(index),
      .c = gradient(source),
      .a_is_sparse = is_sparse(index),
      .accumulate = below.has_gradient,
      .activation = below.derivative_applied ? weights_.spec().layers[source].activation : Activation::none,
      .derivative_at = input};
  if (low != nullptr) {
    kernels::low_matmul(back, low->backward, low_scratch_);
  } else {
    slides ? kernels::convolve_back(nodes_[index].cell_index, back) : kernels::matmul(back);
  }
  below.has_gradient = true;
}

}  // namespace rollick::native
