#pragma once

#include <functional>
#include <vector>

#include "search/learned_model.h"
#include "search/tree.h"

namespace rollick {

/// Searches a learned model from observations, a batch of trees at a time, on one thread.
class Planner {
 public:
  /// Where a search starts. The caller fills in all of it.
  struct SearchInput {
    float* observation;
    float* mask;  ///< 1 where a move is legal.
    int seat = 0;
    Random* random = nullptr;
  };

  /// It runs `trees` searches side by side.
  Planner(const Policy& policy, SearchOptions options, std::size_t trees);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  LearnedModel& model() { return model_; }
  const SearchCounts& counts() const { return model_.counts; }

  /// For each `i` below `count`, calls `ask(i, input)` and then `answer(i, decision)`. Values are in the env's own
  /// units.
  void plan(std::size_t count, bool explore, const std::function<void(std::size_t, SearchInput&)>& ask,
            const std::function<void(std::size_t, const Decision&)>& answer);

 private:
  SearchOptions options_;
  LearnedModel model_;
  float limit_;
  std::vector<Tree> trees_;
  Decision decision_;
};

/// Throws Error if the policy has no model.
const WorldModel& model_of(const Policy& policy);

}  // namespace rollick
