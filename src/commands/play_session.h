#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/review.h"

namespace rollick {

/// A person's game against a strategy in all other seats, for the terminal and the page alike. It shows one point of a
/// line of play; a move there replaces the rest of the line. Its functions throw InputError for what cannot be done.
class PlaySession {
 public:
  struct Plan {
    std::string opponent;  ///< Its name, for the record.
    std::size_t seat = 0;
    std::uint64_t seed = 0;
  };

  /// `rules` and `threads` outlive it.
  PlaySession(const Rules& rules, Strategy strategy, Plan plan, ThreadPool& threads);

  /// A new game, with other dice.
  void restart(std::size_t seat);

  /// Takes a record as its line, and shows the end of it.
  void open(GameRecord record);

  /// Shows the line after so many of its moves.
  void go_to(std::size_t moves);

  /// The person's move, or several that one turn allows. If one is illegal, none is played.
  void play(std::string_view text);

  /// Plays what needs no thought of the person's: an opponent's turn, or the person's forced moves. Returns the moves.
  std::vector<int> advance();
  bool can_advance() const;

  /// Goes back to the start of the person's last turn that had a choice. The same dice will come again.
  void undo();

  /// By the opponent if it has a network or searches, and otherwise by random games.
  Decision hint();
  std::vector<ReviewedMove> review();

  const Rules& rules() const { return rules_; }
  const RecordedGame& shown() const { return shown_; }
  const GameRecord& record() const { return line_; }
  int seat() const { return static_cast<int>(plan_.seat); }
  bool is_at_end() const { return shown_.events.size() == line_.events.size(); }
  bool is_over() const { return is_at_end() && !line_.returns.empty(); }

  /// A sentence on the result, once the game is over.
  std::string verdict() const;

 private:
  bool is_forced(const GameState& state) const;
  void add_move(int move);
  void take_shown_as_line();
  Strategy adviser() const;

  const Rules& rules_;
  Strategy strategy_;
  Plan plan_;
  ThreadPool& threads_;
  Player opponent_;
  Random random_;
  GameRecord line_;
  RecordedGame shown_;
};

}  // namespace rollick
