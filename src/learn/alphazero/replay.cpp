#include "learn/alphazero/replay.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace rollick {

Records::Records(const Rules& rules)
    : values_(rules.state_size()), shares_(values_ + rules.players() * sizeof(float)), flag_(shares_ + rules.moves()) {}

void Records::append(std::string& game, const GameState& state, const Decision& decision, bool final) const {
  game.resize(game.size() + size());
  char* record = &game[game.size() - size()];
  std::memcpy(record, state.data(), state.size());
  std::memcpy(record + values_, decision.values.data(), shares_ - values_);
  float largest = 0;
  for (const Decision::Choice& choice : decision.choices) largest = std::max(largest, choice.share);
  const float scale = 255.9F * 255.9F / largest;
  for (const Decision::Choice& choice : decision.choices)
    record[shares_ + static_cast<std::size_t>(choice.move)] =
        static_cast<char>(static_cast<std::uint8_t>(std::sqrt(scale * choice.share)));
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
  const auto root = static_cast<float>(static_cast<std::uint8_t>(record[shares_ + static_cast<std::size_t>(move)]));
  return root * root;
}

Replay::Replay(std::size_t record_size, std::size_t capacity) : record_size_(record_size), capacity_(capacity) {
  bytes_.reserve(record_size * capacity);
}

void Replay::add(std::string_view records) {
  for (; !records.empty(); records.remove_prefix(record_size_), ++added_) {
    if (count() < capacity_) bytes_.resize(bytes_.size() + record_size_);
    records.copy(&bytes_[static_cast<std::size_t>(added_) % capacity_ * record_size_], record_size_);
  }
}

const char* Replay::sample(Random& random) const {
  return &bytes_[static_cast<std::size_t>(random.below(static_cast<int>(count()))) * record_size_];
}

void Replay::save(Archive& archive) const {
  archive.refer_to("replay.records", bytes_);
  archive.put_value("replay.added", added_);
}

void Replay::load(const Archive& archive) {
  added_ = archive.value<std::int64_t>("replay.added");
  bytes_.resize(std::min(static_cast<std::size_t>(added_), capacity_) * record_size_);
  archive.get("replay.records", bytes_);
}

}  // namespace rollick
