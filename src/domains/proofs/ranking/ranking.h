#pragma once

#include "core/thread_pool.h"
#include "domains/proofs/logic/graph.h"
#include "domains/proofs/ranking/answer_scorer.h"

namespace rollick {

struct RankingPlan {
  std::span<const logic::Atom> facts;
  std::size_t negatives = 0;  ///< 0 for all entities.
  std::uint64_t seed = 0;
  ProgressCallback progress{};
};

struct Ranking {
  explicit Ranking(std::span<const double> ranks);

  double mrr = 0;
  std::array<double, 3> hits{};  ///< At 1, 3 and 10.
};

/// For each variant of the score: the rank of each fact's head and then of its tail, among the entities that make no
/// known fact. Ties get their mean rank.
std::vector<std::vector<double>> rank_facts(const logic::Graph& graph, const ScorerFactory& make_scorer, Range variants,
                                            const RankingPlan& plan, ThreadPool& threads);

/// Up to `count` of the facts, spread evenly over them.
std::vector<logic::Atom> spread_sample(std::span<const logic::Atom> facts, std::size_t count);

/// The variant with the best MRR on a sample of the valid facts. It is 0 unless another is better by more than twice
/// the standard error of their difference.
std::size_t choose_variant(const logic::Graph& graph, const ScorerFactory& make_scorer, std::size_t variants,
                           ThreadPool& threads);

}  // namespace rollick
