#include "domains/proofs/ranking/beam_scorer.h"

#include <cmath>

#include "core/seeds.h"
#include "domains/proofs/env/corruption.h"

namespace rollick {
namespace {

using logic::Atom;

Atom hidden_if_trained_on(const logic::Graph& graph, const Atom& fact) {
  return graph.train.contains(fact) ? fact : Atom{};
}

}  // namespace

BeamScorer::BeamScorer(const RuleIndex& index, const logic::Graph& acting, const ProofOptions& options,
                       const Network& network, const Plan& plan)
    : graph_(acting),
      reranked_(options.rerank),
      plan_(plan),
      rules_(index, plan.height, plan.memory),
      beam_(acting, options, network) {}

void BeamScorer::search(const logic::OpenQuery& query, logic::Term ranked) {
  rules_.search(query, ranked);
  by_rules_.clear();
  by_beam_.clear();
  std::ranges::copy_if(rules_.candidates(plan_.combination), std::back_inserter(by_rules_),
                       [&](const ScoredEntity& each) {
                         return each.entity == ranked || !graph_.known.contains(query.with(each.entity));
                       });
  if (std::ranges::count(by_rules_, ranked, &ScoredEntity::entity) == 0) return;
  const Atom fact = query.with(ranked);
  queries_.assign(1, {fact, hidden_if_trained_on(graph_, fact)});
  Beam::Plan plan{plan_.width};
  std::size_t count = by_rules_.size();
  if (reranked_ == 0) {
    plan.threshold = beam_.run(queries_, plan)[0].score;
  } else if (count > reranked_) {
    // Answers that tie are all in or all out.
    std::ranges::sort(by_rules_, std::greater(), &ScoredEntity::score);
    for (count = reranked_; count > 0 && by_rules_[count - 1].score == by_rules_[count].score;) --count;
  }
  queries_.assign(count, Beam::Query(queries_[0]));
  for (std::size_t i = 0; i < count; ++i) queries_[i].atom = query.with(by_rules_[i].entity);
  for (const Beam::Result& result : beam_.run(queries_, plan)) by_beam_.push_back(result.score);
}

std::span<const ScoredEntity> BeamScorer::candidates(std::size_t variant) {
  candidates_ = by_rules_;
  if (variant == 0 && reranked_ > 0) return candidates_;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    double& score = candidates_[i].score;
    if (i >= by_beam_.size()) {
      score = -1 / score;  // Below all that the beam has scored, and in the same order as before.
    } else if (variant == beam_alone || reranked_ == 0) {
      score = by_beam_[i];
    } else {
      constexpr double unproved = 1e-3;
      score *= std::pow(by_beam_[i] + unproved, powers[variant]);
    }
  }
  return candidates_;
}

Rollouts roll_out(const logic::Graph& graph, const ProofOptions& options, const Network& network,
                  std::span<const Atom> facts, std::uint64_t seed) {
  const Corrupter corrupter{graph.train, graph.known, graph.names.entities.size()};
  Beam beam(graph, options, network);
  const auto share_proved = [&](const std::function<std::optional<Atom>(const Atom&, Random&)>& query_for) {
    std::vector<Beam::Query> queries;
    Random random = generator(seed, 0, Purpose::corruptions);
    for (const Atom& fact : facts) {
      if (const std::optional<Atom> query = query_for(fact, random))
        queries.push_back({*query, hidden_if_trained_on(graph, fact)});
    }
    const auto proved =
        std::ranges::count_if(beam.run(queries, {}), [](const Beam::Result& result) { return result.score > 0; });
    return static_cast<double>(proved) / static_cast<double>(std::max<std::size_t>(queries.size(), 1));
  };
  return {share_proved([](const Atom& fact, Random& /*random*/) { return fact; }),
          share_proved([&](const Atom& fact, Random& random) { return corrupter.corrupt(fact, false, random); }),
          share_proved([&](const Atom& fact, Random& random) { return corrupter.corrupt(fact, true, random); }),
          beam.pruned()};
}

}  // namespace rollick
