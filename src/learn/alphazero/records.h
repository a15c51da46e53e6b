#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "games/rules.h"
#include "learn/replay/replay.h"

namespace rollick {

/// A searched position as bytes: its state, a value for each seat, a byte for each move's share of the policy, and a
/// flag. Checkpoints hold these.
class Records {
 public:
  explicit Records(const Rules& rules);

  std::size_t size() const { return flag_ + 1; }

  /// With `final`, what happens later in the game says nothing of its value.
  void append(std::string& game, const GameState& state, const Decision& decision, bool final) const;

  /// Turns the searches' values in a finished game into lambda returns.
  void set_targets(std::string& game, std::span<const float> returns, float lambda) const;

  void read(const char* record, GameState& state, std::span<float> values) const;
  /// Not normalised.
  float share(const char* record, int move) const;

 private:
  std::size_t values_;  ///< This and the next two are offsets.
  std::size_t shares_;
  std::size_t flag_;
};

}  // namespace rollick
