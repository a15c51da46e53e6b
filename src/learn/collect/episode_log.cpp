#include "learn/collect/episode_log.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace rollick {

void EpisodeLog::add(std::size_t step, std::size_t row, const Episode& episode) {
  successes_ += episode.total_reward >= least_success ? 1 : 0;
  if (kept_.size() < RecentEpisodes::capacity) kept_.emplace_back();
  kept_[count_ % RecentEpisodes::capacity] = {step, row, count_, episode};
  ++count_;
}

SuccessCounts EpisodeLog::merge(std::span<EpisodeLog* const> logs, Ranks& ranks, RecentEpisodes& recent) {
  std::vector<Entry> entries;
  std::array<double, 2> counts{};
  auto& [ended, successes] = counts;
  for (EpisodeLog* log : logs) {
    entries.insert(entries.end(), log->kept_.begin(), log->kept_.end());
    log->kept_.clear();
    ended += static_cast<double>(std::exchange(log->count_, 0));
    successes += static_cast<double>(std::exchange(log->successes_, 0));
  }
  entries = ranks.gathered(entries);
  ranks.add_up(counts);
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::tuple(entry.step, entry.row, entry.number); });
  // More workers keep more episodes between them, so only the last are the same however envs are split.
  const std::size_t kept = std::min(entries.size(), RecentEpisodes::capacity);
  recent.skip(static_cast<std::size_t>(ended) - kept);
  for (const Entry& entry : std::span(entries).last(kept)) recent.add(entry.episode);
  return {static_cast<std::int64_t>(ended), static_cast<std::int64_t>(successes)};
}

}  // namespace rollick
