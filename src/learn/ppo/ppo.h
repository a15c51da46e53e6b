#pragma once

#include <memory>

#include "learn/ppo/rollout_learner.h"

namespace rollick {

/// Proximal policy optimisation (Schulman et al., 2017) with the clipped objective. `options` must be finalised.
std::unique_ptr<RolloutLearner> make_ppo_learner(const PpoOptions& options, const LearnerContext& context);

}  // namespace rollick
