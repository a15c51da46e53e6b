#pragma once

#include "graph.h"
#include "nn/backend.h"

namespace rollick::libtorch {

/// The result reads `flat` in place, on the device. The network has no BatchNorm. `platform` and `options` outlive it.
std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs, const Platform& platform,
                                          const ComputeOptions& options);

}  // namespace rollick::libtorch
