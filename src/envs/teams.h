#pragma once

#include <cstdint>
#include <span>

#include "envs/vec_env.h"

namespace rollick {

/// A row's part in the game that is under way. Checkpoints hold these bytes.
struct PlayerResult {
  double result = 0;  ///< Its return so far, or the env's own count once it has ended.
  std::int64_t playing = 0;
};

/// Follows one env's `rows` through a step. Returns whether that ended the game for all who were in it; the caller then
/// reads `parts`, and clears them.
bool track_game(const EnvBuffers& step, Range rows, std::span<PlayerResult> parts);

/// 1 if `team` has the best mean result, a half if it shares that, and otherwise 0.
double score_of(std::span<const PlayerResult> parts, std::size_t teams, std::size_t team);

}  // namespace rollick
