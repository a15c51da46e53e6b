#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/moments.h"
#include "envs/episodes.h"
#include "learn/learner.h"
#include "learn/ppo/options.h"
#include "learn/ppo/rollout.h"
#include "nn/actor.h"

namespace rollick {

/// One thread's envs, which it steps through a whole rollout without meeting another thread. Whatever is summed is kept
/// for each env apart, so that no result depends on how envs are split into lanes.
class alignas(cache_line) Lane {
 public:
  struct Finished {
    std::size_t step;
    std::size_t env;
    Episode episode;
  };

  /// What carries over from one rollout to the next, with one entry for each env.
  struct Carried {
    Buffer<Random> randoms;
    EpisodeTally tally;
    Buffer<double> discounted_returns;
  };

  /// `rollout` is the rows of the envs in `indices`. It, the backend and the normaliser must outlive the lane.
  Lane(const PpoOptions& options, const Workplace& workplace, const Backend& backend, const Normalizer& normalizer,
       Range indices, MatrixView rollout);

  /// Fills the rollout up to its log-probabilities, and values each observation.
  void collect();

  /// Fills the remaining columns. With reward normalisation, rewards are first multiplied by `reward_scale`.
  void estimate_advantages(float reward_scale);

  Range indices() const { return indices_; }
  VecEnv& envs() const { return *envs_; }
  Carried& carried() { return carried_; }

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
    double sum = 0;
    double squares = 0;

    void add(double value) {
      sum += value;
      squares += value * value;
    }
  };

  void record_action(std::size_t step);
  /// Returns whether a time limit cut an episode short.
  bool record_outcome(std::size_t step);
  void bootstrap(std::size_t step);
  void value_observations();

  const PpoOptions& options_;
  const Normalizer& normalizer_;
  Range indices_;
  MatrixView rollout_;
  std::unique_ptr<VecEnv> envs_;
  RolloutColumns columns_;
  EnvBuffers buffers_;
  Actor actor_;
  std::unique_ptr<Inference> critic_;
  Carried carried_;

  Matrix normalized_;
  Matrix rewards_;  ///< This and the next four are [steps, envs].
  Matrix continues_;
  Matrix final_values_;
  Matrix advantages_;
  Matrix values_;
  Matrix values_by_row_;
  Buffer<Sums> observation_sums_;  ///< [envs, observation size], about the normaliser's mean.
  Buffer<Sums> return_sums_;
  Buffer<Moments> target_moments_;
  std::vector<Finished> finished_;
  std::size_t finished_count_ = 0;
};

}  // namespace rollick
