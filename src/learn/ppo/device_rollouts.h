#pragma once

#include "learn/ppo/rollout_buffer.h"

namespace rollick {

/// Why these rollouts cannot be on any device; empty if they can be on one that `can_step` the env.
std::string device_obstacle(const PpoOptions& options, const EnvSource& env);

/// Rollouts whose envs step on the backend's device, and whose rows never leave it.
std::unique_ptr<RolloutBuffer> make_device_rollouts(const PpoOptions& options, const LearnerContext& context,
                                                    Backend& backend, Collective& collective, Normalizer normalizer);

}  // namespace rollick
