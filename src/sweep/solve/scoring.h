#pragma once

#include "sweep/solve/state.h"

namespace rollick {

/// Episodes for a budget, where `evaluate` plays a given number.
struct Scoring {
  Cost wanted;  ///< It plays about this much, and at least one batch of episodes.
  Cost most;    ///< It abandons a batch that goes past this.
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::ranking_envs;
  std::int64_t max_steps = 0;
  Path rival{};  ///< In a game, the run to play in place of eval.opponents.
};

/// Plays the last policy of a run, and adds the returns, their mean and the steps that they took to `report`. Runs that
/// are scored with one seed start with the same episodes.
void score_run(const Path& run, const Scoring& scoring, JobReport& report);

}  // namespace rollick
