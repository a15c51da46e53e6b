#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/moments.h"
#include "envs/episodes.h"
#include "learn/learner.h"
#include "learn/ppo/opponents.h"
#include "learn/ppo/options.h"
#include "learn/ppo/rollout.h"
#include "policy/actor.h"

namespace rollick {

/// Envs that one thread steps through a whole rollout without meeting another thread. Whatever is summed is kept
/// for each slot apart, so that no result depends on how envs are split into lanes.
class alignas(cache_line) Lane {
 public:
  struct Finished {
    std::size_t step;
    std::size_t slot;
    Episode episode;
  };

  /// What carries over from one rollout to the next, with one entry for each slot.
  struct Carried {
    Buffer<Random> randoms;
    EpisodeCounter tally;
    Buffer<double> discounted_returns;
  };

  /// `rollout` is the rows of `envs`, and `items` has any of theirs. They, the backend and the normaliser must outlive
  /// it.
  Lane(const PpoOptions& options, const LearnerContext& context, const Backend& backend, const Normalizer& normalizer,
       Range envs, MatrixView rollout, std::span<ItemLists> items);

  /// Fills each lane's rollout up to its log-probabilities, and values each observation. They take turns, so that one's
  /// envs step while a GPU acts for another.
  static void collect(std::span<const std::unique_ptr<Lane>> lanes);

  /// Drops the episodes that are under way, and starts others in `env`.
  void change_env(const EnvSource& env, std::uint64_t seed);

  /// Forgets all that depends on those episodes.
  void forget_episodes();

  void count_successes_from(double least_return) { success_ = least_return; }
  std::size_t successes() const { return successes_; }  ///< In the last rollout.

  /// Fills the remaining columns. With reward normalisation, rewards are first multiplied by `reward_scale`.
  void estimate_advantages(float reward_scale);

  Range slots() const { return slots_; }
  VecEnv& envs() const { return *envs_; }
  Carried& carried() { return carried_; }
  Opponents& opponents() { return opponents_; }
  std::span<float> states() { return actor_.states(); }
  std::span<float> teacher_states() { return teacher_ ? teacher_->states() : std::span<float>(); }

  /// For each slot, the rows of the last rollout that can be learnt from.
  std::span<const std::uint32_t> lengths() const { return lengths_; }
  std::size_t actions_taken() const { return actions_taken_; }

  /// Of the last rollout, and only if the matching normalisation is on.
  Moments observation_moments(std::size_t row, std::size_t element) const;
  Moments return_moments(std::size_t row) const;

  /// Of the value targets in the last rollout.
  Moments target_moments(std::size_t row) const { return target_moments_[row]; }

  /// The last episodes that ended in the last rollout, in no order, up to RecentEpisodes::capacity.
  const std::vector<Finished>& finished() const { return finished_; }
  std::size_t finished_count() const { return finished_count_; }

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

  void begin(Zone& zone);
  void take_step(std::size_t step, Zone& zone);
  void end(Zone& zone);
  void record_action();
  void record_teacher(Actor& teacher);
  /// Returns whether a time limit cut an episode short.
  bool record_outcome(std::size_t step);
  void bootstrap();
  void value_observations();
  void end_trace(std::size_t slot);

  const PpoOptions& options_;
  const Normalizer& normalizer_;
  Devices devices_;
  Range slots_;
  MatrixView rollout_;
  std::span<ItemLists> items_;
  std::unique_ptr<VecEnv> envs_;
  RolloutColumns columns_;
  EnvBuffers buffers_;
  Actor actor_;
  std::optional<Actor> teacher_;
  std::unique_ptr<Inference> critic_;
  Carried carried_;
  Opponents opponents_;

  Buffer<std::uint32_t> lengths_;
  Buffer<std::uint8_t> open_;  ///< The slot's last row is of the episode that it is in, and so takes its rewards.
  Buffer<std::uint8_t> cut_;   ///< A time limit has just closed that row.
  std::size_t actions_taken_ = 0;

  Matrix rewards_;  ///< This and the next four are [actions, slots].
  Matrix continues_;
  Matrix final_values_;
  Matrix advantages_;
  Matrix values_;
  Matrix values_by_row_;
  Buffer<Sums> observation_sums_;  ///< [slots, observation size], about the normaliser's mean.
  Buffer<Sums> return_sums_;
  Buffer<Moments> target_moments_;
  std::vector<Finished> finished_;
  std::size_t finished_count_ = 0;
  double success_ = 0;
  std::size_t successes_ = 0;
};

}  // namespace rollick
