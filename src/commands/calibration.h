#pragma once

// States on which to compare, calibrate or time a policy.

#include <cstdint>

#include "deploy/rounding.h"
#include "envs/env_source.h"
#include "policy/policy.h"
#include "rollick/runner.h"

namespace rollick {

/// Some thousands of states that the policy reaches by sampling actions. With no env, random states that fit its
/// spaces.
CalibrationSet calibration_set(const Policy& policy, const EnvSource* env, std::uint64_t seed);

/// A runner's latency on this thread, over random observations for about `seconds`.
Latency runner_latency(Policy policy, double seconds);

}  // namespace rollick
