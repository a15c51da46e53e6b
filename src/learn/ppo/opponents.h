#pragma once

#include <memory>
#include <span>
#include <vector>

#include "envs/teams.h"
#include "learn/collect/shared_rows.h"
#include "learn/ppo/options.h"
#include "policy/actor.h"

namespace rollick {

/// The slots of one worker that a past policy plays, and the games that they are in. The opponent changes with each
/// rollout, so a game is rated against the mean rating of its opponents. A slot is numbered within the worker.
class Opponents {
 public:
  /// Checkpoints hold these bytes, for each env in its first slot.
  struct OpponentRatings {
    double ratings = 0;
    double steps = 0;
  };

  /// With `shared`, which outlives it, the opponents act in those rows, and their weights are the batch's.
  Opponents(const PpoOptions& options, const EnvInfo& env, Range envs, const Device& device, const SharedRows* shared);

  std::size_t count() const { return slots_.size(); }
  bool has(std::size_t slot) const { return !is_opponent_.empty() && is_opponent_[slot] != 0; }

  /// Starts a rollout against `member`, which outlives the rollout.
  void set_opponent(const Pool::Member& member, double own_rating);

  /// Hands the shared batch the inputs of the next `act`.
  void start(const EnvBuffers& buffers, Actor& learner);

  /// The actions of all slots: the learner's, with the opponents' in their slots. The opponents' generators and states
  /// are stored among the learner's. Call it after the learner's `act`, in place of its `commit_states`.
  ConstMatrixView act(const EnvBuffers& buffers, Actor& learner, std::span<Random> randoms);

  void record_step(const EnvBuffers& step);
  void forget_games();

  /// For each env, since `set_opponent`.
  std::span<const PoolGames> games() const { return games_; }

  std::span<PlayerResult> parts() { return parts_; }
  std::span<OpponentRatings> opponent_ratings() { return opponent_ratings_; }

 private:
  void gather_inputs(const EnvBuffers& buffers, Actor& learner);

  const PpoOptions& options_;
  EnvSpec spec_;
  NetworkSpec network_;
  Range envs_;
  const Device& device_;
  const SharedRows* shared_;
  std::vector<std::size_t> slots_;
  std::vector<std::uint8_t> is_opponent_;
  std::unique_ptr<Actor> actor_;
  double rating_ = 0;
  double own_rating_ = 0;
  Matrix observations_;
  Matrix masks_;
  Matrix actions_;
  std::vector<Random> randoms_;
  std::vector<std::uint8_t> acting_;
  std::vector<PlayerResult> parts_;
  std::vector<OpponentRatings> opponent_ratings_;
  std::vector<PoolGames> games_;
};

}  // namespace rollick
