#include "learn/alphazero/records.h"

#include <cstring>

namespace rollick {

Records::Records(const Rules& rules)
    : values_(rules.state_size()),
      shares_(values_ + rules.players() * sizeof(float)),
      flags_(shares_ + rules.moves()) {}

char* Records::grow(std::string& game, const GameState& state, int flags) const {
  game.resize(game.size() + size());
  char* record = &game[game.size() - size()];
  std::memcpy(record, state.data(), state.size());
  record[flags_] = static_cast<char>(flags);
  return record;
}

void Records::append(std::string& game, const GameState& state, const Decision& decision, bool is_final) const {
  char* record = grow(game, state, is_final ? final : 0);
  std::memcpy(record + values_, decision.values.data(), shares_ - values_);
  write_shares(decision, {record + shares_, flags_ - shares_});
}

void Records::append_afterstate(std::string& game, const GameState& state) const { grow(game, state, afterstate); }

std::size_t Records::moves_in(std::string_view game) const {
  std::size_t moves = 0;
  for (std::size_t at = 0; at < game.size(); at += size()) moves += has(&game[at], afterstate) ? 0U : 1U;
  return moves;
}

void Records::set_targets(std::string& game, std::span<const float> returns, float lambda) const {
  for (std::size_t seat = 0; seat < returns.size(); ++seat) {
    float later = returns[seat];
    for (std::size_t end = game.size(); end > 0; end -= size()) {
      char* record = &game[end - size()];
      char* value = record + values_ + seat * sizeof(float);
      float own = 0;
      std::memcpy(&own, value, sizeof(float));
      if (!has(record, afterstate)) later = has(record, final) ? own : own + lambda * (later - own);
      std::memcpy(value, &later, sizeof(float));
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
