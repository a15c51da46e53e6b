#pragma once

#include <vector>

#include "learn/learner.h"

namespace rollick {

/// The losses that fit a policy network to targets in a dataset, wherever those came from.
class SupervisedLosses {
 public:
  /// From the column `first_target` on, a row has the probabilities of its choices, its means and log deviations,
  /// and then its values, which are fitted unless `value_weight` is 0. `mask` may be empty.
  SupervisedLosses(const NetworkSpec& network, const ActionSpace& actions, std::size_t first_target, Range mask,
                   double value_weight);

  /// One step of Adam on the mean loss over a minibatch, which has so many rows on all ranks together.
  void step(Backend& backend, Minibatch minibatch, double rows, double learning_rate);

  void report(const UpdateStats& stats, Metrics& metrics) const;

 private:
  std::vector<Loss> losses_;
  std::size_t policy_losses_;  ///< The policy's losses come first.
  double value_weight_;
};

}  // namespace rollick
