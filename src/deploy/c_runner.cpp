#include "rollick/c_runner.h"

#include <array>
#include <cstdio>

#include "rollick/runner.h"

struct RollickRunner {
  rollick::Runner runner;
};

namespace {

thread_local std::array<char, 1024> last_error{};

/// No exception may reach C.
template <typename Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    static_cast<void>(std::snprintf(last_error.data(), last_error.size(), "%s", error.what()));
    return false;
  }
}

template <typename T>
std::span<T> given(T* data, std::size_t size) {
  return {data, data != nullptr ? size : 0};
}

RollickRunner* open_runner(const char* path, const rollick::RunnerOptions& options) {
  RollickRunner* opened = nullptr;
  succeeds([&] {
    if (path == nullptr) throw rollick::InputError("the path of the policy is null");
    opened = new RollickRunner{rollick::Runner(path, options)};
  });
  return opened;
}

}  // namespace

RollickRunner* rollick_runner_open(const char* path) { return open_runner(path, {}); }

RollickRunner* rollick_runner_open_sampling(const char* path, uint64_t seed) {
  return open_runner(path, {.sampling_seed = seed});
}

RollickRunner* rollick_runner_from_bytes(const void* file, size_t size) {
  RollickRunner* opened = nullptr;
  succeeds([&] {
    opened = new RollickRunner{rollick::Runner::from_bytes(given(static_cast<const std::byte*>(file), size))};
  });
  return opened;
}

void rollick_runner_close(RollickRunner* runner) { delete runner; }

RollickSizes rollick_runner_sizes(const RollickRunner* runner) {
  if (runner == nullptr) return {};
  const rollick::Runner& own = runner->runner;
  return {own.observation_size(), own.action_size(), own.mask_size(), own.state_size(), own.needs_mask()};
}

RollickLatency rollick_runner_latency(const RollickRunner* runner) {
  if (runner == nullptr) return {};
  const auto [calls, mean, p50, p95, p99] = runner->runner.latency();
  return {calls, mean, p50, p95, p99};
}

bool rollick_runner_act(const RollickRunner* runner, const float* observation, size_t observation_size, float* action,
                        size_t action_size, const uint8_t* mask, size_t mask_size, float* state, size_t state_size) {
  return succeeds([&] {
    if (runner == nullptr) throw rollick::InputError("the runner is null");
    runner->runner.act(given(observation, observation_size), given(action, action_size), given(mask, mask_size),
                       given(state, state_size));
  });
}

size_t rollick_runner_observed_bytes(const RollickRunner* runner) {
  return runner != nullptr ? runner->runner.observed_bytes() : 0;
}

bool rollick_runner_act_on_bytes(const RollickRunner* runner, const uint8_t* bytes, size_t byte_count,
                                 const float* numbers, size_t number_count, float* action, size_t action_size,
                                 const uint8_t* mask, size_t mask_size, float* state, size_t state_size) {
  return succeeds([&] {
    if (runner == nullptr) throw rollick::InputError("the runner is null");
    runner->runner.act_on_bytes(given(bytes, byte_count), given(numbers, number_count), given(action, action_size),
                                given(mask, mask_size), given(state, state_size));
  });
}

const char* rollick_last_error(void) { return last_error.data(); }
