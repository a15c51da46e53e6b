#pragma once

#include <memory>

#include "envs/env_source.h"

namespace rollick {

EnvSpec spaces_of(const Rules& rules);

/// A game as an env, with a row for each seat. Only the mover acts, and every seat gets its return at the end.
std::shared_ptr<const BatchedEnv> make_game_env(Rules rules);

}  // namespace rollick
