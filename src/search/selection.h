#pragma once

// Which way a simulation goes from a node. Each rule returns a child, or `no_node` for an untried branch.
// Untried branches differ only in their priors, so a rule looks at the likeliest alone.

#include <vector>

#include "search/nodes.h"
#include "search/options.h"

namespace rollick {

NodeIndex select_puct(const Nodes& nodes, const Node& node, const SearchOptions& options);
NodeIndex select_uct(const Nodes& nodes, const Node& node, const SearchOptions& options);
NodeIndex select_gumbel(const Nodes& nodes, const Node& node, const SearchOptions& options);
NodeIndex select_chance(const Nodes& nodes, const Node& node, const SearchOptions& options);

/// Gumbel search's values of a node's moves, as they are added to logits.
class CompletedValues {
 public:
  CompletedValues(const Nodes& nodes, const Node& node, const SearchOptions& options);

  float of_untried() const { return scale_ * (mixed_ - high_); }
  float of(const Node& child) const { return child.visits > 0 ? scale_ * (child.q_value - high_) : of_untried(); }

 private:
  float mixed_;
  float high_ = -1;
  float scale_;
};

/// Sequential halving: for each simulation, how many visits the root move that it goes to must already have.
void plan_halving(std::size_t considered, std::size_t simulations, std::vector<std::uint32_t>& plan);

}  // namespace rollick
