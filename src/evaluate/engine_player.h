#pragma once

#include <string>

#include "evaluate/players.h"

namespace rollick {

inline constexpr double default_engine_timeout = 10;

/// Another program, which is asked for its moves by the protocol in docs/playing.md. It forfeits a game if it ends,
/// refuses a command, moves illegally or takes more than `timeout` seconds over an answer, and then starts anew.
Strategy engine_strategy(const Rules& rules, const std::string& command, double timeout);

}  // namespace rollick
