#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/archive.h"
#include "games/rules.h"
#include "search/root.h"

namespace rollick {

/// A searched position as bytes: its state, a value for each seat, a byte for each move's share of the policy, and a
/// flag. A share is stored as its square root, which keeps small ones apart. Checkpoints hold these.
class Records {
 public:
  explicit Records(const Rules& rules);

  std::size_t size() const { return flag_ + 1; }

  /// With `final`, what happens later in the game says nothing of its value.
  void append(std::string& game, const GameState& state, const Decision& decision, bool final) const;

  /// Turns the searches' values in a finished game into lambda returns.
  void set_targets(std::string& game, std::span<const float> returns, float lambda) const;

  void read(const char* record, GameState& state, std::span<float> values) const;
  /// In proportion only.
  float share(const char* record, int move) const;

 private:
  std::size_t values_;  ///< This and the next two are offsets.
  std::size_t shares_;
  std::size_t flag_;
};

/// The newest records.
class Replay {
 public:
  Replay(std::size_t record_size, std::size_t capacity);

  void add(std::string_view records);
  std::size_t count() const { return bytes_.size() / record_size_; }
  std::int64_t added() const { return added_; }
  const char* sample(Random& random) const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  std::size_t record_size_;
  std::size_t capacity_;
  std::int64_t added_ = 0;
  std::string bytes_;
};

}  // namespace rollick
