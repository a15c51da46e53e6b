#pragma once

#include "kernels/dot_products.h"
#include "nn/network_spec.h"

namespace rollick {

/// Whether `auto` should take this precision for a network on the device cpu: the layers that take it hold much of the
/// network's arithmetic, and this machine multiplies clearly faster in it. Timing that takes a millisecond or two.
bool pays_for(const NetworkSpec& network, kernels::LowPrecision precision);

}  // namespace rollick
