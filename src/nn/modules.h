#pragma once

// Devices by name, and the optional modules that have them.

#include <memory>
#include <string>
#include <vector>

#include "core/os/files.h"
#include "nn/device.h"

namespace rollick {

inline constexpr const char* automatic_device = "auto";

/// A device's name in full, so that "cuda" is "cuda:0"; "auto" stays. Throws InputError for an unknown device.
std::string full_device_name(const std::string& name);

/// Loads the device's module, if need be. The device lives as long as the process. Throws InputError, saying what is
/// missing.
const Device& find_device(const std::string& name, const ComputeOptions& options = {});

/// The first GPU of each kind that has both its hardware and its module. Loads no module.
std::vector<std::string> available_gpus();

/// "cpu", and then every other device that has both its hardware and its module. Loads no module.
std::vector<std::string> available_devices();

/// The libraries that devices' speed depends on.
std::vector<Path> device_libraries();

/// What a module's `rollick_module` is given. The number goes up when Device, or anything that it takes, changes.
struct ModuleHost {
  const char* build = ROLLICK_VERSION " 2";
  std::string name{};
  int index = 0;
  ComputeOptions options{};
  std::unique_ptr<Device> device{};  ///< For the module to set.
  std::string refusal{};             ///< If the module sets no device, why: "which was built for another torch".
};

}  // namespace rollick
