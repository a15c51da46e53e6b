#pragma once

// The machine's hardware. Drivers are loaded only when asked about, and only if they are there.

#include <optional>
#include <string>
#include <vector>

namespace rollick {

std::string processor_name();

/// The instructions for bf16 and int8 products that the processor has.
struct DotInstructions {
  bool amx = false;
  bool avx512_bf16 = false;
  bool avx512_vnni = false;
  bool avx_vnni = false;
};

const DotInstructions& dot_instructions();

/// Asks the system for the use of AMX. If it agrees, every signal stack of the process must have room for AMX's
/// registers.
bool claim_amx();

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
