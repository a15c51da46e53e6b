#pragma once

#include <cuda_runtime_api.h>

#include "torch/elements.h"

namespace rollick::cuda {

/// `count` is at least 1. Returns CUDA's status for the launch.
[[nodiscard]] cudaError_t launch(const libtorch::Kernel& kernel, std::size_t count, cudaStream_t stream);

/// The env's own launcher, or this module's for an env that ships with rollick. Null if there is neither.
detail::CudaLauncher launcher_for(const detail::DeviceEnv& env);

}  // namespace rollick::cuda
