#pragma once

#include <optional>
#include <vector>

#include "search/nodes.h"
#include "search/options.h"

namespace rollick {

/// What a search has found.
struct Decision {
  struct Choice {
    int move;
    float share;  ///< Of the improved policy, which is what a network learns.
    std::uint32_t visits = 0;
    std::optional<float> value{};  ///< For the mover.
  };

  int best = 0;
  std::vector<Choice> choices;   ///< Every legal move.
  std::vector<float> values;     ///< For each seat, with the best move. Empty from a player that does not search.
  std::vector<int> variation{};  ///< The best move and the replies that it expects. Self-play leaves it empty.
  bool solved = false;           ///< Those values are exact.

  int drawn_by_share(Random& random) const;
  int any(Random& random) const {
    return choices[static_cast<std::size_t>(random.below(static_cast<int>(choices.size())))].move;
  }
};

/// What is special about a tree's root: noise, Gumbel's sharing out of simulations, and the final choice.
class Root {
 public:
  explicit Root(const SearchOptions& options) : options_(&options), gumbel_(options.rule == "gumbel") {}

  /// For each search anew. With `noise` it explores, as self-play must.
  void prepare(Nodes& nodes, Random* noise, std::size_t simulations);

  bool uses_halving() const { return gumbel_; }

  /// Under Gumbel, the child for simulation number `simulation`.
  NodeIndex select(const Nodes& nodes, std::size_t simulation);

  /// Cancels the last `select`, whose simulation was abandoned.
  void undo_select() { --candidates_[last_].visits; }

  void decide(const Nodes& nodes, Decision& out) const;

 private:
  struct Candidate {
    std::uint32_t slot;
    float score;  ///< Its logit, with Gumbel noise.
    NodeIndex node = no_node;
    std::uint32_t visits = 0;  ///< In this search.
  };

  void draw_candidates(Nodes& nodes, Random* noise);
  void add_dirichlet(Nodes& nodes, Random& noise);
  void write_shares(const Nodes& nodes, Decision& out) const;

  const SearchOptions* options_;
  bool gumbel_;
  std::vector<Candidate> candidates_;
  std::vector<std::uint32_t> plan_;
  std::size_t planned_for_ = 0;
  std::size_t last_ = 0;
};

}  // namespace rollick
