#pragma once

#include <cuda_runtime_api.h>

#include "torch/elements.h"

namespace rollick::cuda {

/// `count` is at least 1. Returns CUDA's status for the launch.
[[nodiscard]] cudaError_t launch(const libtorch::Kernel& kernel, std::size_t count, cudaStream_t stream);

}  // namespace rollick::cuda
