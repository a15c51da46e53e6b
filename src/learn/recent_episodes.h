#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/archive.h"
#include "envs/episodes.h"

namespace rollick {

/// The last 100 training episodes.
class RecentEpisodes {
 public:
  static constexpr std::size_t capacity = 100;

  void add(const Episode& episode);

  bool full() const { return added_ >= static_cast<std::int64_t>(capacity); }

  /// Empty until an episode has ended.
  std::optional<double> mean_return() const { return mean_of(returns_); }
  std::optional<double> mean_length() const { return mean_of(lengths_); }

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  using Ring = std::array<double, capacity>;

  std::optional<double> mean_of(const Ring& ring) const;

  Ring returns_{};
  Ring lengths_{};
  std::int64_t added_ = 0;
};

}  // namespace rollick
