#pragma once

#include <vector>

#include "deploy/onnx/writer.h"
#include "deploy/rounding.h"
#include "nn/precision.h"

namespace rollick::onnx {

/// Adds a `frozen` network, and returns the value of each of its outputs. `input` is layer 0, less a recurrent
/// network's last column. Throws InputError for a layer that only training or a network of items has.
std::vector<Value> add_network(Writer& writer, const Network& network, const Value& input, Precision precision,
                               const ActivationSteps& steps);

}  // namespace rollick::onnx
