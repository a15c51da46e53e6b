#pragma once

#include <cstddef>

#include "games/rules.h"

namespace rollick {

/// A game after `moves` random ones, or after as many as do not end it.
GameState random_opening(const Rules& rules, std::size_t moves, Random& random);

/// A game that is under way. Between calls it waits for a player's decision, or is over. Its functions throw Error if
/// the rules misbehave.
struct RunningGame {
  struct Transition {
    int seat;     ///< The seat that moved.
    int outcome;  ///< The index of chance's first outcome among those listed; -1 if chance did not move.
    bool ended;
  };

  RunningGame(const Rules& rules, const Random& chance, std::size_t opening = 0) : random(chance) {
    restart(rules, opening);
  }

  /// Starts a new game, with so many random moves.
  void restart(const Rules& rules, std::size_t opening = 0);

  /// Plays a move, and lets chance move until the next decision or the end.
  Transition play(const Rules& rules, int move);

  std::size_t mover(const Rules& rules) const { return static_cast<std::size_t>(rules.player(state.data())); }

  Random random;
  std::size_t length = 0;  ///< The players' moves since the opening.
  GameState state;
};

}  // namespace rollick
