#include "search/root.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "search/selection.h"

namespace rollick {
namespace {

/// Never 0 or 1.
float open_uniform(Random& random) {
  return (static_cast<float>(static_cast<std::int32_t>(random.bits() >> 41)) + 0.5F) * 0x1p-23F;
}

/// The logarithm of a gamma variate, by Marsaglia and Tsang's method. A small shape would underflow without it.
float log_gamma_variate(double shape, Random& random) {
  const double d = shape + 2.0 / 3;
  while (true) {
    const double x = random.normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(open_uniform(random)) < x * x / 2 + d - d * v + d * std::log(v))
      return static_cast<float>(std::log(d * v) + std::log(open_uniform(random)) / shape);
  }
}

template <typename Items, typename Number>
void softmax(Items& items, Number number) {
  float largest = -INFINITY;
  for (const auto& item : items) largest = std::max(largest, item.*number);
  float sum = 0;
  for (auto& item : items) sum += item.*number = std::exp(std::max(item.*number - largest, -60.0F));
  for (auto& item : items) item.*number /= sum;
}

}  // namespace

int Decision::drawn_by_share(Random& random) const {
  double left = random.uniform();
  for (const Choice& choice : choices) {
    left -= choice.share;
    if (left < 0) return choice.move;
  }
  return best;
}

void Root::prepare(Nodes& nodes, Random* noise, std::size_t simulations) {
  if (!nodes[0].has_log_sum) nodes.compute_log_sum(nodes[0]);
  candidates_.clear();
  if (gumbel_) {
    draw_candidates(nodes, noise);
    if (planned_for_ != candidates_.size() || plan_.size() != simulations)
      plan_halving(planned_for_ = candidates_.size(), simulations, plan_);
    return;
  }
  while (nodes[0].has_untried()) nodes.add_child(0, nodes[0].children);
  nodes.for_children(nodes[0], [&](NodeIndex index, const Node& child) {
    const Branch& branch = nodes.branches(nodes[0])[child.slot];
    nodes[index].prior = Nodes::prior(nodes[0], branch);  // Without the noise of an earlier search.
    candidates_.push_back({child.slot, 0, index});
  });
  if (noise != nullptr && options_->noise > 0) add_dirichlet(nodes, *noise);
}

void Root::add_dirichlet(Nodes& nodes, Random& noise) {
  for (Candidate& candidate : candidates_) candidate.score = log_gamma_variate(options_->noise_alpha, noise);
  softmax(candidates_, &Candidate::score);
  for (const Candidate& candidate : candidates_) {
    float& prior = nodes[candidate.node].prior;
    prior += static_cast<float>(options_->noise) * (candidate.score - prior);
  }
}

void Root::draw_candidates(Nodes& nodes, Random* noise) {
  for (const Branch& branch : nodes.branches(nodes[0])) {
    const float gumbel = noise != nullptr ? -std::log(-std::log(open_uniform(*noise))) : 0;
    candidates_.push_back({static_cast<std::uint32_t>(candidates_.size()), branch.weight + gumbel});
  }
  nodes.for_children(nodes[0], [&](NodeIndex index, const Node& child) { candidates_[child.slot].node = index; });
  if (const std::size_t count = options_->considered; candidates_.size() > count) {
    std::nth_element(
        candidates_.begin(), candidates_.begin() + static_cast<std::ptrdiff_t>(count), candidates_.end(),
        [](const Candidate& a, const Candidate& b) { return std::tie(b.score, a.slot) < std::tie(a.score, b.slot); });
    candidates_.resize(count);
    // In this order, making one candidate's node never displaces the branch of another.
    std::sort(candidates_.begin(), candidates_.end(),
              [](const Candidate& a, const Candidate& b) { return a.slot < b.slot; });
  }
  for (Candidate& candidate : candidates_) {
    if (candidate.node == no_node) candidate.node = nodes.add_child(0, candidate.slot);
  }
}

NodeIndex Root::select(const Nodes& nodes, std::size_t simulation) {
  const std::uint32_t wanted = plan_[simulation];
  std::size_t due = 0;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    last_ = candidates_[i].visits == wanted ? i : last_;
    due += candidates_[i].visits == wanted ? 1U : 0U;
  }
  // If all candidates that are due will get this visit, their order does not matter.
  if (simulation + due > plan_.size() || plan_[simulation + due - 1] != wanted) {
    const CompletedValues values(nodes, nodes[0], *options_);
    float highest = -INFINITY;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].visits != wanted) continue;
      const float score = candidates_[i].score + values.of(nodes[candidates_[i].node]);
      if (score >= highest) std::tie(highest, last_) = std::pair(score, i);
    }
  }
  ++candidates_[last_].visits;
  return candidates_[last_].node;
}

void Root::write_shares(const Nodes& nodes, Decision& out) const {
  const Node& root = nodes[0];
  const CompletedValues values(nodes, root, *options_);
  const bool by_visits = !gumbel_ && root.visits > 1;
  const float untried = values.of_untried();
  out.choices.clear();
  for (const Branch& branch : nodes.branches(root)) out.choices.push_back({branch.move, branch.weight + untried});
  const float exact = nodes.values(root)[static_cast<std::size_t>(root.player)];
  constexpr float ruled_out = -1e9F;
  for (Decision::Choice& choice : out.choices) choice.share += out.solved ? ruled_out : 0;
  nodes.for_children(root, [&](NodeIndex, const Node& child) {
    Decision::Choice& choice = out.choices[child.slot];
    choice.visits = child.visits;
    if (child.visits > 0) choice.value = child.q_value;
    choice.share = by_visits ? std::log(static_cast<float>(child.visits) + 1e-6F)
                             : nodes.branches(root)[child.slot].weight + values.of(child);
    if (out.solved ? child.status != Node::Status::solved || child.q_value < exact : child.is_lost())
      choice.share = ruled_out;
  });
  softmax(out.choices, &Decision::Choice::share);
}

void Root::decide(const Nodes& nodes, Decision& out) const {
  const Node& root = nodes[0];
  out.solved = root.status == Node::Status::solved;
  write_shares(nodes, out);
  NodeIndex best = no_node;
  if (out.solved) {
    const auto rank = [&](const Node& child) {
      return std::tuple(child.status == Node::Status::solved, child.q_value, child.visits);
    };
    nodes.for_children(root, [&](NodeIndex index, const Node& child) {
      if (best == no_node || rank(child) > rank(nodes[best])) best = index;
    });
  } else {
    const CompletedValues values(nodes, root, *options_);
    const auto rank = [&](const Candidate& candidate) {
      const Node& child = nodes[candidate.node];
      if (gumbel_) return std::tuple(!child.is_lost(), candidate.visits, candidate.score + values.of(child));
      return std::tuple(!child.is_lost(), child.visits, child.visits > 0 ? child.q_value : child.prior);
    };
    best = std::max_element(candidates_.begin(), candidates_.end(), [&](const auto& a, const auto& b) {
             return rank(a) < rank(b);
           })->node;
  }
  out.best = nodes.branches(root)[nodes[best].slot].move;
  const std::span values = nodes.values(nodes[best].visits > 0 ? nodes[best] : root);
  out.values.assign(values.begin(), values.end());
  for (float& value : out.values) value = nodes[best].visits > 0 ? nodes.before(nodes[best], value) : value;
}

}  // namespace rollick
