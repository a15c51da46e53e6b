#pragma once

// The machine's hardware. Drivers are loaded only when asked about, and only if they are there.

#include <optional>
#include <string>
#include <vector>

namespace rollick {

std::string processor_name();

struct Gpu {
  std::string name;
  std::string bus;
};

/// NVIDIA GPUs, in CUDA's order.
const std::vector<Gpu>& gpus();

/// The share of NVML's last sample period in which the GPU ran a kernel.
std::optional<double> utilization_of(const Gpu& gpu);

/// Whether the system has Apple's Metal Performance Shaders.
bool has_metal();

}  // namespace rollick
