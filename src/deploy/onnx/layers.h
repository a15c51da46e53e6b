#pragma once

#include <vector>

#include "deploy/onnx/writer.h"
#include "deploy/rounding.h"
#include "nn/precision.h"

namespace rollick::onnx {

/// The network's input, with the observation's bytes taken out of it.
struct Inputs {
  Value numbers{};
  Value bytes{};
  std::size_t byte_columns = 0;  ///< That they had in the input.
};

/// Adds a `frozen` network, and returns the value of each of its outputs. `input` is layer 0, less a recurrent
/// network's last column. Throws InputError for a layer that only training or a network of items has.
std::vector<Value> add_network(Writer& writer, const Network& network, const Inputs& inputs, Precision precision,
                               const ActivationSteps& steps);

}  // namespace rollick::onnx
