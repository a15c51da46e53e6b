#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "games/rules.h"
#include "learn/replay/replay.h"

namespace rollick {

/// A position as bytes: its state, a value for each seat, a byte for each move's share of the policy, and a byte that
/// holds its flags. Checkpoints hold these.
class Records {
 public:
  enum Flag : char {
    final = 1,       ///< What happens later in the game says nothing of its value.
    afterstate = 2,  ///< Chance is to move, so it has no policy.
  };

  explicit Records(const Rules& rules);

  std::size_t size() const { return flags_ + 1; }
  bool has(const char* record, Flag flag) const { return (record[flags_] & flag) != 0; }

  void append(std::string& game, const GameState& state, const Decision& decision, bool is_final = false) const;
  void append_afterstate(std::string& game, const GameState& state) const;

  /// The players' moves among a game's records.
  std::size_t moves_in(std::string_view game) const;

  /// Turns the searches' values in a finished game into lambda returns.
  void set_targets(std::string& game, std::span<const float> returns, float lambda) const;

  void read(const char* record, GameState& state, std::span<float> values) const;
  /// Not normalised.
  float share(const char* record, int move) const;

 private:
  char* grow(std::string& game, const GameState& state, int flags) const;

  std::size_t values_;  ///< This and the next two are offsets.
  std::size_t shares_;
  std::size_t flags_;
};

}  // namespace rollick
