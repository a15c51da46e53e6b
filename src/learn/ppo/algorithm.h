#pragma once

#include <memory>

#include "learn/learner.h"
#include "learn/ppo/options.h"

namespace rollick {

std::unique_ptr<Algorithm> make_ppo();

/// An Algorithm's `bytes` and `workload`, for any that learns from a RolloutBuffer.
double rollout_bytes(const PpoOptions& options, const EnvSource& env, std::size_t threads);
Workload rollout_workload(const PpoOptions& options, const EnvSource& env, std::size_t threads);

}  // namespace rollick
