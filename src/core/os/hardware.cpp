#include "core/os/hardware.h"

#include <array>
#include <fstream>

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "core/os/library.h"
#include "core/text.h"

namespace rollick {
namespace {

/// Both CUDA's driver and NVML return 0 for success.
template <typename... Arguments>
bool driver_call(const std::optional<Library>& driver, const char* name, Arguments... arguments) {
  auto* function = driver ? driver->find<int(Arguments...)>(name) : nullptr;
  return function != nullptr && function(arguments...) == 0;
}

template <typename... Arguments>
std::optional<Library> started_driver(const char* file, const char* start, Arguments... arguments) {
  std::optional<Library> driver = Library::of_system(file);
  if (driver) driver->keep_loaded();
  return driver_call(driver, start, arguments...) ? driver : std::nullopt;
}

std::vector<Gpu> find_gpus() {
  constexpr int length = 255;
  const std::optional<Library> cuda = started_driver("libcuda.so.1", "cuInit", 0U);
  std::vector<Gpu> found;
  int count = 0;
  if (!driver_call(cuda, "cuDeviceGetCount", &count)) return found;
  for (int i = 0; i < count; ++i) {
    int device = 0;
    std::array<char, length + 1> name{};
    std::array<char, length + 1> bus{};
    if (!driver_call(cuda, "cuDeviceGet", &device, i) ||
        !driver_call(cuda, "cuDeviceGetName", name.data(), length, device) ||
        !driver_call(cuda, "cuDeviceGetPCIBusId", bus.data(), length, device))
      break;
    found.push_back({name.data(), bus.data()});
  }
  return found;
}

DotInstructions find_dot_instructions() {
  DotInstructions found;
#if defined(__x86_64__)
  std::array<std::array<unsigned, 4>, 2> leaves{};  // Leaf 7 of CPUID has the newer features, in two parts.
  for (unsigned part = 0; part < leaves.size(); ++part) {
    auto& [a, b, c, d] = leaves[part];
    __get_cpuid_count(7, part, &a, &b, &c, &d);
  }
  const auto has = [](unsigned word, int bit) { return (word >> bit & 1) != 0; };
  found.avx512_vnni = __builtin_cpu_supports("avx512f") && has(leaves[0][2], 11);
  found.avx512_bf16 = __builtin_cpu_supports("avx512f") && has(leaves[1][0], 5);
  found.avx_vnni = __builtin_cpu_supports("avx2") && has(leaves[1][0], 4);
  found.amx = has(leaves[0][3], 22) && has(leaves[0][3], 25);
#endif
  return found;
}

}  // namespace

bool claim_amx() {
#if defined(__linux__) && defined(__x86_64__)
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

const DotInstructions& dot_instructions() {
  static const DotInstructions found = find_dot_instructions();
  return found;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  std::vector<std::string> parts;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (line.starts_with("model") || line.starts_with("CPU part"))
      parts.emplace_back(trimmed(std::string_view(line).substr(line.find(':') + 1)));
  }
  return parts.size() == 2 ? parts[1] + ", model " + parts[0] : joined(parts, ", ");
}

const std::vector<Gpu>& gpus() {
  static const std::vector<Gpu> found = find_gpus();
  return found;
}

std::optional<double> utilization_of(const Gpu& gpu) {
  static const std::optional<Library> nvml = started_driver("libnvidia-ml.so.1", "nvmlInit_v2");
  void* device = nullptr;
  std::array<unsigned, 2> percent{};  // Of kernels, and of memory traffic.
  if (!driver_call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", gpu.bus.c_str(), &device) ||
      !driver_call(nvml, "nvmlDeviceGetUtilizationRates", device, percent.data()))
    return std::nullopt;
  return percent[0] / 100.0;
}

bool has_metal() {
  return Library::of_system("/System/Library/Frameworks/MetalPerformanceShaders.framework/MetalPerformanceShaders")
      .has_value();
}

}  // namespace rollick
