#include "domains/proofs/ranking/ranking.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/moments.h"
#include "core/seeds.h"
#include "domains/proofs/logic/golden_order.h"

namespace rollick {
namespace {

using logic::Atom;

/// The entities that one side of a fact is ranked among.
class Rivals {
 public:
  Rivals(const logic::Graph& graph, const Atom& fact, std::size_t side, std::size_t negatives, Random random)
      : known_(graph.known.edges(fact.terms[1 - side], 1 - side, fact.relation)),
        count_(graph.names.entities.size() - known_.size()) {
    while (negatives < count_ && sample_.size() < negatives) {
      const logic::Term entity = random.below(static_cast<int>(graph.names.entities.size()));
      if (!is_known(entity)) sample_.insert(entity);
    }
    if (!sample_.empty()) count_ = sample_.size();
  }

  double rank_of(logic::Term answer, std::span<const ScoredEntity> candidates) const {
    const auto own = std::ranges::find(candidates, answer, &ScoredEntity::entity);
    const double threshold = own == candidates.end() ? -INFINITY : own->score;
    std::size_t above = 0;
    std::size_t level = 0;
    for (const auto& [entity, score] : candidates) {
      if (!(score < threshold) && (sample_.empty() ? !is_known(entity) : sample_.contains(entity)))
        ++(score == threshold ? level : above);
    }
    if (own == candidates.end()) level = count_ - above;
    return 1 + static_cast<double>(above) + static_cast<double>(level) / 2;
  }

 private:
  bool is_known(logic::Term entity) const {
    return std::ranges::binary_search(known_, entity, {}, &logic::Edge::other);
  }

  std::span<const logic::Edge> known_;
  std::size_t count_;
  std::set<logic::Term> sample_;  ///< Empty if all entities count.
};

}  // namespace

Ranking::Ranking(std::span<const double> ranks) {
  for (const double rank : ranks) {
    mrr += 1 / rank;
    for (std::size_t i = 0; i < hits.size(); ++i) hits[i] += rank <= std::array{1, 3, 10}[i] ? 1 : 0;
  }
  mrr /= static_cast<double>(ranks.size());
  for (double& share : hits) share /= static_cast<double>(ranks.size());
}

std::vector<std::vector<double>> rank_facts(const logic::Graph& graph, const ScorerFactory& make_scorer, Range variants,
                                            const RankingPlan& plan, ThreadPool& threads) {
  ScorerPool scorers(make_scorer, threads);
  std::vector<std::pair<logic::OpenQuery, std::size_t>> asked;
  for (std::size_t i = 0; i < 2 * plan.facts.size(); ++i)
    asked.emplace_back(logic::OpenQuery::of(plan.facts[i / 2], i % 2), i);
  std::ranges::sort(asked);
  std::vector<Range> searches;
  const auto stands_alone = [&](std::size_t i) {
    return scorers.first().depends_on(asked[i].first, plan.facts[asked[i].second / 2].terms[asked[i].second % 2]);
  };
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (i == 0 || asked[i].first != asked[i - 1].first || stands_alone(i) || stands_alone(i - 1))
      searches.push_back({i, 0});
    ++searches.back().count;
  }

  std::vector<std::vector<double>> ranks(variants.count, std::vector<double>(asked.size()));
  scorers.for_each(
      searches.size(), plan.progress, [&](std::size_t index, AnswerScorer& scorer, std::size_t /*thread*/) {
        const std::span alike = std::span(asked).subspan(searches[index].first, searches[index].count);
        scorer.search(alike[0].first, plan.facts[alike[0].second / 2].terms[alike[0].second % 2]);
        for (std::size_t variant = 0; variant < variants.count; ++variant) {
          const std::span candidates = scorer.candidates(variants.first + variant);
          for (const auto& [query, i] : alike) {
            const Atom& fact = plan.facts[i / 2];
            const Rivals rivals(graph, fact, i % 2, plan.negatives, generator(plan.seed, i, Purpose::corruptions));
            ranks[variant][i] = rivals.rank_of(fact.terms[i % 2], candidates);
          }
        }
      });
  return ranks;
}

std::vector<Atom> spread_sample(std::span<const Atom> facts, std::size_t count) {
  std::vector<Atom> sample;
  const logic::GoldenOrder order(facts.size());
  for (std::size_t i = 0; i < std::min(count, facts.size()); ++i) sample.push_back(facts[order[i]]);
  return sample;
}

std::size_t choose_variant(const logic::Graph& graph, const ScorerFactory& make_scorer, std::size_t variants,
                           ThreadPool& threads) {
  const std::vector<Atom> sample = spread_sample(graph.valid, 3000);
  if (sample.empty()) return 0;
  const std::vector<std::vector<double>> ranks = rank_facts(graph, make_scorer, {0, variants}, {sample}, threads);
  std::size_t best = 0;
  double best_gain = 0;
  for (std::size_t variant = 1; variant < variants; ++variant) {
    Moments gain;
    for (std::size_t i = 0; i < ranks[0].size(); ++i) gain.add(1 / ranks[variant][i] - 1 / ranks[0][i]);
    if (gain.mean > std::max(best_gain, 2 * std::sqrt(gain.squares) / gain.count))
      best = variant, best_gain = gain.mean;
  }
  return best;
}

}  // namespace rollick
