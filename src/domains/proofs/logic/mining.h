#pragma once

#include "core/thread_pool.h"
#include "domains/proofs/logic/graph.h"

namespace rollick::logic {

struct MiningOptions {
  std::size_t length = 0;  ///< The most atoms in a body, up to 3; 0 for `usual_length`.
  std::uint64_t min_support = 2;
  double min_confidence = 0.001;
};

/// 3, or less in a graph so dense that longer chains would be slow to count and say little.
std::size_t usual_length(const Graph& graph);

/// The rules whose body is a chain of facts, each read in either direction, from the head's one argument to its other
/// through entities that all differ. Every chain is counted; none is sampled. The most confident come first.
/// It obeys StopSignals.
std::vector<Rule> mine_rules(const Graph& graph, const MiningOptions& options, ThreadPool& threads);

}  // namespace rollick::logic
