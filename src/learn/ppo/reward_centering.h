#pragma once

#include "core/archive.h"
#include "core/moments.h"
#include "policy/policy.h"

namespace rollick {

/// The raw rewards of a rollout, and the lengths of the episodes that ended in it.
struct RewardStatistics {
  Moments ongoing;   ///< Rewards of steps after which the task goes on, though a time limit may stop it.
  Moments terminal;  ///< Rewards of steps that end the task.
  Moments terminated_lengths;
  Moments truncated_lengths;

  void merge(const RewardStatistics& other) {
    ongoing.merge(other.ongoing);
    terminal.merge(other.terminal);
    terminated_lengths.merge(other.terminated_lengths);
    truncated_lengths.merge(other.truncated_lengths);
  }
};

/// What is subtracted from the reward of each kind of step.
struct RewardBaseline {
  double ongoing = 0;
  double terminal = 0;
};

/// Takes the offset and the scale out of rewards, and leaves the best policy as it is. docs/ppo.md has the method.
class RewardCentering {
 public:
  /// Takes in a rollout's rewards, and returns the baseline for that rollout.
  RewardBaseline update_baseline(const RewardStatistics& rollout, double gamma);

  /// Takes in the discounted sums of that rollout's centred rewards, and returns the factor for those rewards.
  double update_scale(const Moments& returns);

  /// What undoes the latest baseline and factor. Nothing, if the baseline's discounted sum has no end.
  std::optional<ValueUnits> value_units(double gamma) const;

  void save(Archive& archive) const { archive.put_value("rewards.centering", *this); }
  void load(const Archive& archive) { *this = archive.value<RewardCentering>("rewards.centering"); }

 private:
  bool has_same_lengths() const { return seen_.terminated_lengths.squares == 0 && seen_.truncated_lengths.count == 0; }
  RewardBaseline baseline(double gamma) const;
  double scale() const;

  RewardStatistics seen_;  ///< The rewards' counts fade, so that the baseline follows the policy.
  Moments returns_;
};

}  // namespace rollick
