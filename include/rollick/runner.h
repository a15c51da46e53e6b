#pragma once

// A trained policy inside your own program. All of this is in the runtime library, CMake's rollick::runtime, and any
// thread may call any function at any time.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "rollick/error.h"

namespace rollick {

/// The latency of the calls that gave an action, in seconds. A percentile is within 3% of the true one.
struct Latency {
  std::int64_t calls = 0;
  double mean = 0;
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
};

struct RunnerOptions {
  int threads = 0;  ///< Calls that can run at once, while others wait. 0: one for each core.
  /// With a seed, the runner and its batchers sample actions, as training does. With one thread, the draws repeat.
  std::optional<std::uint64_t> sampling_seed{};
};

/// Takes one raw observation to the likeliest action, or to a sampled one. Copies share one loaded policy, and its
/// statistics.
class Runner {
 public:
  /// Loads a policy file, or a run folder's last, and warms up. Throws InputError if the file is damaged or holds a
  /// proof policy.
  explicit Runner(const std::filesystem::path& policy, const RunnerOptions& options = {});

  /// The same for a policy file's bytes, which it does not keep.
  static Runner from_bytes(std::span<const std::byte> file, const RunnerOptions& options = {});

  std::size_t observation_size() const;
  std::size_t observed_bytes() const;  ///< How many of those numbers are bytes.
  std::size_t action_size() const;     ///< 1 for a discrete action. A mixed one has its discrete numbers first.
  std::size_t mask_size() const;       ///< A flag for each choice of each part; 0 for a box.
  std::size_t state_size() const;      ///< 0 unless the policy is recurrent.
  bool needs_mask() const;             ///< It was trained with masks, so it knows nothing of illegal actions.
  std::size_t bytes() const;           ///< About the memory that it holds.

  /// Allocates nothing. A discrete `action` gets whole numbers, and a real one is within its bounds. In `mask`, 0 is
  /// illegal. `state` is all zeros at the start of an episode, and each call updates it. Throws InputError for a wrong
  /// size, a number that is not finite or a mask with no legal choice, and Error if the network overflows. Then nothing
  /// is written.
  void act(std::span<const float> observation, std::span<float> action, std::span<const std::uint8_t> mask = {},
           std::span<float> state = {}) const;

  /// The same for an observation with byte fields, such as images. `bytes` has those, one after another, and `numbers`
  /// has the other fields.
  void act_on_bytes(std::span<const std::uint8_t> bytes, std::span<const float> numbers, std::span<float> action,
                    std::span<const std::uint8_t> mask = {}, std::span<float> state = {}) const;

  /// Brings the weights into the calling core's cache, as after a pause.
  void warm_up() const;

  Latency latency() const;
  void reset_latency() const;

 private:
  friend struct RunnerAccess;
  struct State;
  explicit Runner(std::shared_ptr<State> state);

  std::shared_ptr<State> state_;
};

struct BatcherOptions {
  double target = 500e-6;  ///< Seconds that a call should take, with its wait.
  int max_batch = 64;
};

struct BatcherStatistics {
  Latency latency{};
  std::int64_t batches = 0;
  int limit = 0;  ///< The largest batch that the target now allows.
};

/// Merges the calls that threads make at about the same time into one pass through the network. It has no thread of its
/// own: one of the callers does the work.
class Batcher {
 public:
  /// Throws InputError for an option out of range.
  explicit Batcher(const Runner& runner, const BatcherOptions& options = {});

  /// As Runner's. One caller's bad input fails no other.
  void act(std::span<const float> observation, std::span<float> action, std::span<const std::uint8_t> mask = {},
           std::span<float> state = {}) const;
  void act_on_bytes(std::span<const std::uint8_t> bytes, std::span<const float> numbers, std::span<float> action,
                    std::span<const std::uint8_t> mask = {}, std::span<float> state = {}) const;

  BatcherStatistics statistics() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct CacheStatistics {
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  std::int64_t evictions = 0;
  std::size_t policies = 0;
  std::size_t bytes = 0;

  double hit_rate() const { return hits == 0 ? 0 : static_cast<double>(hits) / static_cast<double>(hits + misses); }
};

/// Loaded policies, up to so many bytes in all. The least recently used goes first.
class PolicyCache {
 public:
  explicit PolicyCache(std::size_t max_bytes, const RunnerOptions& options = {});

  /// A file that has changed is loaded again, and one too large for the cache is loaded but not kept. A runner stays
  /// good after it has left the cache. Throws InputError.
  Runner get(const std::filesystem::path& policy) const;

  CacheStatistics statistics() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rollick
