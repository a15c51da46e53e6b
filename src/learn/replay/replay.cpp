#include "learn/replay/replay.h"

#include <algorithm>
#include <array>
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

void Replay::save(Archive& archive, Ranks& ranks) const {
  if (ranks.count() == 1) {
    archive.refer_to("replay.records", bytes_);
    return archive.put_value("replay.added", added_);
  }
  archive.put("replay.records", ranks.collect(bytes_));
  archive.put("replay.added", ranks.gathered(std::array{added_}));
}

void Replay::load(const Archive& archive, const Ranks& ranks, std::size_t whole_capacity) {
  std::vector<std::int64_t> added(archive.bytes("replay.added").size() / sizeof(std::int64_t));
  archive.get("replay.added", added);
  std::string_view left = archive.bytes("replay.records");
  std::vector<std::string_view> parts;
  std::size_t longest = 0;
  for (const std::int64_t each : added) {
    const std::size_t held = std::min(static_cast<std::size_t>(each), capacity_of_rank(whole_capacity, added.size()));
    if (left.size() / record_size_ < held) archive.reject("its replay is cut short");
    parts.push_back(left.substr(0, held * record_size_));
    left.remove_prefix(held * record_size_);
    longest = std::max(longest, held);
  }
  if (!left.empty()) archive.reject("its replay is too long");
  if (parts.size() == ranks.count()) {
    bytes_.assign(parts[ranks.index()]);
    added_ = added[ranks.index()];
    return;
  }
  std::size_t dealt = 0;
  for (std::size_t age = longest; age > 0; --age) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t held = parts[i].size() / record_size_;
      if (age <= held && dealt++ % ranks.count() == ranks.index())
        add(parts[i].substr((static_cast<std::size_t>(added[i]) - age) % held * record_size_, record_size_));
    }
  }
}

void Replay::save_by_env(Archive& archive, Ranks& ranks, std::size_t envs) const {
  if (ranks.count() == 1) return save(archive, ranks);
  const std::size_t own = ranks.share_of(envs).count;
  const std::size_t steps = count() / own;
  const std::string parts = ranks.collect(bytes_);
  if (!ranks.is_first()) return;
  std::string whole;
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t rank = 0; rank < ranks.count(); ++rank) {
      const Range share = Range{0, envs}.part(rank, ranks.count());
      whole.append(parts, (share.first * steps + step * share.count) * record_size_, share.count * record_size_);
    }
  }
  archive.put("replay.records", whole);
  archive.put_value("replay.added", added_ / static_cast<std::int64_t>(own) * static_cast<std::int64_t>(envs));
}

void Replay::load_by_env(const Archive& archive, const Ranks& ranks, std::size_t envs) {
  const Range own = ranks.share_of(envs);
  added_ = archive.value<std::int64_t>("replay.added") / static_cast<std::int64_t>(envs) *
           static_cast<std::int64_t>(own.count);
  const std::size_t steps = std::min(static_cast<std::size_t>(added_), capacity_) / own.count;
  const std::string_view whole = archive.bytes("replay.records");
  if (whole.size() != steps * envs * record_size_) archive.reject("its replay has the wrong size");
  bytes_.clear();
  for (std::size_t step = 0; step < steps; ++step)
    bytes_ += whole.substr((step * envs + own.first) * record_size_, own.count * record_size_);
}

}  // namespace rollick
