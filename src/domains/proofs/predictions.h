#pragma once

// The likeliest answers of a scorer, with their proofs.

#include "core/thread_pool.h"
#include "domains/proofs/logic/graph.h"
#include "domains/proofs/ranking/answer_scorer.h"

namespace rollick {

struct ProvedAnswer {
  std::vector<logic::Proof> proofs;  ///< The best first. There is at least one.
  std::optional<double> score{};
};

struct Predictor {
  /// The training facts that fit a query with a constant, and then up to `count` other answers, the best first.
  std::vector<ProvedAnswer> answers(AnswerScorer& scorer, const logic::Atom& query, std::size_t count) const;

  /// The `count` best answers of all these queries together, among those that `excluded` does not have.
  std::vector<ProvedAnswer> likeliest(std::span<const logic::OpenQuery> queries, const logic::Facts& excluded,
                                      std::size_t count, ThreadPool& threads) const;

  const logic::Graph& graph;
  ScorerFactory make_scorer;
  std::size_t variant = 0;
  ProgressCallback progress{};
};

}  // namespace rollick
