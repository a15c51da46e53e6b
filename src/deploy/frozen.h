#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/network_spec.h"
#include "nn/precision.h"

namespace rollick {

/// A network as it is deployed: only what `outputs` need, in their order, with BatchNorms folded in and the weights
/// rounded. Throws InputError.
Network frozen(const NetworkSpec& spec, std::span<const float> parameters, const std::vector<std::string>& outputs,
               Precision precision);

}  // namespace rollick
