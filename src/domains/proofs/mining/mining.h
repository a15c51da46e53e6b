#pragma once

#include <functional>

#include "core/thread_pool.h"
#include "domains/proofs/logic/graph.h"

namespace rollick::logic {

inline constexpr std::size_t max_mined_length = 6;

struct MiningOptions {
  std::size_t length = 0;  ///< The most atoms in a path; 0 for 5 in a sparse graph, and else 3.
  std::uint64_t min_support = 2;
  double min_confidence = 0.001;
  std::optional<double> seconds{};  ///< Samples grow until this time is spent. With none, their size is fixed.
  bool constants = true;
  std::function<void(const std::string& line)> progress{};  ///< One thread at a time calls it, often.

  bool keeps(const RuleCounts& counts) const {
    return counts.support >= min_support && counts.confidence() >= min_confidence;
  }
};

/// The rules of the training facts, the most confident first. docs/rules.md lists their kinds. Unless `seconds` is set,
/// the threads do not change the result. It obeys StopSignals.
std::vector<Rule> mine_rules(const Graph& graph, const MiningOptions& given, ThreadPool& threads);

}  // namespace rollick::logic
