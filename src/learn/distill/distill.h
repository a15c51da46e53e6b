#pragma once

#include <memory>

#include "learn/learner.h"

namespace rollick {

inline constexpr const char* distill_name = "distill";

/// Throws InputError, starting with `source`, unless the policy can teach.
void check_teacher(const Policy& teacher, const std::string& source);

/// A student acts, and learns what its teacher would have done in the states that it comes to.
std::unique_ptr<Algorithm> make_distillation();

}  // namespace rollick
