#pragma once

#include "learn/ppo/options.h"

namespace rollick {

/// Narrows every layer of the options' network by one factor, until it has at most so many parameters or can lose no
/// more.
void shrink(PpoOptions& options, const EnvInfo& env, double parameters);

}  // namespace rollick
