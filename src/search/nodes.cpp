#include "search/nodes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rollick/error.h"

namespace rollick {

Nodes::Nodes(std::size_t state_size, std::size_t players, std::size_t expected)
    : state_size_(state_size), players_(players) {
  nodes_.reserve(expected);
  states_.reserve(expected * state_size);
  values_.reserve(expected * players);
}

std::size_t Nodes::bytes() const {
  return nodes_.capacity() * sizeof(Node) + branches_.capacity() * sizeof(Branch) + states_.capacity() +
         (values_.capacity() + estimates_.capacity()) * sizeof(float);
}

void Nodes::clear() {
  nodes_.assign(1, {});
  branches_.clear();
  states_.clear();
  values_.clear();
  estimates_.clear();
  places_ = 0;
}

void Nodes::store(Node& node, std::span<const char> state, std::span<const float> values,
                  std::span<const Branch> branches) {
  if (branches_.size() + branches.size() >= no_node) throw Error("a tree has too many moves; lower search.simulations");
  node.place = places_++;
  node.first_branch = static_cast<std::uint32_t>(branches_.size());
  node.branch_count = static_cast<std::uint32_t>(branches.size());
  states_.insert(states_.end(), state.begin(), state.end());
  values_.insert(values_.end(), values.begin(), values.end());
  branches_.insert(branches_.end(), branches.begin(), branches.end());
}

void Nodes::describe(NodeIndex index, const Leaf& leaf) {
  Node& node = nodes_[index];
  store(node, leaf.state, leaf.values, leaf.branches);
  node.player = static_cast<std::int8_t>(leaf.player);
  node.status =
      leaf.player != game_over ? Node::Status::open : (leaf.estimated ? Node::Status::ended : Node::Status::solved);
  if (leaf.player >= 0) node.first_value = leaf.values[static_cast<std::size_t>(leaf.player)];
  node.is_afterstate = leaf.is_afterstate;
  if (leaf.estimated) {
    estimates_.push_back(leaf.reward);
    estimates_.push_back(leaf.discount);
    for (const float value : leaf.values) estimates_.push_back(value);
  } else if (leaf.player == chance_player && !leaf.is_afterstate) {
    std::fill_n(values(node).begin(), players_, 0.0F);
  }
}

float Nodes::prior(const Node& node, const Branch& branch) {
  return node.player == chance_player ? branch.weight : std::exp(std::max(branch.weight - node.log_sum, -40.0F));
}

void Nodes::promote_best_untried(Node& node) {
  if (!node.has_untried() || node.player < 0) return;
  const std::span untried = branches(node).subspan(node.children);
  std::size_t best = 0;
  float largest = untried[0].weight;
  for (std::size_t i = 1; i < untried.size(); ++i) {
    best = untried[i].weight > largest ? i : best;
    largest = std::max(largest, untried[i].weight);
  }
  std::swap(untried[0], untried[best]);
}

std::size_t Nodes::draw_untried(const Node& node, float uniform) const {
  const std::span<const Branch> all = branches(node);
  float left = 0;
  for (const Branch& branch : all.subspan(node.children)) left += uniform * branch.weight;
  std::size_t slot = node.children;
  for (; slot + 1 < all.size() && left >= all[slot].weight; ++slot) left -= all[slot].weight;
  return slot;
}

void Nodes::compute_log_sum(Node& node) {
  node.has_log_sum = true;
  promote_best_untried(node);
  if (node.player < 0) return;
  const float largest = branches(node)[0].weight;
  float sum = 0;
  for (const Branch& branch : branches(node)) sum += std::exp(std::max(branch.weight - largest, -40.0F));
  node.log_sum = largest + std::log(sum);
}

NodeIndex Nodes::add_child(NodeIndex parent, std::size_t slot) {
  const auto index = static_cast<NodeIndex>(nodes_.size());
  Node& child = nodes_.emplace_back();
  Node& node = nodes_[parent];
  child.parent = parent;
  child.sibling = std::exchange(node.first_child, index);
  child.slot = node.children++;
  if (node.branch_count == 0) return index;
  std::swap(branches(node)[child.slot], branches(node)[slot]);
  child.prior = prior(node, branches(node)[child.slot]);
  return index;
}

void Nodes::copy_subtree(const Nodes& other, NodeIndex root) {
  clear();
  nodes_[0] = other[root];
  nodes_[0].parent = nodes_[0].sibling = no_node;
  for (NodeIndex index = 0; index < nodes_.size(); ++index) {
    const Node old = nodes_[index];  // Its links are still those of `other`.
    if (old.status != Node::Status::untried)
      store(nodes_[index], other.state(old), other.values(old), other.branches(old));
    if (old.first_child != no_node) nodes_[index].first_child = static_cast<NodeIndex>(nodes_.size());
    other.for_children(old, [&](NodeIndex, const Node& child) {
      Node& copy = nodes_.emplace_back(child);
      copy.parent = index;
      if (copy.sibling != no_node) copy.sibling = static_cast<NodeIndex>(nodes_.size());
    });
  }
}

}  // namespace rollick
