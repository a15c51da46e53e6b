#include "domains/proofs/ranking/beam.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/work_limit.h"
#include "kernels/targets.h"
#include "nn/native/native.h"

namespace rollick {

Beam::Beam(const logic::Graph& graph, const ProofOptions& options, const Network& network)
    : max_depth_(options.max_depth),
      resolver_(graph, options.resolver()),
      view_(graph, options.max_depth),
      network_(native::make_inference(network.spec, network.parameters, {"policy"})) {
  if (network.spec.item_tokens() != view_.tokens() || network.spec.layers[0].width != 1)
    throw InputError("the policy's network was not made for these rules");
}

void Beam::evaluate() {
  stop_if_asked();
  const std::span batch = std::span(derivations_).first(nodes_.size());
  if (observations_.rows() < batch.size()) observations_ = Matrix(2 * batch.size(), 1);
  resolver_.expand(batch);
  view_.write(batch, resolver_, observations_, items_);
  logits_.resize(items_.view().count());
  const kernels::FlushDenormals flush;
  network_->run_items(observations_.view().top(batch.size()), items_.view(), {}, logits_);
}

void Beam::gather_children(std::size_t node, const Plan& plan) {
  const auto [query, before] = nodes_[node];
  const Range own = items_.view().of_row(node);
  const std::span logits = std::span(logits_).subspan(own.first, own.count);
  const auto best = static_cast<std::size_t>(std::ranges::max_element(logits) - logits.begin());
  double total = 0;
  for (const float logit : logits) total += std::exp(double{logit} - logits[best]);
  if (!std::isfinite(total)) throw Error("the network gave a logit that is not finite");
  pruned_ += resolver_.pruned(node);
  const std::span successors = resolver_.successors(node);
  for (std::size_t i = 0; i < successors.size(); ++i) {
    if (plan.width == 0 && i + 1 != best) continue;
    const double probability = std::max(before * std::exp(double{logits[i + 1]} - logits[best]) / total, 1e-200);
    if (successors[i].count > 0) {
      const bool too_deep = derivations_[node].depth() + 1 == max_depth_;
      pruned_.too_deep += too_deep ? 1 : 0;
      if (!too_deep) children_.push_back({probability, node, &successors[i]});
      continue;
    }
    results_[query].score += probability;
    if (!plan.with_proofs || probability <= likeliest_[query]) continue;
    likeliest_[query] = probability;
    logic::Derivation whole = derivations_[node];
    resolver_.advance(whole, successors[i]);
    results_[query].proof = resolver_.proof_of(whole);
  }
}

void Beam::keep_children(std::size_t query, const Plan& plan) {
  const std::span kept = std::span(children_).first(std::min(children_.size(), std::max<std::size_t>(plan.width, 1)));
  std::partial_sort(children_.begin(), children_.begin() + std::ssize(kept), children_.end(),
                    [](const Child& a, const Child& b) {
                      return std::tie(b.probability, a.successor) < std::tie(a.probability, b.successor);
                    });
  double most = results_[query].score;
  for (const Child& child : kept) most += child.probability;
  constexpr double rounding = 1 + 1e-12;
  if (plan.threshold && (results_[query].score > *plan.threshold || most * rounding < *plan.threshold)) return;
  for (const Child& child : kept) {
    if (next_derivations_.size() == next_nodes_.size()) next_derivations_.emplace_back();
    logic::Derivation& longer = next_derivations_[next_nodes_.size()] = derivations_[child.parent];
    resolver_.advance(longer, *child.successor);
    next_nodes_.push_back({query, child.probability});
  }
}

std::span<Beam::Result> Beam::run(std::span<const Query> queries, const Plan& plan) {
  results_.assign(queries.size(), {});
  likeliest_.assign(queries.size(), 0);
  const std::size_t together = std::max<std::size_t>(64 / std::max<std::size_t>(plan.width, 1), 1);
  for (std::size_t first = 0; first < queries.size(); first += together) {
    nodes_.clear();
    for (std::size_t query = first; query < std::min(first + together, queries.size()); ++query) {
      if (derivations_.size() == nodes_.size()) derivations_.emplace_back();
      resolver_.start(derivations_[nodes_.size()], queries[query].atom, queries[query].hidden);
      nodes_.push_back({query, 1});
    }
    while (!nodes_.empty()) {
      evaluate();
      next_nodes_.clear();
      for (std::size_t node = 0; node < nodes_.size();) {
        const std::size_t query = nodes_[node].query;
        children_.clear();
        for (; node < nodes_.size() && nodes_[node].query == query; ++node) gather_children(node, plan);
        keep_children(query, plan);
      }
      nodes_.swap(next_nodes_);
      derivations_.swap(next_derivations_);
    }
  }
  return results_;
}

}  // namespace rollick
