#pragma once

#include <functional>

#include "core/thread_pool.h"
#include "domains/proofs/beam.h"

namespace rollick {

/// What scores a candidate: a network's beam, or with none the rules' confidences.
struct Scorer {
  const logic::Graph& graph;
  const ProofOptions& options;
  const Network* network = nullptr;
};

struct RankingPlan {
  std::span<const logic::Atom> facts;
  int height = 0;
  std::size_t beam = 0;
  std::size_t negatives = 0;  ///< 0 for all entities.
  std::uint64_t seed = 0;
  std::function<void(std::size_t)> progress{};  ///< Any thread calls it with the number of facts just ranked.
};

struct Ranking {
  double mrr = 0;
  std::array<double, 3> hits{};  ///< At 1, 3 and 10.
  logic::PruneCounts pruned{};
};

/// Ranks each fact's head and its tail among the entities that make no known fact. Ties get their mean rank.
Ranking rank_facts(const Scorer& scorer, const RankingPlan& plan, ThreadPool& threads);

/// The shares that one greedy rollout proves: of some facts, and of one corruption of each, of either kind.
struct Rollouts {
  double proved = 0;
  double corrupted_proved = 0;
  double near_proved = 0;
  logic::PruneCounts pruned{};
};

Rollouts roll_out(const Scorer& scorer, std::span<const logic::Atom> facts, std::uint64_t seed);

}  // namespace rollick
