#include "learn/alphazero/records.h"

#include <algorithm>
#include <cstring>

namespace rollick {

Records::Records(const Rules& rules, bool scores)
    : values_(rules.state_size()),
      shares_(values_ + rules.players() * sizeof(float)),
      flags_(shares_ + rules.moves()),
      extra_(scores ? 4 * rules.players() : 0) {}

char* Records::grow(std::string& game, const GameState& state, int flags) const {
  game.resize(game.size() + size());
  char* record = &game[game.size() - size()];
  std::memcpy(record, state.data(), state.size());
  record[flags_] = static_cast<char>(flags);
  return record;
}

void Records::append(std::string& game, const GameState& state, const Decision& decision, int flags) const {
  char* record = grow(game, state, flags);
  std::memcpy(record + values_, decision.values.data(), shares_ - values_);
  write_shares(decision, {record + shares_, flags_ - shares_});
}

void Records::append_afterstate(std::string& game, const GameState& state, int flags) const {
  grow(game, state, flags | afterstate);
}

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
      const float own = value(record, seat);
      later = has(record, afterstate) ? later - own : (has(record, final) ? own : own + lambda * (later - own));
      set_value(record, seat, std::clamp(later, -1.0F, 1.0F));
    }
  }
}

float Records::value(const char* record, std::size_t seat) const {
  float found = 0;
  std::memcpy(&found, record + values_ + seat * sizeof(float), sizeof(float));
  return found;
}

void Records::set_value(char* record, std::size_t seat, float value) const {
  std::memcpy(record + values_ + seat * sizeof(float), &value, sizeof(float));
}

void Records::read(const char* record, GameState& state, std::span<float> values) const {
  state.assign(record, record + values_);
  std::memcpy(values.data(), record + values_, values.size_bytes());
}

float Records::share(const char* record, int move) const {
  return read_share(record[shares_ + static_cast<std::size_t>(move)]);
}

}  // namespace rollick
