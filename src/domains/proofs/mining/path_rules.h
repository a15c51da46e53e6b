#pragma once

#include "domains/proofs/logic/chains.h"
#include "domains/proofs/mining/mining.h"

namespace rollick::logic {

/// Mines the rules whose body is a chain. The paths that join the ends of some facts suggest chains, and each chain is
/// then followed from some of the entities that it can start at. A rule's counts are those of that sample.
class PathMiner {
 public:
  struct Result {
    std::vector<Rule> rules{};
    bool is_exhaustive = true;  ///< Nothing was sampled, so more effort would change nothing.
  };

  /// All the arguments outlive it.
  PathMiner(const Facts& facts, const LinkIndex& index, const MiningOptions& options, ThreadPool& threads)
      : facts_(facts), index_(index), options_(options), threads_(threads) {}

  /// The samples grow with `effort`, of which 1 is usual. Nothing if `gives_up`, which any thread calls, returns true.
  std::optional<Result> mine(double effort, const std::function<bool()>& gives_up) const;

 private:
  const Facts& facts_;
  const LinkIndex& index_;
  const MiningOptions& options_;
  ThreadPool& threads_;
};

}  // namespace rollick::logic
