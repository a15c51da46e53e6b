#pragma once

#include <memory>
#include <vector>

#include "learn/ppo/options.h"
#include "learn/ppo/reward_centering.h"
#include "learn/ppo/shuffler.h"

namespace rollick {

/// A normaliser with no statistics. It is off unless the options ask for one.
Normalizer fresh_normalizer(const PpoOptions& options, const EnvSpec& env);

/// This rank's rollout, with the normalisation of its observations and rewards, which spans the envs of all ranks. The
/// envs and the rows are on the host or on a device; both kinds write the same checkpoint.
class RolloutBuffer {
 public:
  virtual ~RolloutBuffer() = default;

  /// Steps every env through the horizon, and makes the rows, in RolloutColumns, the backend's dataset.
  void collect();

  /// Deals a new epoch of those rows, and has the shuffler know the moments of each minibatch's advantages.
  virtual void shuffle(Shuffler& shuffler) = 0;

  /// The last rollout's rows. A device downloads them, so a run asks only at its end.
  virtual Dataset rows() const = 0;

  /// For each slot, how many of those rows are in use.
  std::span<const std::uint32_t> lengths() const { return lengths_; }
  std::size_t actions_taken() const { return actions_taken_; }

  /// The items or entities in a row of the last rollout, on average, if the host has seen them.
  virtual std::optional<double> mean_items(const NetworkSpec& /*network*/) const { return std::nullopt; }
  virtual bool observations_differ() const = 0;
  virtual RewardStatistics own_reward_statistics() const = 0;

  /// Of the value targets in the last rollout.
  Moments target_moments() { return of_all_ranks(own_target_moments()); }

  /// The last rollout's observations join the normaliser only here, after learning, so that acting and learning see
  /// the same inputs.
  void update_normalizer();
  const Normalizer& normalizer() const { return normalizer_; }

  /// Of a value that has learnt from these rewards.
  std::optional<ValueUnits> value_units() const;

  virtual void enter_stage(const Stage& stage) = 0;
  virtual SuccessCounts success_counts() const = 0;
  virtual const RecentEpisodes& episodes() const = 0;

  // The next three are for envs with several agents, which are always on the host.

  /// Hands over the only worker, for the caller to run through the horizon before each `collect`.
  virtual RolloutWorker* lend_worker() { return nullptr; }

  /// Call `set_opponent` before a rollout with a pool, and `pool_games` after it.
  virtual void set_opponent(const Pool::Member& /*member*/, double /*own_rating*/) {}
  virtual PoolGames pool_games() const { return {}; }

  void save(Archive& archive) const;
  void load(const Archive& archive);

 protected:
  RolloutBuffer(const PpoOptions& options, const LearnerContext& context, Collective& collective,
                Normalizer normalizer);

  /// The seed of the envs that the stage starts; nothing, if they are the present ones.
  std::optional<std::uint64_t> new_seed_for(const Stage& stage);

  const PpoOptions& options_;
  Collective& collective_;
  std::vector<std::uint32_t> lengths_;

 private:
  // `collect` calls these four in order. Each figure is of this rank's envs in the last rollout.

  /// Returns the number of actions taken.
  virtual std::size_t step_envs() = 0;
  virtual void center_rewards(RewardBaseline baseline) = 0;
  virtual Moments own_return_moments() const = 0;  ///< Of the discounted sums of the rewards as they now are.
  virtual void finish_rows(float reward_scale) = 0;

  virtual Moments own_target_moments() const = 0;
  virtual std::vector<Moments> own_observation_moments() const = 0;
  virtual void save_envs(Archive& archive) const = 0;
  virtual void load_envs(const Archive& archive) = 0;

  Moments of_all_ranks(const Moments& own);
  float update_reward_scale();

  std::vector<Field> fields_;
  std::uint64_t seed_;
  std::int64_t stage_number_ = 0;
  Normalizer normalizer_;
  Moments discounted_returns_;
  RewardCentering centering_;
  std::size_t actions_taken_ = 0;
};

/// The options, backend and collective must outlive the result.
std::unique_ptr<RolloutBuffer> make_rollout_buffer(const PpoOptions& options, const LearnerContext& context,
                                                   Backend& backend, Collective& collective, Normalizer normalizer);

}  // namespace rollick
