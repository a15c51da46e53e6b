#include "search/tree.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "core/zones.h"
#include "rollick/error.h"
#include "search/selection.h"

namespace rollick {
namespace {

using Status = Node::Status;
constexpr std::size_t max_depth = 100'000;

/// A search in a given time seldom comes near its limit of simulations.
std::size_t expected_nodes(const SearchOptions& options) {
  return 1 + (options.seconds > 0 ? std::min<std::size_t>(options.simulations, 100'000) : options.simulations);
}

/// An afterstate's estimate already averages over chance, so only all of its outcomes can improve on it. They are tried
/// once the node has had as many visits as that costs, and never if they are not listed.
bool keeps_estimate(const Node& node) {
  return node.is_afterstate && (node.branch_count == 0 || node.visits < node.branch_count);
}

}  // namespace

Tree::Tree(const SearchOptions& options, std::size_t state_size, std::size_t players)
    : options_(&options),
      rule_(options.rule == "gumbel" ? select_gumbel : (options.rule == "puct" ? select_puct : select_uct)),
      nodes_(state_size, players, expected_nodes(options)),
      spare_(state_size, players, options.reuse ? expected_nodes(options) : 0),
      root_(options),
      own_(options.leaves, state_size, players),
      result_(players) {
  nodes_.clear();
}

bool Tree::reuse(std::span<const char> state) {
  NodeIndex found = no_node;
  for (NodeIndex index = 1; index < nodes_.size(); ++index) {
    const Node& node = nodes_[index];
    if (node.visits <= (found == no_node ? 0 : nodes_[found].visits)) continue;
    if (std::memcmp(nodes_.state(node).data(), state.data(), state.size()) == 0) found = index;
  }
  if (found == no_node) return false;
  spare_.copy_subtree(nodes_, found);
  std::swap(nodes_, spare_);
  return true;
}

void Tree::start(std::span<const char> state, Random& random, bool explore) {
  random_ = &random;
  explore_ = explore;
  chance_seed_.reset();
  only_move_.reset();
  simulate_more(options_->simulations);
  own_.waiting.clear();
  if (options_->reuse && !nodes_.estimated() && reuse(state)) return;
  nodes_.clear();
  std::copy(state.begin(), state.end(), own_.leaves[0].state.begin());
}

void Tree::simulate_more(std::size_t count) {
  prepared_ = false;
  simulations_ = 0;
  wanted_ = count;
}

void Tree::describe(NodeIndex index, Leaf& leaf) {
  if (index == 0 && only_move_)
    std::erase_if(leaf.branches, [this](const Branch& branch) { return branch.move != only_move_; });
  nodes_.describe(index, leaf);
}

// Returns whether the node is described already.
bool Tree::open(Model& model, LeafBatch& batch, NodeIndex index) {
  using Kind = Model::Step::Kind;
  Leaf& leaf = batch.leaves[batch.waiting.size()];
  Model::Step step;
  if (index > 0) {
    const Node& parent = nodes_[nodes_[index].parent];
    std::memcpy(leaf.state.data(), nodes_.state(parent).data(), leaf.state.size());
    step.kind = parent.player >= 0 ? Kind::move : (parent.branch_count > 0 ? Kind::outcome : Kind::sample);
    if (step.kind != Kind::sample) step.number = nodes_.branches(parent)[nodes_[index].slot].move;
  }
  const Model::Answer answer = model.open(leaf, step, *random_);
  // With several leaves in flight, the order of their backups matters, and a cache must not change it.
  if (answer == Model::Answer::given || (answer == Model::Answer::cached && batch.leaves.size() == 1)) {
    describe(index, leaf);
    return true;
  }
  nodes_[index].status = Status::waiting;
  batch.waiting.push_back(index);
  return false;
}

// In a fixed order, a short search would always expect the same few outcomes, and learn a bias. All nodes after equally
// many chance events share their draws, so that luck does not decide between moves.
std::size_t Tree::draw_outcome(NodeIndex index) {
  if (!chance_seed_) chance_seed_ = random_->bits();
  std::uint64_t earlier = 0;
  for (NodeIndex above = nodes_[index].parent; above != no_node; above = nodes_[above].parent)
    earlier += nodes_[above].player == chance_player ? 1U : 0U;
  return nodes_.draw_untried(nodes_[index],
                             static_cast<float>(Random(*chance_seed_, earlier, nodes_[index].children).uniform()));
}

NodeIndex Tree::descend(NodeIndex index) {
  if (index == 0 && root_.uses_halving()) return root_.select(nodes_, simulations_);
  Node& node = nodes_[index];
  if (!node.has_log_sum) nodes_.compute_log_sum(node);
  const NodeIndex chosen = node.is_afterstate && node.has_untried()
                               ? no_node
                               : (node.player == chance_player ? select_chance : rule_)(nodes_, node, *options_);
  if (chosen != no_node) return chosen;
  const bool listed = node.player == chance_player && node.branch_count > 0;
  const NodeIndex child = nodes_.add_child(index, listed ? draw_outcome(index) : node.children);
  nodes_.promote_best_untried(nodes_[index]);
  return child;
}

// Returns false, and leaves no trace, if it runs into a leaf that is still waiting.
bool Tree::simulate(Model& model, LeafBatch& batch) {
  NodeIndex index = 0;
  for (std::size_t depth = 0; depth < max_depth; ++depth, index = descend(index)) {
    ++nodes_[index].in_flight;
    const Status status = nodes_[index].status;
    if (status == Status::waiting) {
      for (; index != no_node; index = nodes_[index].parent) --nodes_[index].in_flight;
      if (root_.uses_halving()) root_.undo_select();
      return false;
    }
    if (status == Status::untried && !open(model, batch, index)) return true;
    if (nodes_[index].player == chance_player ? !keeps_estimate(nodes_[index]) : status == Status::open) continue;
    back_up(index);
    return true;
  }
  throw Error("a line of play has not ended after 100,000 moves");
}

// A node's values are exact once one of its moves surely wins, or all are exact.
bool Tree::solve(Node& node) {
  if (node.player < 0) return false;
  const Node* best = nullptr;
  bool all = !node.has_untried();
  nodes_.for_children(node, [&](NodeIndex, const Node& child) {
    all = all && child.status == Status::solved;
    if (child.status == Status::solved && (best == nullptr || child.q_value > best->q_value)) best = &child;
  });
  if (best == nullptr || !(all || best->is_won())) return false;
  std::copy_n(nodes_.values(*best).begin(), nodes_.values(node).size(), nodes_.values(node).begin());
  node.status = Status::solved;
  return true;
}

// An afterstate's estimate already averages over chance, which a few outcomes would only make noisier. So it stands in
// for each outcome that has not been tried, and what passes up is the expectation.
void Tree::take_expectation(const Node& node) {
  const std::span<const float> first = nodes_.first_values(node);
  std::copy(first.begin(), first.end(), result_.begin());
  nodes_.for_children(node, [&](NodeIndex, const Node& child) {
    for (std::size_t seat = 0; child.visits > 0 && seat < first.size(); ++seat)
      result_[seat] += child.prior * (nodes_.before(child, nodes_.values(child)[seat]) - first[seat]);
  });
}

void Tree::back_up_estimate(NodeIndex leaf) {
  std::ranges::copy(nodes_.first_values(nodes_[leaf]), result_.begin());
  for (NodeIndex index = leaf; index != no_node; index = nodes_[index].parent) {
    Node& node = nodes_[index];
    --node.in_flight;
    const float share = 1 / static_cast<float>(++node.visits);
    node.inverse_root_visits = std::sqrt(share);
    const bool chance = node.player == chance_player;
    if (chance) take_expectation(node);
    const std::span<float> values = nodes_.values(node);
    for (std::size_t seat = 0; seat < values.size(); ++seat) {
      values[seat] += (result_[seat] - values[seat]) * (chance ? 1 : share);
      result_[seat] = nodes_.before(node, result_[seat]);
    }
    if (index > 0 && nodes_[node.parent].player >= 0)
      node.q_value = nodes_.before(node, values[static_cast<std::size_t>(nodes_[node.parent].player)]);
  }
}

void Tree::average_outcomes(const Node& afterstate) {
  bool has_all = afterstate.children > 0 && !afterstate.has_untried();
  nodes_.for_children(afterstate, [&](NodeIndex, const Node& child) { has_all = has_all && child.visits > 0; });
  if (!has_all) return;
  const std::span<float> values = nodes_.values(afterstate);
  std::ranges::fill(values, 0.0F);
  nodes_.for_children(afterstate, [&](NodeIndex, const Node& child) {
    for (std::size_t seat = 0; seat < values.size(); ++seat) values[seat] += child.prior * nodes_.values(child)[seat];
  });
}

void Tree::back_up(NodeIndex leaf) {
  if (nodes_.estimated()) return back_up_estimate(leaf);
  std::span<const float> result = nodes_.values(nodes_[leaf]);
  bool below_is_solved = false;
  for (NodeIndex index = leaf; index != no_node; index = nodes_[index].parent) {
    Node& node = nodes_[index];
    --node.in_flight;
    ++node.visits;
    const std::span<float> values = nodes_.values(node);
    below_is_solved = node.status == Status::solved || (below_is_solved && solve(node));
    if (node.is_afterstate) average_outcomes(node);
    if (below_is_solved || node.is_afterstate) result = values;
    const float share = 1 / static_cast<float>(node.visits);
    node.inverse_root_visits = std::sqrt(share);
    for (std::size_t seat = 0; seat < values.size(); ++seat) values[seat] += (result[seat] - values[seat]) * share;
    if (index > 0 && nodes_[node.parent].player >= 0)
      node.q_value = values[static_cast<std::size_t>(nodes_[node.parent].player)];
  }
}

bool Tree::advance(Model& model, LeafBatch& batch, std::size_t most) {
  auto& [leaves, waiting] = batch;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    describe(waiting[i], leaves[i]);
    back_up(waiting[i]);
  }
  waiting.clear();
  if (nodes_[0].status == Status::untried) {
    nodes_[0].in_flight = 1;
    if (!open(model, batch, 0)) return true;
    back_up(0);
  }
  if (!std::exchange(prepared_, true)) {
    if (nodes_[0].player < 0) throw Error("a search needs a state in which a player is to move");
    root_.prepare(nodes_, explore_ ? random_ : nullptr, wanted_);
  }
  for (; most > 0 && wants_more() && waiting.size() < leaves.size() && simulate(model, batch); --most) {
    ++simulations_;
    ++model.counts.simulations;
  }
  return !waiting.empty();
}

std::vector<int> Tree::variation(int move) const {
  std::vector<int> moves;
  for (const Node* node = &nodes_[0]; node->player >= 0;) {
    const auto move_to = [&](const Node& child) { return nodes_.branches(*node)[child.slot].move; };
    const auto rank = [&](const Node& child) {
      const bool proves = node->status == Status::solved && child.status == Status::solved;
      return std::tuple(node == &nodes_[0] && move_to(child) == move, proves ? child.q_value : -2, child.visits,
                        child.q_value);
    };
    const Node* best = nullptr;
    nodes_.for_children(*node, [&](NodeIndex, const Node& child) {
      if (best == nullptr || rank(child) > rank(*best)) best = &child;
    });
    if (best == nullptr || (best->visits == 0 && !moves.empty())) break;
    moves.push_back(move_to(*best));
    node = best;
  }
  return moves;
}

void run_searches(Model& model, std::span<Tree> trees, const std::function<bool(std::size_t)>& next) {
  std::vector<std::size_t> running;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    if (!next || next(i)) running.push_back(i);
  }
  while (!running.empty()) {
    {
      const Zone zone(Activity::search, "simulate");
      std::erase_if(running, [&](std::size_t i) {
        while (!trees[i].advance(model)) {
          if (!next || !next(i)) return true;
        }
        return false;
      });
    }
    model.evaluate();
  }
}

}  // namespace rollick
