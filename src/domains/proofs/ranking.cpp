#include "domains/proofs/ranking.h"

#include <algorithm>
#include <set>

#include "core/seeds.h"
#include "domains/proofs/env/corruption.h"
#include "domains/proofs/logic/prover.h"

namespace rollick {
namespace {

using logic::Atom;

Atom hidden_if_trained_on(const logic::Graph& graph, const Atom& fact) {
  return graph.train.contains(fact) ? fact : Atom{};
}

/// Ranks facts on one thread.
class Ranker {
 public:
  Ranker(const Scorer& scorer, const RankingPlan& plan, std::span<const float> confidences, std::size_t threads)
      : graph_(scorer.graph),
        plan_(plan),
        prover_(graph_, confidences, logic::prover_memory() / static_cast<double>(threads)) {
    if (scorer.network != nullptr) beam_.emplace(graph_, scorer.options, *scorer.network);
  }

  /// Every entity that is no candidate has the same score, below every candidate's.
  double rank(std::size_t index, std::size_t side) {
    const Atom& fact = plan_.facts[index];
    const Atom open = fact.with(side, logic::variable(0));
    std::vector<logic::Prover::Answer> candidates = prover_.predict(open, plan_.height);
    const auto found = std::ranges::find(candidates, fact.terms[side], &logic::Prover::Answer::entity);
    const float own = found == candidates.end() ? 0 : found->score;

    std::size_t others = graph_.names.entities.size() - graph_.known.count(open);
    const std::set<logic::Term> sample =
        draw_negatives(fact, side, others, generator(plan_.seed, 2 * index + side, Purpose::corruptions));
    if (!sample.empty()) others = sample.size();
    std::erase_if(candidates, [&](const logic::Prover::Answer& candidate) {
      return sample.empty() ? graph_.known.contains(fact.with(side, candidate.entity))
                            : !sample.contains(candidate.entity);
    });
    if (own == 0) return 1 + static_cast<double>(candidates.size() + others) / 2;

    double place = 1;
    const auto compare = [&place](double candidate, double threshold) {
      place += candidate > threshold ? 1 : (candidate == threshold ? 0.5 : 0);
    };
    if (!beam_) {
      for (const logic::Prover::Answer& candidate : candidates) compare(candidate.score, own);
    } else if (!candidates.empty()) {
      queries_.assign(1, {fact, hidden_if_trained_on(graph_, fact)});
      const double threshold = beam_->run(queries_, {plan_.beam})[0].score;
      queries_.assign(candidates.size(), queries_[0]);
      for (std::size_t i = 0; i < candidates.size(); ++i) queries_[i].atom.terms[side] = candidates[i].entity;
      for (const Beam::Result& result : beam_->run(queries_, {plan_.beam, threshold})) compare(result.score, threshold);
    }
    return place;
  }

  logic::PruneCounts pruned() const { return beam_ ? beam_->pruned() : logic::PruneCounts{}; }

 private:
  /// Empty if all `available` negatives are wanted.
  std::set<logic::Term> draw_negatives(const Atom& fact, std::size_t side, std::size_t available, Random random) const {
    std::set<logic::Term> sample;
    while (plan_.negatives < available && sample.size() < plan_.negatives) {
      const logic::Term entity = random.below(static_cast<int>(graph_.names.entities.size()));
      if (!graph_.known.contains(fact.with(side, entity))) sample.insert(entity);
    }
    return sample;
  }

  const logic::Graph& graph_;
  const RankingPlan& plan_;
  logic::Prover prover_;
  std::optional<Beam> beam_;
  std::vector<Beam::Query> queries_;
};

}  // namespace

Ranking rank_facts(const Scorer& scorer, const RankingPlan& plan, ThreadPool& threads) {
  const std::vector<float> confidences = scorer.network != nullptr ? std::vector<float>(scorer.graph.rules.size(), 1)
                                                                   : logic::rule_confidences(scorer.graph);
  std::vector<std::unique_ptr<Ranker>> rankers(threads.size());
  for (auto& ranker : rankers) ranker = std::make_unique<Ranker>(scorer, plan, confidences, threads.size());
  std::vector<double> ranks(2 * plan.facts.size());
  std::atomic<bool> failed = false;  // A prover that has thrown is not fit for another query.
  threads.for_each(plan.facts.size(), [&](std::size_t index, std::size_t thread) {
    if (failed) return;
    try {
      for (const std::size_t side : {0U, 1U}) ranks[2 * index + side] = rankers[thread]->rank(index, side);
    } catch (...) {
      failed = true;
      throw;
    }
    if (plan.progress) plan.progress(1);
  });

  Ranking ranking;
  for (const double rank : ranks) {
    ranking.mrr += 1 / rank;
    for (std::size_t i = 0; i < ranking.hits.size(); ++i) ranking.hits[i] += rank <= std::array{1, 3, 10}[i] ? 1 : 0;
  }
  ranking.mrr /= static_cast<double>(ranks.size());
  for (double& hits : ranking.hits) hits /= static_cast<double>(ranks.size());
  for (const auto& ranker : rankers) ranking.pruned += ranker->pruned();
  return ranking;
}

Rollouts roll_out(const Scorer& scorer, std::span<const Atom> facts, std::uint64_t seed) {
  const logic::Graph& graph = scorer.graph;
  const Corrupter corrupter{graph.train, graph.known, graph.names.entities.size()};
  Beam beam(graph, scorer.options, *scorer.network);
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
