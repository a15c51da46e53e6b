#pragma once

#include "nn/modules.h"
#include "platform.h"

namespace rollick::libtorch {

std::unique_ptr<Device> make_device(std::string name, std::unique_ptr<Platform> platform, ComputeOptions options);

/// For a module's `rollick_module`: gives the host its device, if the module fits the program and the LibTorch that it
/// was loaded with. `make` throws InputError if the device cannot be used.
void offer_device(ModuleHost& host, const std::function<std::unique_ptr<Platform>()>& make);

}  // namespace rollick::libtorch
