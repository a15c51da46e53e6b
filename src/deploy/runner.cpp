#include <fmt/format.h>

#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/os/system.h"
#include "deploy/runner_access.h"
#include "kernels/targets.h"

namespace rollick {

struct Runner::State {
  struct alignas(cache_line) SessionSlot {
    explicit SessionSlot(const ServedPolicy& served) : session(served.session(1)) {}

    std::mutex mutex;
    InferenceSession session;
    Histogram nanoseconds;
  };

  State(const Policy& given, const std::string& source, const RunnerOptions& options)
      : policy(given, source, options.sampling_seed) {}

  /// Locks a free slot, or else waits for one. A thread prefers its own slot, whose memory is in its cache.
  SessionSlot& lock_slot() {
    const std::size_t own = std::hash<std::thread::id>()(std::this_thread::get_id()) % slots.size();
    for (std::size_t i = own; i < own + slots.size(); ++i) {
      if (SessionSlot& slot = slots[i < slots.size() ? i : i - slots.size()]; slot.mutex.try_lock()) return slot;
    }
    slots[own].mutex.lock();
    return slots[own];
  }

  void answer(const ActCall& call) {
    const CallClock::time_point start = CallClock::now();
    policy.check_sizes(call);
    SessionSlot& slot = lock_slot();
    const std::lock_guard lock(slot.mutex, std::adopt_lock);
    const kernels::FlushDenormals flush;
    slot.session.put(0, call);
    slot.session.run(1);
    slot.session.take(0, call);
    slot.nanoseconds.add(nanoseconds_since(start));
  }

  ServedPolicy policy;
  std::deque<SessionSlot> slots;
};

Path served_file(const Path& policy) {
  std::error_code ignored;
  return std::filesystem::is_directory(policy, ignored) ? policy / last_policy_name : policy;
}

Latency latency_of(const Histogram& nanoseconds) {
  return {static_cast<std::int64_t>(nanoseconds.count()), nanoseconds.mean() / 1e9, nanoseconds.quantile(0.5) / 1e9,
          nanoseconds.quantile(0.95) / 1e9, nanoseconds.quantile(0.99) / 1e9};
}

Runner RunnerAccess::make(const Policy& policy, const std::string& source, const RunnerOptions& options) {
  if (options.threads < 0 || options.threads > 1024)
    throw InputError(fmt::format("a runner takes from 0 to 1,024 threads, but got {}", options.threads));
  policy.require_network(source);
  auto state = std::make_shared<Runner::State>(policy, source, options);
  const std::size_t slots = options.threads > 0 ? static_cast<std::size_t>(options.threads) : usable_cores();
  while (state->slots.size() < slots) state->slots.emplace_back(state->policy);
  return Runner(std::move(state));
}

const ServedPolicy& RunnerAccess::served(const Runner& runner) { return runner.state_->policy; }

Runner::Runner(std::shared_ptr<State> state) : state_(std::move(state)) {}

Runner::Runner(const std::filesystem::path& policy, const RunnerOptions& options)
    : Runner(RunnerAccess::make(read_policy(served_file(policy)), policy.string(), options)) {}

Runner Runner::from_bytes(std::span<const std::byte> file, const RunnerOptions& options) {
  const std::string source = "the policy";
  return RunnerAccess::make(parse_policy({reinterpret_cast<const char*>(file.data()), file.size()}, source), source,
                            options);
}

std::size_t Runner::observation_size() const { return state_->policy.columns.numbers + observed_bytes(); }
std::size_t Runner::observed_bytes() const { return state_->policy.columns.bytes; }
std::size_t Runner::action_size() const { return state_->policy.action_width; }
std::size_t Runner::mask_size() const { return state_->policy.choices; }
std::size_t Runner::state_size() const { return state_->policy.state_size; }
bool Runner::needs_mask() const { return state_->policy.masked; }

std::size_t Runner::bytes() const {
  const std::size_t slots = state_->slots.size();
  return state_->policy.bytes(slots) + slots * (sizeof(State::SessionSlot) + state_->slots[0].session.bytes());
}

void Runner::act(std::span<const float> observation, std::span<float> action, std::span<const std::uint8_t> mask,
                 std::span<float> state) const {
  state_->answer({observation, action, mask, state});
}

void Runner::act_on_bytes(std::span<const std::uint8_t> bytes, std::span<const float> numbers, std::span<float> action,
                          std::span<const std::uint8_t> mask, std::span<float> state) const {
  state_->answer({numbers, action, mask, state, bytes});
}

void Runner::warm_up() const {
  State::SessionSlot& slot = state_->lock_slot();
  const std::lock_guard lock(slot.mutex, std::adopt_lock);
  slot.session.warm_up();
}

Latency Runner::latency() const {
  Histogram all;
  for (State::SessionSlot& slot : state_->slots) {
    const std::lock_guard lock(slot.mutex);
    all.merge(slot.nanoseconds);
  }
  return latency_of(all);
}

void Runner::reset_latency() const {
  for (State::SessionSlot& slot : state_->slots) {
    const std::lock_guard lock(slot.mutex);
    slot.nanoseconds = {};
  }
}

}  // namespace rollick
