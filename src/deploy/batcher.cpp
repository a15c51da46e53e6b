#include <fmt/format.h>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "deploy/batch_limit.h"
#include "deploy/runner_access.h"
#include "kernels/targets.h"

namespace rollick {

/// Calls wait in a queue. The caller at the head gathers a batch, runs it, and wakes the callers and the next head.
struct Batcher::State {
  /// On its caller's stack.
  struct PendingCall {
    ActCall call;
    CallClock::time_point start = CallClock::now();
    PendingCall* next = nullptr;
    std::condition_variable woken{};
    bool done = false;
    std::exception_ptr error{};
  };

  State(Runner given, const BatcherOptions& options)
      : runner(std::move(given)),
        policy(RunnerAccess::served(runner)),
        max_wait(std::chrono::duration_cast<CallClock::duration>(std::chrono::duration<double>(options.target / 4))),
        limit(options.target, static_cast<std::size_t>(options.max_batch)),
        single(policy.session(1)),
        many(policy.session(static_cast<std::size_t>(options.max_batch))) {
    batch.reserve(static_cast<std::size_t>(options.max_batch));
  }

  /// As many callers as there were a moment ago are likely to come back, but not after a pause.
  bool has_enough() const { return queued >= std::min(expected, limit.rows()); }

  void answer_batch() {
    const kernels::FlushDenormals flush;
    InferenceSession& session = batch.size() == 1 ? single : many;
    const auto for_each_call = [this](const auto& work) {
      for (std::size_t row = 0; row < batch.size(); ++row) {
        try {
          if (!batch[row]->error) work(row, batch[row]->call);
        } catch (...) {
          batch[row]->error = std::current_exception();
        }
      }
    };
    for_each_call([&](std::size_t row, const ActCall& call) { session.put(row, call); });
    try {
      session.run(batch.size());
    } catch (const Error&) {  // Only sampling throws, if the network overflows.
      for_each_call([](std::size_t, const ActCall&) { throw; });
    }
    for_each_call([&](std::size_t row, const ActCall& call) { session.take(row, call); });
  }

  void run_batch(std::unique_lock<std::mutex>& lock) {
    head->woken.wait_until(lock, head->start + max_wait, [this] { return has_enough(); });
    batch.clear();
    for (PendingCall* each = head; each != nullptr && batch.size() < limit.rows(); each = each->next)
      batch.push_back(each);
    lock.unlock();
    const CallClock::time_point start = CallClock::now();
    answer_batch();
    const std::uint64_t taken = std::max<std::uint64_t>(nanoseconds_since(start), 1);
    lock.lock();
    limit.record(batch.size(), static_cast<double>(taken) / 1e9);
    ++batches;
    last_ended = CallClock::now();
    expected = std::exchange(queued, queued - batch.size());
    head = batch.back()->next;
    for (PendingCall* each : batch) {
      each->done = true;
      each->woken.notify_one();
    }
    if (head != nullptr) head->woken.notify_one();
  }

  void serve(PendingCall& own) {
    std::unique_lock lock(mutex);
    if (head == nullptr && own.start > last_ended + max_wait) expected = 1;
    (head == nullptr ? head : tail->next) = &own;
    tail = &own;
    ++queued;
    if (head != &own && has_enough()) head->woken.notify_one();
    own.woken.wait(lock, [&] { return own.done || head == &own; });
    if (!own.done) run_batch(lock);
    if (own.error) std::rethrow_exception(own.error);
    nanoseconds.add(nanoseconds_since(own.start));
  }

  Runner runner;
  const ServedPolicy& policy;
  CallClock::duration max_wait;
  std::mutex mutex;
  PendingCall* head = nullptr;
  PendingCall* tail = nullptr;  ///< Only while there is a head.
  std::size_t queued = 0;
  std::size_t expected = 1;
  CallClock::time_point last_ended;
  BatchLimit limit;
  Histogram nanoseconds;
  std::int64_t batches = 0;
  std::vector<PendingCall*> batch;  ///< Only the head's caller uses this and the members below.
  InferenceSession single;
  InferenceSession many;
};

Batcher::Batcher(const Runner& runner, const BatcherOptions& options) {
  if (!(options.target > 0 && options.target <= 60))
    throw InputError(fmt::format("a batcher's target is above 0 and at most 60 seconds, but got {}", options.target));
  if (options.max_batch < 1 || options.max_batch > 4096)
    throw InputError(fmt::format("a batcher's max_batch is from 1 to 4,096, but got {}", options.max_batch));
  state_ = std::make_shared<State>(runner, options);
}

void Batcher::act(std::span<const float> observation, std::span<float> action, std::span<const std::uint8_t> mask,
                  std::span<float> state) const {
  act_on_bytes({}, observation, action, mask, state);
}

void Batcher::act_on_bytes(std::span<const std::uint8_t> bytes, std::span<const float> numbers, std::span<float> action,
                           std::span<const std::uint8_t> mask, std::span<float> state) const {
  State::PendingCall own{{numbers, action, mask, state, bytes}};
  state_->policy.check_sizes(own.call);
  state_->serve(own);
}

BatcherStatistics Batcher::statistics() const {
  const std::lock_guard lock(state_->mutex);
  return {latency_of(state_->nanoseconds), state_->batches, static_cast<int>(state_->limit.rows())};
}

}  // namespace rollick
