#pragma once

#include "nn/network_spec.h"

namespace rollick {

/// The same function for inference, with each BatchNorm's running statistics folded into the dense layer before it.
/// Throws InputError if that layer is used in some other way too.
Network fold_batch_norms(const NetworkSpec& spec, std::span<const float> parameters);

}  // namespace rollick
