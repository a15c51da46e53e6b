#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "core/thread_pool.h"
#include "search/learned_model.h"
#include "search/tree.h"

namespace rollick {

/// Searches a learned model from observations, a batch of trees at a time, on one thread.
class Planner {
 public:
  /// Where a search starts. The caller fills it in.
  struct SearchInput {
    float* observation;
    float* mask;  ///< 1 where a move is legal.
    int seat = 0;
    Random* random = nullptr;
    std::optional<int> only_move{};  ///< As Tree::restrict_to.
  };

  /// It runs `trees` searches side by side. A search in a given time needs `trees` to be 1, and `threads`, which share
  /// it and outlive this.
  Planner(const Policy& policy, SearchOptions options, std::size_t trees, ThreadPool* threads = nullptr);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  LearnedModel& model() { return model_; }
  SearchCounts counts() const;

  /// For each `i` below `count`, calls `ask(i, input)` and then `answer(i, decision)`. Values are in the env's own
  /// units.
  void plan(std::size_t count, bool explore, const std::function<void(std::size_t, SearchInput&)>& ask,
            const std::function<void(std::size_t, const Decision&)>& answer);

 private:
  SearchOptions options_;
  LearnedModel model_;
  float limit_;
  ThreadPool* threads_;
  std::deque<LearnedModel> other_models_;  ///< Of the other threads.
  std::vector<Tree> trees_;
  Decision decision_;
};

/// Throws Error if the policy has no model.
const WorldModel& model_of(const Policy& policy);

}  // namespace rollick
