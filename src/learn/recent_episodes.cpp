#include "learn/recent_episodes.h"

#include <numeric>

namespace rollick {

void RecentEpisodes::add(const Episode& episode) {
  const std::size_t place = static_cast<std::size_t>(added_++) % capacity;
  returns_[place] = episode.total_reward;
  lengths_[place] = static_cast<double>(episode.length);
}

std::optional<double> RecentEpisodes::mean_of(const Ring& ring) const {
  if (added_ == 0) return std::nullopt;
  return std::accumulate(ring.begin(), ring.end(), 0.0) / (full() ? capacity : static_cast<double>(added_));
}

void RecentEpisodes::save(Archive& archive) const {
  archive.put("episodes.returns", returns_);
  archive.put("episodes.lengths", lengths_);
  archive.put_value("episodes.added", added_);
}

void RecentEpisodes::load(const Archive& archive) {
  archive.get("episodes.returns", returns_);
  archive.get("episodes.lengths", lengths_);
  added_ = archive.value<std::int64_t>("episodes.added");
}

}  // namespace rollick
