#pragma once

#include <string>
#include <vector>

#include "learn/ppo/rollout_buffer.h"

namespace rollick {

/// Watches a run for signs that it cannot learn. It sees this rank's envs, and only a run that it has seen from its
/// start is judged by its history.
class Diagnosis {
 public:
  /// All three must outlive it.
  Diagnosis(const PpoOptions& options, const EnvInfo& env, const RolloutBuffer& rollouts);

  void add_iteration(double entropy, double explained_variance);

  /// One sentence for each sign, with the option to try. Empty for a short run.
  std::vector<std::string> findings() const;

 private:
  std::string actions_at_a_bound() const;
  std::string entropy_gone() const;
  std::string value_explains_nothing() const;

  const PpoOptions& options_;
  const EnvInfo& env_;
  const RolloutBuffer& rollouts_;
  RolloutColumns columns_;
  std::size_t iterations_ = 0;
  Moments rewards_;
  Moments lengths_;
  bool observations_differ_ = false;
  double first_entropy_ = 0;
  std::size_t last_exploring_ = 0;  ///< The last iteration in which the policy still had entropy.
  double explained_ = 0;            ///< A moving average.
  double most_explained_ = 0;
};

}  // namespace rollick
