#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>

#include "domains/rocket_league/env/options.h"
#include "envs/env_source.h"

namespace rollick::rocket_league {

/// The weighted terms of a reward, and each term's running sum. Threads share it.
class RewardFunction {
 public:
  /// One batch's sums. They are whole numbers of millionths, so that the order of adding does not show.
  struct BatchSums {
    std::vector<std::int64_t> sums{};  ///< For each term, the signed sum and then the absolute one.
    std::int64_t count = 0;
  };

  /// Throws InputError.
  explicit RewardFunction(const MatchOptions& options);

  /// Writes each car's reward. Throws Error if a term is not finite.
  void compute(const State& before, const State& now, std::span<float> rewards, BatchSums& batch) const;

  /// Adds the batch's sums to the totals, and clears them.
  void report(BatchSums& batch) const;

  /// Means for a car and a step, of all that was reported since the last call.
  EnvStatistics take_statistics() const;

 private:
  struct Term {
    std::string name;
    RewardTerm value;
    float weight;
    bool zero_sum;
  };

  std::vector<Term> terms_;
  float team_spirit_;
  mutable std::deque<std::atomic<std::int64_t>> sums_;
  mutable std::atomic<std::int64_t> count_ = 0;
};

}  // namespace rollick::rocket_league
