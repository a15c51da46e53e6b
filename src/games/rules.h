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
  /// Throws InputError if the game's spec is not valid. A plug-in from before `traits` cannot be asked for them.
  Rules(std::string name, std::shared_ptr<const detail::ErasedGame> game, const std::string& more_identity = {},
        bool has_traits = true);

  /// The same game, in which this share of each return is the game's score instead.
  Rules with_score(float share) const;

  const std::string& name() const { return name_; }
  const detail::ErasedGame& game() const { return *game_; }

  const GameSpec& spec() const { return spec_; }
  const detail::GameTraits& traits() const { return traits_; }
  std::size_t players() const { return static_cast<std::size_t>(spec_.players); }
  std::size_t moves() const { return static_cast<std::size_t>(spec_.moves); }
  std::size_t observation_size() const { return static_cast<std::size_t>(spec_.observation_size); }
  std::size_t state_size() const { return state_size_; }

  int player(const void* state) const;

  /// The seat from whose side `observe` shows the state: the mover, or for chance the game's `observer`.
  int observer(const void* state) const;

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

  /// The options that it was made with, each as env.key=value.
  std::vector<std::string> options;

  /// Set only for a game whose turns are several moves: the result, as text, of each distinct way to finish the turn.
  std::vector<std::string> (*turn_ends)(const void* state) = nullptr;

  /// For such a game: the moves that a word stands for if it is short for several, and otherwise none.
  std::vector<int> (*read_shorthand)(const void* state, std::string_view word) = nullptr;

 private:
  std::string name_;
  std::shared_ptr<const detail::ErasedGame> game_;
  GameSpec spec_;
  detail::GameTraits traits_;
  std::size_t state_size_;
  float score_share_ = 0;
};

inline int random_move(const std::vector<int>& moves, Random& random) {
  return moves[static_cast<std::size_t>(random.below(static_cast<int>(moves.size())))];
}

}  // namespace rollick
