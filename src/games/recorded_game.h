#pragma once

#include <cstdint>
#include <vector>

#include "games/rules.h"

namespace rollick {

/// A move, or what chance did.
struct GameEvent {
  int seat;             ///< Or chance_player.
  std::int64_t number;  ///< A move, a listed outcome, or the seed of a sample.
  bool is_sample = false;

  void apply(const Rules& rules, void* state) const;
  bool operator==(const GameEvent&) const = default;
};

/// A game with all that has happened in it. Its functions throw Error if the rules misbehave.
struct RecordedGame {
  /// Before anything has happened, so chance may be to move.
  explicit RecordedGame(const Rules& rules);

  /// At its first decision after `opening` random moves, or after as many as do not end it.
  RecordedGame(const Rules& rules, std::size_t opening, Random& random);

  void add(const Rules& rules, const GameEvent& event);

  /// Lets chance move until a player is to, or the game is over.
  void draw_chance(const Rules& rules, Random& random);

  /// A legal move, and then chance.
  void play(const Rules& rules, int move, Random& random);

  int player(const Rules& rules) const { return rules.player(state.data()); }

  GameState state;
  std::vector<GameEvent> events;
  std::size_t moves = 0;  ///< The events that are not chance's.
};

}  // namespace rollick
