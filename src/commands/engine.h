#pragma once

#include "commands/play.h"

namespace rollick {

/// Answers the commands in docs/playing.md, until `quit` or the end of the input.
void serve_as_engine(const Rules& rules, const Strategy& strategy, std::uint64_t seed, ThreadPool& threads,
                     const Terminal& terminal);

}  // namespace rollick
