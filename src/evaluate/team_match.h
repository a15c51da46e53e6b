#pragma once

#include <array>

#include "envs/env_source.h"
#include "evaluate/match.h"
#include "policy/policy.h"

namespace rollick {

struct TeamMatch {
  MatchResult result{};
  /// For each of the env's `results`: each side's mean for an agent and a game.
  std::vector<std::pair<std::string, std::array<double, 2>>> counts{};
};

/// A game is an episode of an env with teams. The first side takes each team in turn, from the same start, and the
/// second takes the others. A policy takes its likeliest action, and a null one any legal action. Threads do not change
/// the result.
TeamMatch play_teams(const EnvSource& env, std::array<const Policy*, 2> sides, const MatchPlan& plan,
                     ThreadPool& threads);

}  // namespace rollick
