#include "learn/replay.h"

#include <algorithm>
#include <cmath>

namespace rollick {

void write_shares(const Decision& decision, std::span<char> bytes) {
  float largest = 0;
  for (const Decision::Choice& choice : decision.choices) largest = std::max(largest, choice.share);
  const float scale = 255.9F * 255.9F / largest;
  std::fill(bytes.begin(), bytes.end(), 0);
  for (const Decision::Choice& choice : decision.choices)
    bytes[static_cast<std::size_t>(choice.move)] =
        static_cast<char>(static_cast<std::uint8_t>(std::sqrt(scale * choice.share)));
}

Replay::Replay(std::size_t record_size, std::size_t capacity) : record_size_(record_size), capacity_(capacity) {
  bytes_.reserve(record_size * capacity);
}

void Replay::add(std::string_view records) {
  for (; !records.empty(); records.remove_prefix(record_size_), ++added_) {
    if (count() < capacity_) bytes_.resize(bytes_.size() + record_size_);
    records.copy(at(added_), record_size_);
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
