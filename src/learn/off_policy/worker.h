#pragma once

#include "learn/collect/collector.h"
#include "learn/off_policy/trainer.h"
#include "policy/actor.h"

namespace rollick {

/// Explores, and writes transitions. It chooses its actions before a step, so the network may learn during that step.
class ExploringWorker final : public TrainingWorker {
 public:
  struct Exploration {
    double epsilon;
    float noise;
  };

  ExploringWorker(const OffPolicyOptions& options, const Objective& objective, const TransitionTrainer& trainer,
                  const LearnerContext& context, const EnvBatch& batch);

  /// Call it before each `run` of one step. Returns the number of rows that act.
  std::size_t choose(Exploration exploration);

  TransitionWriter writer;

 private:
  ConstMatrixView act(Zone& /*zone*/) override { return actions_; }
  void record(Zone& zone) override;
  void forget_episodes() override { std::ranges::fill(writer.state(), 0.0F); }

  void choose_discrete(std::size_t row, bool at_random);
  void choose_reals(std::size_t row, bool at_random, float noise);

  const OffPolicyOptions& options_;
  const ActionMap& map_;
  ActionSpace space_;
  Actor actor_;
  Matrix actions_;
  std::vector<float> stored_action_;
};

}  // namespace rollick
