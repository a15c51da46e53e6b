#pragma once

#include <memory>

#include "learn/off_policy/objective.h"

namespace rollick {

/// It acts in an env, and learns from a replay of what followed. The options and the objective outlive it.
std::unique_ptr<Learner> make_online_learner(const OffPolicyOptions& options, const Objective& objective,
                                             const LearnerContext& context);

/// It learns from the context's data alone, and counts each update as a step. With no data, it must be loaded.
std::unique_ptr<Learner> make_offline_learner(const OffPolicyOptions& options, const Objective& objective,
                                              const LearnerContext& context);

}  // namespace rollick
