#pragma once

#include "learn/ppo/rollout_buffer.h"

namespace rollick {

/// Rollouts whose envs step on the run's threads.
std::unique_ptr<RolloutBuffer> make_host_rollouts(const PpoOptions& options, const LearnerContext& context,
                                                  Backend& backend, Collective& collective, Normalizer normalizer);

}  // namespace rollick
