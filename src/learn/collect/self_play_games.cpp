#include "learn/collect/self_play_games.h"

#include <algorithm>

#include "core/bytes.h"

namespace rollick {

SelfPlayGames::SelfPlayGames(const Rules& rules, const EnvBatch& batch, std::optional<std::size_t> longest_opening)
    : VecEnv({.name = rules.name(), .spec = {}}, batch.indices),
      rules_(rules),
      longest_opening_(longest_opening),
      steps_(rows()),
      returns_(rows() * rules.players()) {
  for (std::size_t index = batch.indices.first; index < batch.indices.end(); ++index) {
    Random random = generator(batch.seed, index, batch.purpose);
    const std::size_t opening = draw_opening(random);
    games_.emplace_back(rules, random, opening);
  }
}

std::size_t SelfPlayGames::draw_opening(Random& random) const {
  return longest_opening_ ? static_cast<std::size_t>(random.below(static_cast<int>(*longest_opening_) + 1)) : 0;
}

const SelfPlayGames::Step& SelfPlayGames::play(std::size_t row, int move) {
  RunningGame& game = games_[row];
  const std::span returns = std::span(returns_).subspan(row * rules_.players(), rules_.players());
  Step& step = steps_[row] = {game.play(rules_, move), false, returns};
  std::ranges::fill(returns, 0.0F);
  if (!step.ended) return step;
  rules_.returns(game.state.data(), returns);
  step.truncated = rules_.game().truncated(game.state.data());
  game.restart(rules_, draw_opening(game.random));
  return step;
}

void SelfPlayGames::advance(ConstMatrixView actions, EnvBuffers& out) {
  for (std::size_t row = 0; row < rows(); ++row) {
    const Step& step = play(row, static_cast<int>(actions[row][0]));
    out.rewards[row] = step.returns[0];
    out.terminated[row] = step.ended ? 1 : 0;
  }
}

std::string SelfPlayGames::save() const {
  std::string records;
  for (const RunningGame& game : games_)
    records.append(bytes_of(std::span(&game.random, 1))).append(bytes_of(game.state));
  return records;
}

void SelfPlayGames::load(std::string_view records) {
  for (RunningGame& game : games_) {
    take_bytes(records, std::span(&game.random, 1));
    take_bytes(records, game.state);
  }
}

}  // namespace rollick
