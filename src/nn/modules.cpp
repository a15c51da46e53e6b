#include "nn/modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/modules.h"
#include "core/os/hardware.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::string_view cuda_prefix = "cuda:";

Module device_module(const std::string& name) { return {name, "torch"}; }
bool is_built(const std::string& module) { return device_module(module).is_built(); }

void require_hardware(const std::string& name, int index) {
  if (name == "mps" && !has_metal())
    throw InputError("the device mps is an Apple GPU, and this machine has none; try --device auto");
  if (!name.starts_with(cuda_prefix) || index < std::ssize(gpus())) return;
  throw InputError(
      gpus().empty()
          ? fmt::format("the device {} is an NVIDIA GPU, and CUDA's driver is missing or sees none; try --device auto",
                        name)
          : fmt::format("there is no device {}; the last GPU is cuda:{}", name, gpus().size() - 1));
}

std::unique_ptr<Device> load_device(const std::string& name, const ComputeOptions& options) {
  const bool cuda = name.starts_with(cuda_prefix);
  ModuleHost host{.name = name, .index = cuda ? std::stoi(name.substr(cuda_prefix.size())) : 0, .options = options};
  require_hardware(name, host.index);
  Module module = device_module(cuda ? "cuda" : "torch");
  module.needed_by = "the device " + name;
  module.advice = cuda ? " with a Python that has torch for CUDA" : " with a Python that has torch";
  module.enter(host);
  if (!host.device) throw host.refusal.empty() ? module.mismatch() : module.refusal(host.refusal);
  return std::move(host.device);
}

}  // namespace

std::string full_device_name(const std::string& name) {
  const std::vector<std::string> names{automatic_device, "cpu", "torch-cpu", "cuda", "mps"};
  if (name == "cuda") return "cuda:0";
  if (std::ranges::find(names, name) != names.end()) return name;
  if (!name.starts_with(cuda_prefix))
    throw InputError(fmt::format("unknown device {}; {}", in_quotes(name), name_hint(name, names)));
  const std::string number = name.substr(cuda_prefix.size());
  if (number.empty() || number.size() > 3 || number.find_first_not_of("0123456789") != std::string::npos)
    throw InputError(fmt::format("unknown device {}; a GPU is cuda:0, cuda:1 and so on", in_quotes(name)));
  return fmt::format("cuda:{}", std::stoi(number));
}

const Device& find_device(const std::string& name, const ComputeOptions& options) {
  struct Loaded {
    ComputeOptions options;
    std::unique_ptr<Device> device;
  };
  const std::string full = full_device_name(name);
  if (full == "cpu" || full == automatic_device) {
    const bool in_bf16 = options.precision == "bf16" && kernels::has_instructions(kernels::LowPrecision::bf16);
    return in_bf16 ? native_device_in(kernels::LowPrecision::bf16) : native_device();
  }
  static std::mutex mutex;
  static auto* const loaded = new std::vector<Loaded>();  // Never freed: at exit, a driver may be gone first.
  const std::lock_guard lock(mutex);
  for (const Loaded& each : *loaded) {
    if (each.device->name() == full && each.options == options) return *each.device;
  }
  return *loaded->emplace_back(Loaded{options, load_device(full, options)}).device;
}

std::vector<std::string> available_gpus() {
  std::vector<std::string> names;
  if (is_built("cuda") && !gpus().empty()) names.emplace_back("cuda:0");
  if (is_built("torch") && has_metal()) names.emplace_back("mps");
  return names;
}

std::vector<std::string> available_devices() {
  std::vector<std::string> names = available_gpus();
  if (is_built("torch")) names.insert(names.begin(), "torch-cpu");
  names.insert(names.begin(), "cpu");
  return names;
}

std::vector<Path> device_libraries() {
  std::vector<Path> paths{runtime_library()};
  for (const char* module : {"torch", "cuda"}) {
    if (is_built(module)) paths.push_back(device_module(module).path());
  }
  return paths;
}

}  // namespace rollick
