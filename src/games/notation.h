#pragma once

// Moves and positions as text. Every function throws InputError.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/files.h"
#include "games/recorded_game.h"

namespace rollick {

inline constexpr std::uint64_t max_notation_bytes = 256'000'000;  ///< Of a file.

/// In the order of their numbers; none if the game is over.
std::vector<int> sorted_moves(const Rules& rules, const void* state);
std::vector<std::string> move_names(const Rules& rules, const std::vector<int>& moves);

/// The legal move of that name. Case counts only where it tells two apart.
int read_move(const Rules& rules, const void* state, std::string_view name);

/// A legal move, or @N for chance.
GameEvent read_event(const Rules& rules, const void* state, std::string_view word);
std::string event_name(const Rules& rules, const GameEvent& event);

/// The game's own drawing or, if it has none, the observation. It ends with a line break.
std::string board_text(const Rules& rules, const GameState& state);

/// A word for each event in a list of moves from the start.
std::vector<std::string_view> position_words(const Rules& rules, std::string_view text);

/// Removes the first line from `text`, and returns it trimmed.
std::string_view take_line(std::string_view& text);

/// The game's own notation, or "start", or the moves from the start. Among the moves, @N is the outcome N of chance or,
/// where chance is sampled, its seed. `random` draws the outcomes that the text leaves open.
GameState read_position(const Rules& rules, std::string_view text, Random& random);

struct Position {
  std::string text;
  std::string where;  ///< File and line.
  GameState state;
};

/// A file with a position on each line that is not blank and does not start with '#'. Only its text is kept.
class PositionFile {
 public:
  /// Checks every line.
  PositionFile(Rules rules, const Path& path, std::uint64_t seed);

  /// Calls `take` with the positions in order, a block at a time, and with the number of those that came before.
  void for_each_block(const std::function<void(std::span<const Position> block, std::size_t first)>& take) const;

  /// The file and line of the first position in which the game is over; empty if there is none.
  const std::string& first_finished() const { return first_finished_; }

 private:
  Rules rules_;
  std::string source_;
  std::string bytes_;
  std::uint64_t seed_;
  std::string first_finished_;
};

}  // namespace rollick
