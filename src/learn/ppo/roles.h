#pragma once

#include <memory>
#include <vector>

#include "learn/learner.h"
#include "learn/ppo/options.h"

namespace rollick {

/// Independent PPO for an env whose agents have different roles: a learner for each role, with the options for that
/// role, all playing in the same envs.
std::unique_ptr<Learner> make_role_learners(const std::vector<PpoOptions>& options, const LearnerContext& context);

}  // namespace rollick
