#pragma once

#include <optional>
#include <string>

#include "nn/network_spec.h"
#include "nn/support.h"

namespace rollick {

/// What MuZero has learnt beyond its first network, which takes an observation to "latent", "policy" and "value".
/// docs/files.md gives the layout of each input and output.
struct WorldModel {
  /// The sizes and meanings of the networks' outputs.
  struct Shape {
    std::size_t seats = 1;
    std::size_t moves = 0;
    std::size_t outcomes = 0;    ///< Of chance; 0 if there is none.
    bool learned_codes = false;  ///< An encoder, and not the game, tells outcomes apart.
    std::size_t latent = 0;
    std::size_t bins = 0;
    bool rewards = false;  ///< True for an env. A game has only its result, from -1 to 1.
    float limit = 1;       ///< Of a value or a reward.
    float discount = 1;

    Support support() const { return {bins, limit, rewards}; }

    /// The classes of "turn": the mover is that many seats on from the last mover, or else one of these two.
    std::size_t chance_turn() const { return seats; }
    std::size_t no_turn() const { return seats + 1; }

    /// An event is a move or, after those, an outcome. All learned codes share one.
    std::size_t event_of_outcome(std::size_t outcome) const { return moves + (learned_codes ? 0 : outcome); }
    std::size_t events() const { return outcomes == 0 ? moves : event_of_outcome(outcomes - 1) + 1; }

    /// The dynamics' input is a latent, an event, and any learned code.
    std::size_t step_width() const { return latent + 1 + (learned_codes ? outcomes : 0); }

    /// The outputs that a search reads after an event, in order, with their widths. A root has the first three.
    std::vector<std::pair<std::string, std::size_t>> outputs() const;
    static constexpr std::size_t root_outputs = 3;
  };

  Shape shape{};
  Network dynamics{};
  std::optional<Network> encoder{};  ///< Only training needs it.
  std::string search{};              ///< TOML: the search.* options that it learnt with.

  /// Throws InputError unless all of it fits together with `first`.
  void check(const NetworkSpec& first) const;
};

}  // namespace rollick
