#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "deploy/runner_access.h"

namespace rollick {

struct PolicyCache::State {
  using Version = std::pair<std::filesystem::file_time_type, std::uintmax_t>;

  struct Entry {
    Path path;
    Version version;
    Runner runner;
  };

  State(std::size_t bytes, const RunnerOptions& given) : max_bytes(bytes), options(given) {}

  void drop(const Path& path) {
    const auto place = places.extract(path);
    if (!place) return;
    counts.bytes -= place.mapped()->runner.bytes();
    entries.erase(place.mapped());
  }

  void keep(const Entry& entry) {
    drop(entry.path);
    const std::size_t bytes = entry.runner.bytes();
    if (bytes > max_bytes) return;
    for (; counts.bytes > max_bytes - bytes; ++counts.evictions) drop(entries.back().path);
    entries.push_front(entry);
    places[entry.path] = entries.begin();
    counts.bytes += bytes;
  }

  std::size_t max_bytes;
  RunnerOptions options;
  std::mutex mutex;
  std::list<Entry> entries;  ///< The last used comes first.
  std::map<Path, std::list<Entry>::iterator> places;
  CacheStatistics counts;
};

PolicyCache::PolicyCache(std::size_t max_bytes, const RunnerOptions& options)
    : state_(std::make_shared<State>(max_bytes, options)) {}

Runner PolicyCache::get(const std::filesystem::path& policy) const {
  std::error_code unreadable;  // Loading reports any failure.
  const Path path = std::filesystem::canonical(served_file(policy), unreadable);
  const State::Version version{std::filesystem::last_write_time(path, unreadable),
                               std::filesystem::file_size(path, unreadable)};
  std::unique_lock lock(state_->mutex);
  if (const auto found = state_->places.find(path);
      found != state_->places.end() && found->second->version == version) {
    state_->entries.splice(state_->entries.begin(), state_->entries, found->second);
    ++state_->counts.hits;
    return found->second->runner;
  }
  ++state_->counts.misses;
  lock.unlock();  // Other threads' hits do not wait for the disk.
  const State::Entry entry{path, version, Runner(unreadable ? policy : path, state_->options)};
  lock.lock();
  if (!unreadable) state_->keep(entry);
  return entry.runner;
}

CacheStatistics PolicyCache::statistics() const {
  const std::lock_guard lock(state_->mutex);
  CacheStatistics counts = state_->counts;
  counts.policies = state_->entries.size();
  return counts;
}

}  // namespace rollick
