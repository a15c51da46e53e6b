#pragma once

#include <optional>
#include <span>
#include <vector>

#include "envs/env_source.h"
#include "games/running_game.h"

namespace rollick {

/// Games for a learner that takes every seat and reads their states, not their observations. A row is a whole game, and
/// its reward is the first seat's.
class SelfPlayGames final : public VecEnv {
 public:
  struct Step : RunningGame::Transition {
    bool truncated = false;
    std::span<const float> returns{};  ///< For each seat. They are zero unless the game ended.
  };

  /// `rules` must outlive it. With `longest_opening`, each game starts with up to so many random moves.
  SelfPlayGames(const Rules& rules, const EnvBatch& batch, std::optional<std::size_t> longest_opening = {});

  RunningGame& game(std::size_t row) { return games_[row]; }
  const Step& last_step(std::size_t row) const { return steps_[row]; }

  /// Steps one game alone. If that ends it, the next starts.
  const Step& play(std::size_t row, int move);

  std::string save() const override;
  void load(std::string_view records) override;

 private:
  void write_observations(EnvBuffers& /*out*/) override {}
  void advance(ConstMatrixView actions, EnvBuffers& out) override;
  std::size_t draw_opening(Random& random) const;

  const Rules& rules_;
  std::optional<std::size_t> longest_opening_;
  Buffer<RunningGame> games_;
  Buffer<Step> steps_;
  Buffer<float> returns_;
};

}  // namespace rollick
