#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "games/rules.h"
#include "learn/replay/replay.h"

namespace rollick {

/// A position as bytes: its state, a value for each seat, a byte for each move's share of the policy, and a byte of
/// flags. Checkpoints hold these.
class Records {
 public:
  enum Flag : char {
    final = 1,       ///< What happens later in the game says nothing of its value.
    afterstate = 2,  ///< Chance is to move. It has no policy, and until `set_targets` its values are chance's luck.
    unlearnt = 4,    ///< It only passes values back, and stays out of the replay.
  };

  explicit Records(const Rules& rules, bool scores = false);

  std::size_t size() const { return flags_ + 1 + extra_; }
  bool has(const char* record, Flag flag) const { return (record[flags_] & flag) != 0; }
  float surprise(const char* record) const {
    const auto r = static_cast<float>(static_cast<std::uint8_t>(record[flags_]) >> 3) / 16;
    return r * r;
  }
  char* scores(char* record) const { return record + flags_ + 1; }
  const char* scores(const char* record) const { return record + flags_ + 1; }

  void append(std::string& game, const GameState& state, const Decision& decision, int flags) const;
  void append_afterstate(std::string& game, const GameState& state, int flags) const;

  /// The players' moves among a game's records.
  std::size_t moves_in(std::string_view game) const;

  /// Turns the searches' values in a finished game into lambda returns, less the luck that came after each.
  void set_targets(std::string& game, std::span<const float> returns, float lambda) const;

  float value(const char* record, std::size_t seat) const;
  void set_value(char* record, std::size_t seat, float value) const;

  void read(const char* record, GameState& state, std::span<float> values) const;
  /// Not normalised.
  float share(const char* record, int move) const;

 private:
  char* grow(std::string& game, const GameState& state, int flags) const;

  std::size_t values_;  ///< This and the next two are offsets.
  std::size_t shares_;
  std::size_t flags_;
  std::size_t extra_;
};

}  // namespace rollick
