#include "learn/alphazero/records.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace rollick {
namespace {

// The root of a surprise is kept in the six bits above the flags.
constexpr int flag_bits = 2;
constexpr float surprise_steps = 32;
constexpr long top_surprise_step = 63;

}  // namespace

Records::Records(const Rules& rules)
    : values_(rules.state_size()), shares_(values_ + rules.players() * sizeof(float)), flags_(shares_ + rules.moves()) {}

char* Records::grow(std::string& game, const GameState& state, int flags) const {
  game.resize(game.size() + size());
  char* record = &game[game.size() - size()];
  std::memcpy(record, state.data(), state.size());
  record[flags_] = static_cast<char>(flags);
  return record;
}

void Records::append(std::string& game, const GameState& state, const Decision& decision, bool is_final, float surprise) const {
  const long step = std::min(top_surprise_step, std::lround(surprise_steps * std::sqrt(std::max(surprise, 0.0F))));
  char* record = grow(game, state, static_cast<int>(step << flag_bits) | (is_final ? final : 0));
  std::memcpy(record + values_, decision.values.data(), shares_ - values_);
  write_shares(decision, {record + shares_, flags_ - shares_});
}

void Records::append_afterstate(std::string& game, const GameState& state) const {
  grow(game, state, afterstate);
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
      char* value = record + values_ + seat * sizeof(float);
      float own = 0;
      std::memcpy(&own, value, sizeof(float));
      if (!has(record, afterstate)) later = has(record, final) ? own : own + lambda * (later - own);
      std::memcpy(value, &later, sizeof(float));
    }
  }
}

float Records::surprise(const char* record) const {
  const float root = static_cast<float>(static_cast<std::uint8_t>(record[flags_]) >> flag_bits) / surprise_steps;
  return root * root;
}

std::string Records::weighted_by_surprise(std::string_view game, float share, Random& random) const {
  float total = 0;
  for (std::size_t at = 0; at < game.size(); at += size()) total += surprise(&game[at]);
  if (total == 0) return std::string(game);
  const float mean = total / static_cast<float>(moves_in(game));
  std::string drawn;
  for (std::size_t at = 0; at < game.size(); at += size()) {
    const float weight = has(&game[at], afterstate) ? 1 : 1 - share + share * surprise(&game[at]) / mean;
    for (auto copies = static_cast<int>(weight + random.uniform()); copies > 0; --copies)
      drawn += game.substr(at, size());
  }
  return drawn;
}

void Records::read(const char* record, GameState& state, std::span<float> values) const {
  state.assign(record, record + values_);
  std::memcpy(values.data(), record + values_, values.size_bytes());
}

float Records::share(const char* record, int move) const {
  return read_share(record[shares_ + static_cast<std::size_t>(move)]);
}

}  // namespace rollick
