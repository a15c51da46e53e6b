#pragma once

#include <memory>

#include "learn/learner.h"

namespace rollick {

std::unique_ptr<Algorithm> make_muzero();

}  // namespace rollick
