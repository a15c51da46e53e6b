#pragma once

#include <span>
#include <vector>

#include "evaluate/match.h"

namespace rollick {

struct Tournament {
  struct Pairing {
    std::size_t first;  ///< This and the next are places in the list of players.
    std::size_t second;
    MatchResult result;
  };

  struct Standing {
    std::size_t player;
    Estimate elo;  ///< Over the mean of all players.
    double score;
    std::size_t games;
  };

  std::vector<Pairing> pairings;
  std::vector<Standing> standings;  ///< The best first.
};

/// Each pair of players has a match of `plan`, and all matches have the same deals. With more than two seats, each of
/// the pair is the lone one in half of the games. `plan.watch` counts the games of all matches. Throws InputError for a
/// game of one seat.
Tournament play_tournament(const Rules& rules, std::span<const Strategy> players, const MatchPlan& plan,
                           ThreadPool& threads);

}  // namespace rollick
