#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/archive.h"
#include "core/ranks.h"
#include "search/root.h"

namespace rollick {

/// A search's policy as a byte for each move. A share is stored as its square root, which keeps small ones apart.
void write_shares(const Decision& decision, std::span<char> bytes);

/// Not normalised.
inline float read_share(char byte) {
  const auto root = static_cast<float>(static_cast<std::uint8_t>(byte));
  return root * root;
}

inline std::size_t capacity_of_rank(std::size_t whole, std::size_t ranks) { return (whole + ranks - 1) / ranks; }

/// The newest records.
class Replay {
 public:
  Replay(std::size_t record_size, std::size_t capacity);

  void add(std::string_view records);
  std::size_t count() const { return bytes_.size() / record_size_; }
  std::int64_t added() const { return added_; }
  const char* sample(Random& random) const;

  /// The record that was added as number `number`, which must still be held.
  char* at(std::int64_t number) { return &bytes_[static_cast<std::size_t>(number) % capacity_ * record_size_]; }
  const char* at(std::int64_t number) const {
    return &bytes_[static_cast<std::size_t>(number) % capacity_ * record_size_];
  }

  /// For records that are interchangeable. Another number of ranks shares them out anew, and `added` then counts only
  /// the records held.
  void save(Archive& archive, Ranks& ranks) const;
  void load(const Archive& archive, const Ranks& ranks, std::size_t whole_capacity);

  /// For records that come a step at a time, one from each of this rank's share of `envs`. They stay with their env.
  void save_by_env(Archive& archive, Ranks& ranks, std::size_t envs) const;
  void load_by_env(const Archive& archive, const Ranks& ranks, std::size_t envs);

 private:
  std::size_t record_size_;
  std::size_t capacity_;
  std::int64_t added_ = 0;
  std::string bytes_;
};

}  // namespace rollick
