#pragma once

// What the machine has. Drivers are loaded only when asked about, and only if they are there.

#include <optional>
#include <string>
#include <vector>

namespace rollick {

std::string processor_name();

struct Gpu {
  std::string name;
  std::string bus;
};

/// NVIDIA's, in CUDA's order.
const std::vector<Gpu>& gpus();

/// The share of the last moment in which it ran a kernel, by NVML.
std::optional<double> utilization_of(const Gpu& gpu);

/// Whether the system has Apple's Metal Performance Shaders.
bool has_metal();

}  // namespace rollick
