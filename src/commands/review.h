#pragma once

#include <vector>

#include "evaluate/players.h"
#include "games/game_record.h"

namespace rollick {

struct ReviewedMove {
  int seat;
  int move;
  int best;
  float value = 0;          ///< For the mover, after the move that was played.
  float loss = 0;           ///< How much higher that is after the best.
  bool is_mistake = false;  ///< One of the game's three worst losses, and not a tiny one. Never in a random opening.
};

/// Searches each position of a game, and where another move is best, searches that and the played one alone, so that
/// both values rest on the same effort and no luck. Throws InputError if the strategy does not search.
std::vector<ReviewedMove> review_game(const Rules& rules, const Strategy& strategy, const GameRecord& record,
                                      std::uint64_t seed, ThreadPool& threads, SearchCounts& counts);

}  // namespace rollick
