#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/model.h"
#include "search/nodes.h"
#include "search/root.h"

namespace rollick {

/// The leaves that one thread has taken from a tree, for its model to evaluate.
struct LeafBatch {
  LeafBatch(std::size_t room, std::size_t state_size, std::size_t players)
      : leaves(room, {Buffer<char>(state_size), 0, {}, std::vector<float>(players)}) {}

  std::vector<Leaf> leaves;
  std::vector<NodeIndex> waiting;  ///< The nodes that the first of them belong to.
};

/// One search, which can pause wherever it needs the network. Its result depends only on its state, its generator and
/// the model's answers, and not on what shares its batches.
class Tree {
 public:
  /// `options` must outlive it.
  Tree(const SearchOptions& options, std::size_t state_size, std::size_t players);

  /// Begins a search from a state in which a player is to move. `random` must stay in place until it is done.
  void start(std::span<const char> state, Random& random, bool explore);

  /// After `start`: the search considers only this legal move. The tree must not reuse its subtrees.
  void restrict_to(int move) { only_move_ = move; }

  /// After `start`, or once the search is done: it makes so many simulations from here on, with a new plan for its
  /// root.
  void simulate_more(std::size_t count);

  /// Starts no further simulation.
  void stop() { wanted_ = simulations_; }

  /// Since `start` or `simulate_more`, with those in flight.
  std::size_t simulations() const { return simulations_; }
  bool wants_more() const { return simulations_ < wanted_ && nodes_[0].status != Node::Status::solved; }

  /// Leaves no subtree for the next search. Call it whenever the model's weights have changed.
  void clear() { nodes_.clear(); }

  /// Simulates until it is done, and returns false, or until the model must evaluate before the next call.
  bool advance(Model& model) { return advance(model, own_, wanted_); }

  /// For threads that take turns at one tree, once its root is evaluated. It starts at most `most` simulations, and
  /// returns whether the batch has leaves.
  bool advance(Model& model, LeafBatch& batch, std::size_t most);

  /// Call it once the search is done.
  void decide(Decision& out) const { root_.decide(nodes_, out); }

  /// `move`, and then the most visited moves below it, until chance is to move or the tree ends.
  std::vector<int> variation(int move) const;

  const Nodes& nodes() const { return nodes_; }
  std::size_t bytes() const { return nodes_.bytes() + spare_.bytes(); }

 private:
  using Rule = NodeIndex (*)(const Nodes&, const Node&, const SearchOptions&);

  bool reuse(std::span<const char> state);
  void describe(NodeIndex index, Leaf& leaf);
  bool open(Model& model, LeafBatch& batch, NodeIndex index);
  std::size_t draw_outcome(NodeIndex index);
  NodeIndex descend(NodeIndex index);
  bool simulate(Model& model, LeafBatch& batch);
  void back_up(NodeIndex leaf);
  bool solve(Node& node);
  void back_up_estimate(NodeIndex leaf);
  void take_expectation(const Node& node);
  void average_outcomes(const Node& afterstate);

  const SearchOptions* options_;
  Rule rule_;
  Nodes nodes_;
  Nodes spare_;
  Root root_;
  LeafBatch own_;
  std::vector<float> result_;  ///< What an estimate is worth, on its way up.
  Random* random_ = nullptr;
  std::optional<std::uint64_t> chance_seed_;
  std::optional<int> only_move_;
  bool explore_ = false;
  bool prepared_ = false;
  std::size_t simulations_ = 0;
  std::size_t wanted_ = 0;
};

/// Runs searches side by side, so that the model sees their leaves as one batch. `next(i)` is called at first, and each
/// time that tree i is done; it returns whether it has started that tree on another search. With no `next`, the trees
/// have been started, and each makes that one search.
void run_searches(Model& model, std::span<Tree> trees, const std::function<bool(std::size_t)>& next);

}  // namespace rollick
