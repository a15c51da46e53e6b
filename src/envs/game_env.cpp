#include "envs/game_env.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/bytes.h"
#include "games/running_game.h"

namespace rollick {
namespace {

class GameVecEnv final : public VecEnv {
 public:
  GameVecEnv(Rules rules, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices), rules_(std::move(rules)) {
    for (std::size_t index = batch.indices.first; index < batch.indices.end(); ++index)
      games_.emplace_back(rules_, generator(batch.seed, index, batch.purpose));
  }

  std::string save() const override {
    std::string records;
    for (const RunningGame& game : games_)
      records.append(bytes_of(std::span(&game.random, 1)))
          .append(bytes_of(std::span(&game.length, 1)))
          .append(bytes_of(game.state));
    return records;
  }

  void load(std::string_view records) override {
    for (RunningGame& game : games_) {
      take_bytes(records, std::span(&game.random, 1));
      take_bytes(records, std::span(&game.length, 1));
      take_bytes(records, game.state);
    }
  }

 private:
  std::size_t movers_row(std::size_t game) const { return game * rules_.players() + games_[game].mover(rules_); }

  void write_observations(EnvBuffers& out) override {
    std::fill(out.acting.begin(), out.acting.end(), 0);
    for (std::size_t i = 0; i < games_.size(); ++i) {
      const std::size_t row = movers_row(i);
      out.acting[row] = 1;
      rules_.observe(games_[i].state.data(), out.observations[row]);
      rules_.legal_moves(games_[i].state.data(), moves_);
      std::fill_n(out.masks[row], rules_.moves(), 0.0F);
      for (const int move : moves_) out.masks[row][move] = 1;
    }
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    std::fill(out.rewards.begin(), out.rewards.end(), 0.0F);
    std::fill(out.terminated.begin(), out.terminated.end(), 0);
    for (std::size_t i = 0; i < games_.size(); ++i) {
      RunningGame& game = games_[i];
      if (!game.play(rules_, static_cast<int>(actions[movers_row(i)][0])).ended) continue;
      rules_.returns(game.state.data(), {&out.rewards[i * rules_.players()], rules_.players()});
      std::fill_n(&out.terminated[i * rules_.players()], rules_.players(), 1);
      game.restart(rules_);
    }
    write_observations(out);
  }

  Rules rules_;
  std::vector<RunningGame> games_;
  std::vector<int> moves_;
};

class GameEnv final : public BatchedEnv {
 public:
  explicit GameEnv(Rules rules) : rules_(std::move(rules)) {}

  EnvInfo info() const override {
    return {.name = rules_.name(),
            .spec = spaces_of(rules_),
            .has_masks = true,
            .agents = rules_.players(),
            .may_idle = true,
            .teams = rules_.players()};
  }
  std::size_t state_size() const override { return rules_.state_size(); }
  const Rules* rules() const override { return &rules_; }

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<GameVecEnv>(rules_, std::move(info), batch);
  }

 private:
  Rules rules_;
};

}  // namespace

EnvSpec spaces_of(const Rules& rules) {
  const std::size_t size = rules.observation_size();
  return {
      .observation = {Field::real("observation", std::vector(size, -INFINITY), std::vector(size, INFINITY))},
      .actions = ActionSpace::discrete(rules.spec().moves),
      .identity = fmt::format("{} players, {} bytes; {}", rules.players(), rules.state_size(), rules.spec().identity),
      .shape = rules.spec().shape};
}

std::shared_ptr<const BatchedEnv> make_game_env(Rules rules) { return std::make_shared<GameEnv>(std::move(rules)); }

}  // namespace rollick
