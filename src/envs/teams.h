#pragma once

#include <cstdint>
#include <span>

#include "envs/vec_env.h"

namespace rollick {

/// A row's result in the game that is under way. Checkpoints hold these bytes.
struct PlayerResult {
  double result = 0;  ///< Its return so far, or the env's own count once it has ended.
  std::int64_t playing = 0;
};

/// Updates the results of one env's `rows` after a step. Returns whether the game has ended for all of its players; the
/// caller then reads `parts`, and clears them.
bool track_game(const EnvBuffers& step, Range rows, std::span<PlayerResult> parts);

/// 1 if `team` has the best mean result, a half if it shares that, and otherwise 0.
double score_of(std::span<const PlayerResult> parts, std::size_t teams, std::size_t team);

}  // namespace rollick
