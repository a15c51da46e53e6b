#include "core/os/hardware.h"

#include <array>

#include "core/compiler.h"

#if ROLLICK_X86 && !ROLLICK_MSVC
#include <cpuid.h>
#endif

#include "core/os/library.h"
#include "core/os/system.h"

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
  const std::optional<Library> cuda = started_driver(on_windows ? "nvcuda.dll" : "libcuda.so.1", "cuInit", 0U);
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

#if ROLLICK_X86
/// The registers eax, ebx, ecx and edx. They are zeros for a leaf that the processor lacks.
std::array<unsigned, 4> read_cpuid(unsigned leaf, unsigned part) {
  std::array<unsigned, 4> words{};
#if ROLLICK_MSVC
  if (leaf == 0 || leaf <= read_cpuid(0, 0)[0]) __cpuidex(reinterpret_cast<int*>(words.data()), leaf, part);
#else
  auto& [a, b, c, d] = words;
  __get_cpuid_count(leaf, part, &a, &b, &c, &d);
#endif
  return words;
}

/// A bit for each kind of register that the system saves when it switches threads.
std::uint64_t saved_registers() {
#if ROLLICK_MSVC
  return _xgetbv(0);
#else
  unsigned low = 0;
  asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
#endif
}
#endif

DotInstructions find_dot_instructions() {
  DotInstructions found;
#if ROLLICK_X86
  const auto has = [](unsigned word, int bit) { return (word >> bit & 1) != 0; };
  const std::uint64_t saved = has(read_cpuid(1, 0)[2], 27) ? saved_registers() : 0;
  const std::array leaves{read_cpuid(7, 0), read_cpuid(7, 1)};  // Leaf 7 has the newer features, in two parts.
  const bool avx2 = (saved & 0x06) == 0x06 && has(leaves[0][1], 5);
  const bool avx512 = (saved & 0xe6) == 0xe6 && has(leaves[0][1], 16);
  found.avx512_vnni = avx512 && has(leaves[0][2], 11);
  found.avx512_bf16 = avx512 && has(leaves[1][0], 5);
  found.avx_vnni = avx2 && has(leaves[1][0], 4);
  found.amx = has(leaves[0][3], 22) && has(leaves[0][3], 25);
#endif
  return found;
}

}  // namespace

const DotInstructions& dot_instructions() {
  static const DotInstructions found = find_dot_instructions();
  return found;
}

const std::vector<Gpu>& gpus() {
  static const std::vector<Gpu> found = find_gpus();
  return found;
}

std::optional<double> utilization_of(const Gpu& gpu) {
  static const std::optional<Library> nvml =
      started_driver(on_windows ? "nvml.dll" : "libnvidia-ml.so.1", "nvmlInit_v2");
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
