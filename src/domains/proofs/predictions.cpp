#include "domains/proofs/predictions.h"

#include <cmath>
#include <map>

namespace rollick {
namespace {

constexpr std::size_t shown_proofs = 3;

/// The better of two is the lesser, and no two are equal.
struct Prediction {
  double score;
  logic::OpenQuery query;
  logic::Term answer;

  bool operator<(const Prediction& other) const {
    return std::tie(other.score, query, answer) < std::tie(score, other.query, other.answer);
  }
};

std::vector<Prediction> best_first(const logic::OpenQuery& query, std::span<const ScoredEntity> candidates,
                                   double least) {
  std::vector<Prediction> all;
  for (const auto& [entity, score] : candidates) {
    if (score >= least) all.push_back({score, query, entity});
  }
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace

std::vector<ProvedAnswer> Predictor::answers(AnswerScorer& scorer, const logic::Atom& query, std::size_t count) const {
  std::vector<ProvedAnswer> found;
  graph.train.for_each(query, [&](const logic::Atom& fact) {
    found.push_back({{{fact}}, 1});
    return true;
  });
  const std::size_t most = query.is_ground() ? 1 : found.size() + count;
  // A search keeps only its likeliest answers, so one from the other end may find what the first did not.
  for (const std::size_t side : {1U, 0U}) {
    if (found.size() == most || !(query.is_ground() || logic::is_variable(query.terms[side]))) continue;
    const logic::OpenQuery open = logic::OpenQuery::of(query, side);
    scorer.search(open, -1);
    for (const Prediction& each : best_first(open, scorer.candidates(variant), -INFINITY)) {
      if (found.size() == most) break;
      if (query.is_ground() ? each.answer != query.terms[side] : graph.train.contains(open.with(each.answer))) continue;
      if (std::vector<logic::Proof> proofs = scorer.proofs(each.answer, shown_proofs); !proofs.empty())
        found.push_back({std::move(proofs), each.score});
    }
  }
  return found;
}

std::vector<ProvedAnswer> Predictor::likeliest(std::span<const logic::OpenQuery> queries, const logic::Facts& excluded,
                                               std::size_t count, ThreadPool& threads) const {
  std::vector<std::map<Prediction, std::vector<logic::Proof>>> best(threads.size());
  ScorerPool(make_scorer, threads)
      .for_each(queries.size(), progress, [&](std::size_t index, AnswerScorer& scorer, std::size_t thread) {
        const logic::OpenQuery& query = queries[index];
        auto& kept = best[thread];
        scorer.search(query, -1);
        const double least = kept.size() < count ? -INFINITY : kept.rbegin()->first.score;
        for (const Prediction& each : best_first(query, scorer.candidates(variant), least)) {
          if (kept.size() == count && kept.rbegin()->first < each) break;
          if (excluded.contains(query.with(each.answer))) continue;
          if (std::vector<logic::Proof> proofs = scorer.proofs(each.answer, shown_proofs); !proofs.empty())
            kept.emplace(each, std::move(proofs));
          if (kept.size() > count) kept.erase(std::prev(kept.end()));
        }
      });
  for (auto& kept : std::span(best).subspan(1)) best[0].merge(kept);
  std::vector<ProvedAnswer> found;
  for (auto& [prediction, proofs] : best[0]) {
    if (found.size() < count) found.push_back({std::move(proofs), prediction.score});
  }
  return found;
}

}  // namespace rollick
