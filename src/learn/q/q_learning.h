#pragma once

#include <memory>

#include "learn/learner.h"

namespace rollick {

/// Tabular Q-learning, for one agent or many.
std::unique_ptr<Algorithm> make_q_learning();

}  // namespace rollick
