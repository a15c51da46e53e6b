#pragma once

#include "graph.h"
#include "nn/backend.h"

namespace rollick::libtorch {

/// The arguments are those of a Forward. `platform` and `options` outlive the result.
std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs, const Platform& platform,
                                          const ComputeOptions& options);

/// For a result of `make_inference` that has parameters of its own.
void set_parameters(Inference& inference, std::span<const float> parameters);

}  // namespace rollick::libtorch
