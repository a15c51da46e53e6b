#pragma once

#include "deploy/onnx/writer.h"
#include "nn/network_spec.h"

namespace rollick::onnx {

Value add_activation(Writer& out, const Layer& layer, const Value& x);

/// Throws InputError for an operation that only a loss has.
Value add_operation(Writer& out, const Layer& layer, const Value& x, const Value& y);

}  // namespace rollick::onnx
