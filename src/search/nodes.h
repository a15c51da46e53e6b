#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/model.h"

namespace rollick {

using NodeIndex = std::uint32_t;
inline constexpr NodeIndex no_node = ~NodeIndex{0};

/// Only a branch that has been tried has a node. Those branches come first among their node's, in the order tried.
struct alignas(cache_line) Node {
  enum class Status : std::uint8_t { untried, waiting, open, solved, ended /* By a learned model's estimate. */ };

  NodeIndex parent = no_node;
  NodeIndex first_child = no_node;
  NodeIndex sibling = no_node;
  std::uint32_t slot = 0;  ///< Its place among its parent's branches.

  float prior = 0;
  float q_value = 0;              ///< Its mean value for its parent's player.
  float inverse_root_visits = 0;  ///< One over the square root of its visits.
  std::uint32_t visits = 0;
  std::uint32_t in_flight = 0;  ///< Simulations that have passed through and are not backed up yet.

  std::uint32_t place = 0;  ///< Of its state and values.
  std::uint32_t first_branch = 0;
  std::uint32_t branch_count = 0;
  std::uint32_t children = 0;
  float first_value = 0;  ///< The model's, for its own player.
  float log_sum = 0;      ///< Of the exponentials of its logits. Valid once `has_log_sum`.

  std::int8_t player = 0;
  Status status = Status::untried;
  bool has_log_sum = false;
  bool is_afterstate = false;  ///< As in Leaf.

  bool has_untried() const { return children < branch_count; }
  std::uint32_t started_visits() const { return visits + in_flight; }
  bool is_won() const {
    return status == Status::solved && q_value >= 1;
  }  ///< For its parent's player, as is the next.
  bool is_lost() const { return status == Status::solved && q_value <= -1; }
};

static_assert(sizeof(Node) == cache_line);

/// One tree's memory: flat arrays that keep their room from search to search. Node 0 is the root.
class Nodes {
 public:
  Nodes(std::size_t state_size, std::size_t players, std::size_t expected);

  std::size_t size() const { return nodes_.size(); }
  std::size_t bytes() const;
  Node& operator[](NodeIndex index) { return nodes_[index]; }
  const Node& operator[](NodeIndex index) const { return nodes_[index]; }

  std::span<Branch> branches(const Node& node) { return {branches_.data() + node.first_branch, node.branch_count}; }
  std::span<const Branch> branches(const Node& node) const {
    return {branches_.data() + node.first_branch, node.branch_count};
  }
  std::span<const char> state(const Node& node) const { return {&states_[node.place * state_size_], state_size_}; }
  std::span<float> values(const Node& node) { return {&values_[node.place * players_], players_}; }
  std::span<const float> values(const Node& node) const { return {&values_[node.place * players_], players_}; }

  /// Whether a learned model has described the nodes. Then each has the reward and the discount of the step to it, and
  /// the model's first values.
  bool estimated() const { return !estimates_.empty(); }
  std::span<const float> first_values(const Node& node) const { return {estimates(node) + 2, players_}; }

  /// What a value at the node is worth one step before.
  float before(const Node& node, float value) const {
    return estimated() ? estimates(node)[0] + estimates(node)[1] * value : value;
  }

  template <typename Visit>
  void for_children(const Node& node, const Visit& visit) const {
    for (NodeIndex child = node.first_child; child != no_node; child = nodes_[child].sibling)
      visit(child, nodes_[child]);
  }

  /// Leaves only an untried root.
  void clear();

  /// Gives a node what the model has said of it.
  void describe(NodeIndex index, const Leaf& leaf);

  /// Fills in `log_sum`, and promotes the best untried move. Most nodes are never passed through, and never need that.
  void compute_log_sum(Node& node);
  static float prior(const Node& node, const Branch& branch);

  /// The prior of the likeliest untried move, or 0 if there is none.
  float next_prior(const Node& node) const {
    return node.has_untried() ? prior(node, branches(node)[node.children]) : 0;
  }

  /// Makes the node of an untried branch, or of one more sample of chance. References to nodes do not survive it.
  NodeIndex add_child(NodeIndex parent, std::size_t slot);

  /// The slot of an untried outcome of chance, by their probabilities and a number from 0 to 1.
  std::size_t draw_untried(const Node& node, float uniform) const;

  /// Moves the likeliest untried branch to the front of the untried ones.
  void promote_best_untried(Node& node);

  /// Becomes a copy of the subtree of `other`, which is not `estimated`, under `root`.
  void copy_subtree(const Nodes& other, NodeIndex root);

 private:
  const float* estimates(const Node& node) const { return &estimates_[node.place * (players_ + 2)]; }
  void store(Node& node, std::span<const char> state, std::span<const float> values, std::span<const Branch> branches);

  std::size_t state_size_;
  std::size_t players_;
  std::vector<Node> nodes_;
  std::vector<Branch> branches_;
  std::uint32_t places_ = 0;
  std::vector<char> states_;
  std::vector<float> values_;  ///< Means, for each seat. Those of a solved node are exact.
  std::vector<float> estimates_;
};

}  // namespace rollick
