#pragma once

#include <string>

#include "learn/collect/collector.h"
#include "learn/collect/self_play_games.h"
#include "learn/muzero/options.h"
#include "learn/muzero/steps.h"

namespace rollick {

/// Searches the learned model to act in some envs or games, and to refresh their old records.
class MuZeroWorker final : public TrainingWorker {
 public:
  /// What the workers of one rank share. It outlives them.
  struct Shared {
    const MuZeroOptions& options;  ///< `options.envs` counts this rank's envs.
    const StepRecords& layout;
    Replay& replay;
    std::size_t first_env;  ///< Of this rank.
    Policy policy;          ///< To search with in this iteration.
    std::string records{};  ///< [horizon, envs], of this iteration.
  };

  MuZeroWorker(Shared& shared, const EnvSource& env, const EnvBatch& batch);

  SearchCounts counts() const { return planner_.counts(); }

 private:
  void begin(Zone& zone) override;
  ConstMatrixView act(Zone& zone) override;
  void record(Zone& zone) override;
  void forget_episodes() override;

  void reanalyze(Zone& zone);
  char* record_of(std::size_t step, std::size_t row);

  Shared& shared_;
  std::size_t first_;     ///< This worker's first env among those of the rank.
  SelfPlayGames* games_;  ///< The envs, if they are games.
  Planner planner_;
  Matrix actions_;
};

}  // namespace rollick
