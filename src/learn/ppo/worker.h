#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/moments.h"
#include "learn/collect/collector.h"
#include "learn/ppo/opponents.h"
#include "learn/ppo/options.h"
#include "learn/ppo/pending_values.h"
#include "learn/ppo/reward_centering.h"
#include "learn/ppo/rollout.h"
#include "policy/actor.h"

namespace rollick {

/// Whether the workers' rows go to the acting device together, in place of a call for each worker.
bool shares_batches(const EnvInfo& env, const Device& acting);

/// The parts of such a batch, with no rows yet: the learner's, then the teacher's or the opponents' if there are any.
/// The arguments outlive the result.
std::vector<BatchPart> batch_parts(const PpoOptions& options, const EnvInfo& env, const NetworkSpec& network,
                                   std::span<const float> parameters);

/// Fills a rollout for some envs, up to its log-probabilities, and values each observation. A *slot* is one of the
/// envs' rows, as opposed to the rollout's. Every sum is kept for each slot apart, so that no result depends on how
/// envs are split among workers.
class PpoWorker final : public TrainingWorker {
 public:
  /// `rollout` is the rows of the batch's envs, and `items` has those rows' items, if any. Both, the backend and the
  /// normaliser must outlive it.
  PpoWorker(const PpoOptions& options, const LearnerContext& context, const Backend& backend,
            const Normalizer& normalizer, const EnvBatch& batch, MatrixView rollout, std::span<ItemLists> items);

  /// Subtracts the baseline from the last rollout's rewards. `return_moments` are then of their discounted sums.
  void center_rewards(RewardBaseline baseline);

  /// Fills the remaining columns. With reward normalisation, rewards are first multiplied by `reward_scale`.
  void estimate_advantages(float reward_scale);

  /// For each of `batch_parts`. With shared batches, whoever makes those says where these rows are.
  std::array<SharedRows, 2>& shared_rows() { return shared_rows_; }

  std::span<double> discounted_returns() { return discounted_returns_; }
  Opponents& opponents() { return opponents_; }
  std::span<float> states() { return actor_.states(); }
  std::span<float> teacher_states() { return teacher_ ? teacher_->states() : std::span<float>(); }

  /// For each slot, the rows of the last rollout that can be learnt from.
  std::span<const std::uint32_t> lengths() const { return lengths_; }
  std::size_t actions_taken() const { return actions_taken_; }

  /// Of the last rollout, and only if the matching normalisation is on.
  Moments observation_moments(std::size_t row, std::size_t element) const;
  Moments return_moments(std::size_t row) const;

  /// Of the last rollout's raw rewards.
  const RewardStatistics& reward_statistics(std::size_t row) const { return reward_statistics_[row]; }

  /// Of the value targets in the last rollout.
  Moments target_moments(std::size_t row) const { return target_moments_[row]; }

 private:
  struct Sums {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(double value) {
      ++count;
      sum += value;
      squares += value * value;
    }
  };

  void begin(Zone& zone) override;
  void start_acting(Zone& zone) override;
  ConstMatrixView act(Zone& zone) override;
  void record(Zone& zone) override;
  void end_episode(std::size_t slot, const Episode& episode) override;
  bool exchange_values(Zone& zone) override;
  void end(Zone& zone) override;
  void forget_episodes() override;

  void record_action();
  void record_teacher(Actor& teacher);
  /// Returns whether a time limit cut an episode short.
  bool record_outcome();
  void summarize_rewards();
  void bootstrap();
  void value_observations();
  void end_trace(std::size_t slot);

  const PpoOptions& options_;
  const Normalizer& normalizer_;
  Devices devices_;
  std::size_t slots_;
  MatrixView rollout_;
  std::span<ItemLists> items_;
  RolloutColumns columns_;
  bool shares_batches_;
  bool values_as_it_acts_;
  std::array<SharedRows, 2> shared_rows_;
  Actor actor_;
  std::optional<Actor> teacher_;
  std::unique_ptr<Inference> critic_;
  PendingValues pending_values_;
  bool awaits_values_ = false;  ///< The last observations have joined those.
  Buffer<double> discounted_returns_;
  Opponents opponents_;

  Buffer<std::uint32_t> lengths_;
  Buffer<std::uint8_t> episode_open_;  ///< The slot's last row is of the current episode, so it takes the rewards.
  Buffer<std::uint8_t> truncated_;     ///< A time limit has just ended that episode.
  std::size_t actions_taken_ = 0;

  Matrix rewards_;  ///< This and the next five are [actions, slots].
  Matrix continues_;
  Matrix terminal_;
  Matrix final_values_;
  Matrix advantages_;
  Matrix values_;
  Matrix values_by_row_;
  Buffer<Sums> observation_sums_;  ///< [slots, observation size], about the normaliser's mean.
  Buffer<Sums> return_sums_;
  Buffer<Moments> target_moments_;
  Buffer<RewardStatistics> reward_statistics_;
};

}  // namespace rollick
