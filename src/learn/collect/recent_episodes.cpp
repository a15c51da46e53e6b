#include "learn/collect/recent_episodes.h"

#include <algorithm>
#include <numeric>

namespace rollick {

EpisodeSummary RecentEpisodes::summary() const {
  if (added_ == 0) return {};
  const auto count = static_cast<double>(std::min<std::int64_t>(added_, capacity));
  return {added_, std::accumulate(returns_.begin(), returns_.end(), 0.0) / count,
          std::accumulate(lengths_.begin(), lengths_.end(), 0.0) / count};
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
