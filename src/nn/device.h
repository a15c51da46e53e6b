#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nn/backend.h"

namespace rollick {

class Collective;
class ThreadPool;

/// The threads and the collective outlive the backend.
struct BackendRequest {
  const NetworkSpec& spec;
  std::span<const float> parameters;
  ThreadPool& threads;
  Collective& collective;
  bool recompute = false;  ///< Keep few activations, and work the rest out again in the backward pass.
};

/// A place where networks run. It lives as long as the process.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::unique_ptr<Backend> make_backend(const BackendRequest& request) const = 0;

  /// Forward passes through fixed parameters, of which it keeps its own copy unless they are a table.
  virtual std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                                    const std::vector<std::string>& outputs) const = 0;
};

const Device& native_device();

std::vector<std::string> device_names();

/// Loads the module that has it, if need be. Throws InputError, saying how to get that module.
const Device& find_device(const std::string& name);

/// What a module's `rollick_module` is given. The number goes up when Device, or anything that it takes, changes.
struct ModuleHost {
  const char* build = ROLLICK_VERSION " 1";
  const Device* device = nullptr;  ///< For the module to set, or else
  std::string refusal{};           ///< why it cannot.
};

}  // namespace rollick
