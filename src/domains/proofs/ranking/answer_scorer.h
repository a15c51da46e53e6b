#pragma once

#include <functional>
#include <memory>

#include "core/thread_pool.h"
#include "core/work_limit.h"
#include "domains/proofs/logic/golden_order.h"
#include "domains/proofs/logic/links.h"
#include "domains/proofs/logic/proof.h"

namespace rollick {

struct ScoredEntity {
  logic::Term entity;
  double score;
};

/// Finds and scores the answers of open queries, on one thread. Every entity that is no candidate ties with the others
/// below all candidates. A scorer may have several *variants* of its score, among which the valid facts choose.
class AnswerScorer {
 public:
  virtual ~AnswerScorer() = default;

  /// `ranked` is the answer whose rank is wanted, or -1.
  virtual void search(const logic::OpenQuery& query, logic::Term ranked) = 0;

  /// One search serves all the answers of a query that it does not depend on.
  virtual bool depends_on(const logic::OpenQuery& /*query*/, logic::Term /*ranked*/) const { return false; }

  /// Of the last search, in any order. They hold until the next call.
  virtual std::span<const ScoredEntity> candidates(std::size_t variant) = 0;

  /// Up to `count` proofs of a candidate of the last search, the best first.
  virtual std::vector<logic::Proof> proofs(logic::Term answer, std::size_t count) = 0;
};

using ScorerFactory = std::function<std::shared_ptr<AnswerScorer>()>;
using ProgressCallback = std::function<void(std::size_t done, std::size_t all)>;

/// A scorer for each thread of a pool.
class ScorerPool {
 public:
  ScorerPool(const ScorerFactory& make_scorer, ThreadPool& threads) : threads_(threads), scorers_(threads.size()) {
    std::ranges::generate(scorers_, make_scorer);
  }

  const AnswerScorer& first() const { return *scorers_[0]; }

  /// Calls `task(index, scorer, thread)` for each index below `count`, and on this thread `progress`, if there is one.
  /// It obeys StopSignals.
  template <typename Task>
  void for_each(std::size_t count, const ProgressCallback& progress, const Task& task) {
    const logic::GoldenOrder order(count);  // Dear queries come together in a sorted list.
    std::atomic<bool> failed = false;       // A scorer that has thrown is not fit for another query.
    std::atomic<std::size_t> done = 0;
    threads_.for_each(count, [&](std::size_t index, std::size_t thread) {
      if (failed) return;
      try {
        stop_if_asked();
        task(order[index], *scorers_[thread], thread);
      } catch (...) {
        failed = true;
        throw;
      }
      if (++done; thread == 0 && progress) progress(done, count);
    });
  }

 private:
  ThreadPool& threads_;
  std::vector<std::shared_ptr<AnswerScorer>> scorers_;
};

}  // namespace rollick
