#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/gru.h"
#include "nn/native/weights.h"
#include "nn/sequences.h"

namespace rollick::native {

/// Runs one GRU through the sequences of a tile, all of them a step at a time.
class Recurrence {
 public:
  Recurrence(const Weights& weights, std::size_t layer, std::size_t rows);

  /// `network_input` holds the states that sequences start from.
  void forward(ConstMatrixView network_input, ConstMatrixView input, MatrixView out);

  /// Adds to `input_gradient` and `packed`. It changes `gradient`, as each step passes its own to the one before.
  void backward(MatrixView gradient, MatrixView input_gradient, float* packed);

 private:
  kernels::GruStep step(Range rows);

  const Weights& weights_;
  std::size_t layer_;
  Sequences sequences_;
  Matrix previous_;  ///< This and the rest are in the order of the steps.
  Matrix recurrent_;
  Matrix gates_;
  Matrix previous_gradient_;
  Matrix recurrent_gradient_;
};

}  // namespace rollick::native
