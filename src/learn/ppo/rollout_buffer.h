#pragma once

#include <memory>
#include <vector>

#include "learn/ppo/worker.h"
#include "nn/collective.h"

namespace rollick {

/// A normaliser with no statistics. It is off unless the options ask for one.
Normalizer fresh_normalizer(const PpoOptions& options, const EnvSpec& env);

/// This rank's rollout, with the normalisation of its observations and rewards, which spans the envs of all ranks.
class RolloutBuffer {
 public:
  /// The options, backend and collective must outlive it.
  RolloutBuffer(const PpoOptions& options, const LearnerContext& context, const Backend& backend,
                Collective& collective, Normalizer normalizer);

  /// Steps every env through the horizon. The rows, in RolloutColumns, are valid until the next call.
  Dataset collect();

  /// Hands over the only worker, for the caller to run through the horizon before each `collect`.
  RolloutWorker& lend_worker() { return collector_.lend_worker(); }

  /// Of the last rollout.
  Dataset rows() const { return rollout_; }
  RewardStatistics own_reward_statistics() const;

  /// For each slot, the items of its rows. Empty if the env has none.
  std::span<const ItemLists> items() const { return items_; }

  /// For each slot, how many of its rows in the last rollout are in use.
  std::span<const std::uint32_t> lengths() const { return lengths_; }
  std::size_t actions_taken() const { return actions_taken_; }

  /// The last rollout's observations join the normaliser only here, after learning, so that acting and learning see
  /// the same inputs.
  void update_normalizer();

  /// Call `set_opponent` before a rollout with a pool, and `pool_games` after it.
  void set_opponent(const Pool::Member& member, double own_rating);
  PoolGames pool_games() const;

  void enter_stage(const Stage& stage);
  SuccessCounts success_counts() const { return collector_.success_counts(); }

  /// Of the value targets in the last rollout.
  Moments target_moments();

  const Normalizer& normalizer() const { return normalizer_; }
  const RecentEpisodes& episodes() const { return collector_.episodes(); }

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  template <typename OfSlot>
  Moments merge_slots(const OfSlot& of_slot);
  float update_reward_scale();

  const PpoOptions& options_;
  Collective& collective_;
  Range slots_;
  std::uint64_t seed_;
  std::int64_t stage_number_ = 0;
  Normalizer normalizer_;
  Matrix rollout_;
  std::vector<ItemLists> items_;
  Collector<PpoWorker> collector_;
  std::vector<std::uint32_t> lengths_;
  Moments discounted_returns_;
  RewardCentering centering_;
  std::size_t actions_taken_ = 0;
};

}  // namespace rollick
