#pragma once

#include <memory>

#include "learn/ppo/rollout_buffer.h"
#include "learn/ppo/shuffler.h"

namespace rollick {

/// A learner that collects a rollout with its own network, and then takes shuffled minibatches from it.
class RolloutLearner : public Learner {
 public:
  std::int64_t steps() const override { return steps_; }
  EpisodeSummary episodes() const override { return rollouts_->episodes().summary(); }
  double arithmetic() const override { return arithmetic_; }
  std::size_t parameter_count() const override { return network_.parameter_count(); }
  Policy policy() const override;

  /// For one of an env's roles: the caller runs this worker through the horizon before each `iterate`.
  RolloutWorker& lend_worker() { return *rollouts_->lend_worker(); }

  void save(Archive& archive) const override;
  void load(const Archive& archive) override;

 protected:
  /// It starts from `initial`'s weights, or from new ones if that is null.
  RolloutLearner(const PpoOptions& options, const LearnerContext& context, const Policy* initial,
                 Normalizer normalizer);

  /// After an iteration's last step of Adam: lets the workers act with the new weights, and counts the rollout's steps.
  void end_iteration();

  std::size_t own_rows() const { return rollouts_->lengths().size() * options_.horizon; }

  /// `learning` is the FLOP of all ranks.
  void count_arithmetic(double acting, double learning);

  PpoOptions options_;
  EnvInfo env_;
  RolloutColumns columns_;
  NetworkSpec network_;
  Collective collective_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<RolloutBuffer> rollouts_;
  Shuffler shuffler_;

 private:
  std::int64_t steps_ = 0;
  double arithmetic_ = 0;
};

}  // namespace rollick
