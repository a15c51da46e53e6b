#include "search/selection.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace rollick {
namespace {

constexpr float least_range = 1e-8F;

float number(std::uint32_t count) { return static_cast<float>(count); }

/// A simulation in flight counts as a loss.
float value_with_virtual_loss(const Node& child) {
  return child.in_flight == 0
             ? child.q_value
             : (child.q_value * number(child.visits) - number(child.in_flight)) / number(child.started_visits());
}

/// The child with the highest score, unless the untried branch has a higher. A move that is known to lose is passed
/// over.
template <typename Score>
NodeIndex best_of(const Nodes& nodes, const Node& node, float untried_score, const Score& score) {
  NodeIndex best = node.has_untried() ? no_node : node.first_child;
  float highest = node.has_untried() ? untried_score : -INFINITY;
  nodes.for_children(node, [&](NodeIndex index, const Node& child) {
    const float value = node.player >= 0 && child.is_lost() ? -INFINITY : score(child);
    best = value > highest ? index : best;
    highest = std::max(highest, value);
  });
  return best;
}

}  // namespace

NodeIndex select_puct(const Nodes& nodes, const Node& node, const SearchOptions& options) {
  const float own = nodes.values(node)[static_cast<std::size_t>(node.player)];
  float low = own;
  float high = own;
  float tried = 0;
  nodes.for_children(node, [&](NodeIndex, const Node& child) {
    if (child.visits == 0) return;
    low = std::min(low, child.q_value);
    high = std::max(high, child.q_value);
    tried += child.prior;
  });
  if (!options.rescale) low = -1, high = 1;
  const float scale = 1 / std::max(high - low, least_range);
  const float unvisited = options.rescale ? 0 : (own - 0.33F * std::sqrt(tried) - low) * scale;
  const float visits = number(node.started_visits() - 1);  // Less this simulation.
  const float exploration =
      std::sqrt(visits) * (static_cast<float>(options.exploration) + std::log((visits + 19653) / 19652));
  return best_of(nodes, node, unvisited + exploration * nodes.next_prior(node), [&](const Node& child) {
    const float value =
        child.started_visits() == 0 ? unvisited : std::max(0.0F, (value_with_virtual_loss(child) - low) * scale);
    return value + exploration * child.prior / number(1 + child.started_visits());
  });
}

NodeIndex select_uct(const Nodes& nodes, const Node& node, const SearchOptions& options) {
  if (node.has_untried()) return no_node;
  const float exploration =
      static_cast<float>(options.exploration) * std::sqrt(std::log(number(node.started_visits())));
  return best_of(nodes, node, 0, [&](const Node& child) {
    if (child.in_flight > 0)
      return value_with_virtual_loss(child) + exploration / std::sqrt(number(child.started_visits()));
    return child.visits == 0 ? INFINITY : child.q_value + exploration * child.inverse_root_visits;
  });
}

CompletedValues::CompletedValues(const Nodes& nodes, const Node& node, const SearchOptions& options) {
  float low = 1;
  float mass = 0;
  float weighted = 0;
  std::uint32_t visits = 0;
  std::uint32_t most = 0;
  std::uint32_t visited = 0;
  nodes.for_children(node, [&](NodeIndex, const Node& child) {
    if (child.visits == 0) return;
    low = std::min(low, child.q_value);
    high_ = std::max(high_, child.q_value);
    mass += child.prior;
    weighted += child.prior * child.q_value;
    visits += child.visits;
    most = std::max(most, child.visits);
    ++visited;
  });
  mixed_ = visits == 0 ? node.first_value : (node.first_value + number(visits) * weighted / mass) / number(1 + visits);
  if (visited < node.branch_count) low = std::min(low, mixed_), high_ = std::max(high_, mixed_);
  scale_ = number(50 + most) * static_cast<float>(options.value_scale) /
           (options.rescale ? std::max(high_ - low, least_range) : 2);
}

NodeIndex select_gumbel(const Nodes& nodes, const Node& node, const SearchOptions& options) {
  if (node.children == 0) return no_node;
  const CompletedValues values(nodes, node, options);
  const auto factor = [](float value) { return std::exp(std::max(value, -80.0F)); };
  const float untried_factor = factor(values.of_untried());
  float untried = 1;
  float sum = 0;
  std::array<float, 16> weights{};  // Of the first children, which are nearly always all.
  const auto weight = [&](const Node& child) { return child.prior * factor(values.of(child)); };
  nodes.for_children(node, [&](NodeIndex, const Node& child) {
    const float own = weight(child);
    if (child.slot < weights.size()) weights[child.slot] = own;
    untried -= child.prior;
    sum += own;
  });
  const float next_prior = nodes.next_prior(node);
  if (node.has_untried()) sum += std::max(untried, next_prior) * untried_factor;
  const float each_visit = sum / number(node.started_visits() - 1);
  return best_of(nodes, node, next_prior * untried_factor, [&](const Node& child) {
    return (child.slot < weights.size() ? weights[child.slot] : weight(child)) -
           each_visit * number(child.started_visits());
  });
}

NodeIndex select_chance(const Nodes& nodes, const Node& node, const SearchOptions& /*options*/) {
  if (node.branch_count > 0) {
    float untried = 0;
    for (const Branch& branch : nodes.branches(node).subspan(node.children)) untried = std::max(untried, branch.weight);
    return best_of(nodes, node, untried,
                   [](const Node& child) { return child.prior / number(1 + child.started_visits()); });
  }
  // Samples grow as the square root of the visits, so that none stands for the future, and each is still searched in
  // depth.
  if (std::uint64_t{node.children} * node.children < node.started_visits()) return no_node;
  return best_of(nodes, node, 0, [](const Node& child) { return -number(child.started_visits()); });
}

void plan_halving(std::size_t considered, std::size_t simulations, std::vector<std::uint32_t>& plan) {
  plan.clear();
  const std::size_t phases = std::max<std::size_t>(std::bit_width(considered - 1), 1);
  std::uint32_t visits = 0;
  for (std::size_t left = considered; plan.size() < simulations;
       left = std::max(left / 2, std::min<std::size_t>(considered, 2))) {
    for (std::size_t each = std::max<std::size_t>(simulations / (phases * left), 1); each > 0; --each)
      plan.insert(plan.end(), left, visits++);
  }
  plan.resize(simulations);
}

}  // namespace rollick
