#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/advantages.h"
#include "kernels/dot_products.h"
#include "nn/backend.h"

namespace rollick {

class Collective;
class ThreadPool;

namespace detail {
struct DeviceEnv;
}

/// The threads and the collective outlive the backend.
struct BackendRequest {
  const NetworkSpec& spec;
  std::span<const float> parameters;
  ThreadPool& threads;
  Collective& collective;
};

/// How LibTorch computes. The native backend heeds only a precision of bf16.
struct ComputeOptions {
  std::string precision = "tf32";
  bool recompute = false;  ///< Keep few activations, and work the rest out again in the backward pass.
  bool graphs = true;

  bool operator==(const ComputeOptions&) const = default;
};

struct DeviceUse {
  double memory = 0;  ///< Bytes that the allocator holds.
  double peak_memory = 0;
  std::optional<double> utilization{};
};

/// A place where work runs. Any thread may use it.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  bool is_native() const { return name() == "cpu"; }

  virtual std::unique_ptr<Backend> make_backend(const BackendRequest& request) const = 0;

  /// Forward passes through fixed parameters, which the result copies unless they are a table.
  virtual std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                                    const std::vector<std::string>& outputs) const = 0;

  /// Gives new parameters to `inference`, which is null or came from this device for this network and these outputs.
  /// A GPU keeps its stream and its graphs.
  virtual void renew_inference(std::unique_ptr<Inference>& inference, const NetworkSpec& spec,
                               std::span<const float> parameters, const std::vector<std::string>& outputs) const {
    inference = make_inference(spec, parameters, outputs);
  }

  /// Whether its backends can keep whole rollouts of this env.
  virtual bool can_step(const detail::DeviceEnv& /*env*/) const { return false; }

  /// Whether the device keeps working while the calling thread does something else.
  virtual bool is_asynchronous() const { return false; }

  /// Nothing, unless the device has memory of its own.
  virtual std::optional<DeviceUse> use() const { return std::nullopt; }

  /// Whether it can estimate advantages. The arrays are the host's.
  virtual bool has_kernels() const { return true; }
  virtual void estimate_advantages(const kernels::Trajectories& rollout, float gamma, float lambda,
                                   MatrixView advantages) const = 0;
};

const Device& native_device();

/// The same with products in low precision, whether or not the machine has the instructions. In int8 it only acts.
const Device& native_device_in(kernels::LowPrecision precision);

inline constexpr const char* no_int8_instructions =
    "this processor has no instructions for int8, so it searches in fp32";

/// Where each part of training runs.
struct Devices {
  const Device* acting = &native_device();
  const Device* learning = &native_device();
  const Device* advantages = &native_device();
  bool envs_too = false;  ///< PPO's envs step on the device of all three.
};

}  // namespace rollick
