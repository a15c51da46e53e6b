#include "nn/native/recurrence.h"

#include <algorithm>

#include "kernels/elementwise.h"
#include "kernels/matmul.h"

namespace rollick::native {

Recurrence::Recurrence(const Weights& weights, std::size_t layer, std::size_t rows)
    : weights_(weights),
      layer_(layer),
      previous_(rows, weights.spec().layers[layer].width),
      recurrent_(rows, 3 * previous_.columns()),
      gates_(rows, 3 * padded(previous_.columns())) {}

kernels::GruStep Recurrence::step(Range rows) {
  return {std::span(sequences_.order).subspan(rows.first, rows.count), previous_.view().row_range(rows),
          recurrent_.view().row_range(rows), gates_.view().row_range(rows)};
}

void Recurrence::forward(ConstMatrixView network_input, ConstMatrixView input, MatrixView out) {
  const float* parameters = weights_.values().data();
  const Weights::Place& place = weights_.place(layer_);
  const std::size_t stored = weights_.spec().layers[layer_].first;
  sequences_.find(network_input);
  for (const Range rows : sequences_.steps) {
    for (std::size_t i = rows.first; i < rows.end(); ++i) {
      const std::size_t row = sequences_.order[i];
      std::copy_n(rows.first == 0 ? network_input[row] + stored : out[row - 1], out.columns, previous_[i]);
    }
    previous_.rows() == 1 ? weights_.multiply_row(layer_, previous_.view().row(0), recurrent_.view().row(0))
                          : kernels::matmul({.a = previous_.view().row_range(rows),
                                             .b = place.weights_in(parameters),
                                             .c = recurrent_.view().row_range(rows),
                                             .bias = parameters + place.bias});
    kernels::gru_step(step(rows), input, out);
  }
}

void Recurrence::backward(MatrixView gradient, MatrixView input_gradient, float* packed) {
  if (previous_gradient_.rows() == 0) {  // Inference never needs these.
    previous_gradient_ = Matrix(previous_.rows(), previous_.columns());
    recurrent_gradient_ = Matrix(recurrent_.rows(), recurrent_.columns());
  }
  for (std::size_t left = sequences_.steps.size(); left > 0; --left) {
    const Range rows = sequences_.steps[left - 1];
    const kernels::GruGradients to{input_gradient, previous_gradient_.view().row_range(rows),
                                   recurrent_gradient_.view().row_range(rows)};
    kernels::gru_step_backward(step(rows), gradient, to);
    if (rows.first == 0) break;
    kernels::matmul({.a = to.recurrent, .b = weights_.transposed(layer_), .c = to.previous, .accumulate = true});
    for (std::size_t i = 0; i < rows.count; ++i)
      kernels::add_columns(to.previous.row_range({i, 1}),
                           gradient.row_range({sequences_.order[rows.first + i] - 1, 1}));
  }
  const ConstMatrixView gradients = recurrent_gradient_.view().top(gradient.rows);
  kernels::add_column_sums(gradients, packed + weights_.place(layer_).bias);
  kernels::matmul({.a = previous_.view().top(gradient.rows),
                   .b = gradients,
                   .c = weights_.place(layer_).weights_in(packed),
                   .transpose_a = true,
                   .accumulate = true});
}

}  // namespace rollick::native
