#pragma once

#include "core/os/files.h"
#include "learn/alphazero/records.h"

namespace rollick {

/// Adds this rank's share of a file's games to `replay`. A position's targets are the move that was played there and
/// the game's result. `capacity` is that of all ranks' replays. Throws InputError.
void add_recorded_positions(const Path& file, const Rules& rules, const Ranks& ranks, std::size_t capacity,
                            Replay& replay);

}  // namespace rollick
