#include "learn/alphazero/records.h"

#include <cstring>

namespace rollick {

Records::Records(const Rules& rules)
    : values_(rules.state_size()), shares_(values_ + rules.players() * sizeof(float)), flag_(shares_ + rules.moves()) {}

void Records::append(std::string& game, const GameState& state, const Decision& decision, bool final) const {
  game.resize(game.size() + size());
  char* record = &game[game.size() - size()];
  std::memcpy(record, state.data(), state.size());
  std::memcpy(record + values_, decision.values.data(), shares_ - values_);
  write_shares(decision, {record + shares_, flag_ - shares_});
  record[flag_] = final ? 1 : 0;
}

void Records::set_targets(std::string& game, std::span<const float> returns, float lambda) const {
  for (std::size_t seat = 0; seat < returns.size(); ++seat) {
    float later = returns[seat];
    for (std::size_t end = game.size(); end > 0; end -= size()) {
      char* record = &game[end - size()];
      float searched = 0;
      std::memcpy(&searched, record + values_ + seat * sizeof(float), sizeof(float));
      later = record[flag_] != 0 ? searched : searched + lambda * (later - searched);
      std::memcpy(record + values_ + seat * sizeof(float), &later, sizeof(float));
    }
  }
}

void Records::read(const char* record, GameState& state, std::span<float> values) const {
  state.assign(record, record + values_);
  std::memcpy(values.data(), record + values_, values.size_bytes());
}

float Records::share(const char* record, int move) const {
  return read_share(record[shares_ + static_cast<std::size_t>(move)]);
}

}  // namespace rollick
