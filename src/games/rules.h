#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "rollick/detail/game_adapter.h"

namespace rollick {

using GameState = Buffer<char>;

/// A game under its name. What it answers is checked here, so that a faulty game throws Error and corrupts nothing.
class Rules {
 public:
  /// Throws InputError if the game's spec is not valid.
  Rules(std::string name, std::shared_ptr<const detail::ErasedGame> game, const std::string& more_identity = {});

  const std::string& name() const { return name_; }
  const detail::ErasedGame& game() const { return *game_; }

  const GameSpec& spec() const { return spec_; }
  std::size_t players() const { return static_cast<std::size_t>(spec_.players); }
  std::size_t moves() const { return static_cast<std::size_t>(spec_.moves); }
  std::size_t observation_size() const { return static_cast<std::size_t>(spec_.observation_size); }
  std::size_t state_size() const { return state_size_; }

  int player(const void* state) const;

  /// Each of these three replaces what `out` held.
  void legal_moves(const void* state, std::vector<int>& out) const;
  void chances(const void* state, std::vector<Chance>& out) const;
  void returns(const void* state, std::span<float> out) const;

  void observe(const void* state, float* out) const;

  /// Lets chance move once. `listed` gets the outcomes that there were. Returns the index of the drawn outcome, or 0 if
  /// it was sampled.
  std::size_t sample_chance(void* state, Random& random, std::vector<Chance>& listed) const;

  /// Samples chance until a player is to move or the game is over, and returns which.
  int advance_to_decision(void* state, Random& random) const;

  /// A new game, at its first decision.
  GameState start(Random& random) const;

  /// Throws Error if a game of this length is taken to be endless.
  void check_length(std::size_t moves) const;

  [[noreturn]] void fail(const std::string& problem) const;

  /// Set only for a game whose turns are several moves: the result, as text, of each distinct way to finish the turn.
  std::vector<std::string> (*turn_ends)(const void* state) = nullptr;

 private:
  std::string name_;
  std::shared_ptr<const detail::ErasedGame> game_;
  GameSpec spec_;
  std::size_t state_size_;
};

inline int random_move(const std::vector<int>& moves, Random& random) {
  return moves[static_cast<std::size_t>(random.below(static_cast<int>(moves.size())))];
}

}  // namespace rollick
