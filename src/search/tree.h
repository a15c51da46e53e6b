#pragma once

#include <functional>
#include <span>
#include <vector>

#include "search/model.h"
#include "search/nodes.h"
#include "search/root.h"

namespace rollick {

/// One search, which can pause wherever it needs the network. Its result depends only on its state, its generator and
/// the model's answers, and not on what shares its batches.
class Tree {
 public:
  /// `options` must outlive it.
  Tree(const SearchOptions& options, std::size_t state_size, std::size_t players);

  /// Begins a search from a state in which a player is to move. `random` must stay in place until it is done.
  void start(std::span<const char> state, Random& random, bool explore);

  /// Leaves no subtree for the next search. Call it whenever the model's weights have changed.
  void clear() { nodes_.clear(); }

  /// Simulates until it is done, and returns false, or until the model must evaluate before the next call.
  bool advance(Model& model);

  /// Call it once the search is done.
  void decide(Decision& out) const { root_.decide(nodes_, out); }

  const Nodes& nodes() const { return nodes_; }
  std::size_t bytes() const { return nodes_.bytes() + spare_.bytes(); }

 private:
  using Rule = NodeIndex (*)(const Nodes&, const Node&, const SearchOptions&);

  bool reuse(std::span<const char> state);
  bool open(Model& model, NodeIndex index);
  std::size_t draw_outcome(NodeIndex index);
  NodeIndex descend(NodeIndex index);
  bool simulate(Model& model);
  void back_up(NodeIndex leaf);
  bool solve(Node& node);
  void back_up_estimate(NodeIndex leaf);
  void take_expectation(const Node& node);

  const SearchOptions* options_;
  Rule rule_;
  Nodes nodes_;
  Nodes spare_;
  Root root_;
  std::vector<Leaf> leaves_;
  std::vector<float> result_;       ///< What an estimate is worth, on its way up.
  std::vector<NodeIndex> waiting_;  ///< The nodes that the first entries of `leaves_` belong to.
  Random* random_ = nullptr;
  std::optional<std::uint64_t> chance_seed_;
  bool explore_ = false;
  bool prepared_ = false;
  std::size_t simulations_ = 0;  ///< With those in flight.
};

/// Runs searches side by side, so that the model sees their leaves as one batch. `next(i)` is called at first, and each
/// time that tree i is done; it returns whether it has started that tree on another search. With no `next`, the trees
/// have been started, and each makes that one search.
void run_searches(Model& model, std::span<Tree> trees, const std::function<bool(std::size_t)>& next);

}  // namespace rollick
