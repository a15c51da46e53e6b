#pragma once

#include "learn/ppo/device_envs.h"
#include "platform.h"

namespace rollick::libtorch {

/// The parts of a backend that its envs use. They outlive the envs.
struct LearnerOnDevice {
  const NetworkSpec& network;
  const Tensor& parameters;
  Tensor& dataset;  ///< The envs put their rollout here.
};

std::unique_ptr<DeviceEnvs> make_device_envs(const DeviceEnvsRequest& request, const LearnerOnDevice& learner,
                                             const Platform& platform, const ComputeOptions& options);

}  // namespace rollick::libtorch
