#pragma once

// States on which to compare, calibrate or time a policy.

#include <cstdint>

#include "deploy/rounding.h"
#include "envs/env_source.h"
#include "policy/policy.h"
#include "rollick/runner.h"

namespace rollick {

/// Some thousands that the policy comes to when it samples its actions. With no env, random ones that fit its spaces.
CalibrationSet calibration_set(const Policy& policy, const EnvSource* env, std::uint64_t seed);

/// Of a runner on this thread, over random observations for about so long.
Latency runner_latency(Policy policy, double seconds);

}  // namespace rollick
