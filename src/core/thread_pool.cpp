#include "core/thread_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <system_error>
#include <utility>

#include "core/compiler.h"
#include "core/os/system.h"
#include "core/work_limit.h"
#include "rollick/error.h"

namespace rollick {

void ThreadPool::WaitCounter::advance() {
  ++value_;
  if (!asleep_) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_one();
}

void ThreadPool::WaitCounter::wait_for(std::uint64_t value) {
  constexpr double spin_seconds = 1e-3;
  const Stopwatch waited;
  do {
    for (int spin = 0; spin < 64; ++spin) {
      if (value_ >= value) return;
      spin_pause();
    }
    std::this_thread::yield();  // With more threads than cores, the one that we wait for needs this core.
  } while (waited.seconds() < spin_seconds);
  std::unique_lock lock(mutex_);
  asleep_ = true;
  wake_.wait(lock, [&] { return value_ >= value; });
  asleep_ = false;
}

ThreadPool::ThreadPool(std::size_t threads) : shares_(threads), starts_(threads) {
  try {
    for (std::size_t thread = 1; thread < threads; ++thread) workers_.emplace_back([this, thread] { work(thread); });
  } catch (const std::system_error& error) {
    stop();
    throw InputError(fmt::format("cannot start {} threads: {}", threads, error.what()));
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  job_ = {};
  for (WaitCounter& start : starts_) start.advance();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Job& job) {
  const std::size_t threads = std::min(job.count, size());
  if (threads <= 1 || is_busy_) {
    for (std::size_t index = 0; index < job.count; ++index) job.call(job.task, index, 0);
    return;
  }
  job_ = job;
  job_.limit = WorkLimit::current();
  is_busy_ = true;
  if (profiler_compiled_in) job_.place = profiling::current_place();
  for (std::size_t thread = 0; thread < threads; ++thread) {
    Share& share = shares_[thread];
    share.indices = Range{0, job.count}.part(thread, threads);
    share.unclaimed.store(static_cast<std::ptrdiff_t>(share.indices.count) - 1, std::memory_order_relaxed);
    share.helped.store(0, std::memory_order_relaxed);
  }
  for (std::size_t thread = 1; thread < threads; ++thread) starts_[thread].advance();
  do_share(0);
  shares_given_ += threads - 1;
  {
    const Zone zone(Activity::waiting, "wait for workers");
    shares_done_.wait_for(shares_given_);
  }
  is_busy_ = false;
  std::exception_ptr first;
  std::size_t first_index = job.count;
  for (Share& share : std::span(shares_).first(threads)) {
    if (!share.error) continue;
    const std::exception_ptr error = std::exchange(share.error, nullptr);
    if (share.error_index >= first_index) continue;
    first = error;
    first_index = share.error_index;
  }
  if (first) std::rethrow_exception(first);
}

void ThreadPool::do_share(std::size_t thread) noexcept {
  const std::size_t threads = std::min(job_.count, size());
  Share& own = shares_[thread];
  std::size_t index = own.indices.first;  // The first index of a share is never offered to helpers.
  try {
    job_.call(job_.task, index, thread);
    while (own.unclaimed-- > 0) job_.call(job_.task, ++index, thread);
    for (std::size_t offset = 1; offset < threads && job_.count > threads; ++offset) {
      Share& other = shares_[(thread + offset) % threads];
      while (other.unclaimed > 0 && other.unclaimed-- > 0) {
        index = other.indices.end() - ++other.helped;
        job_.call(job_.task, index, thread);
      }
    }
  } catch (...) {
    own.error = std::current_exception();
    own.error_index = index;
  }
}

void ThreadPool::work(std::size_t thread) {
  for (std::uint64_t round = 1;; ++round) {
    starts_[thread].wait_for(round);
    if (job_.call == nullptr) return;
    {
      const profiling::WorkerScope scope(job_.place, thread);
      WorkLimit::adopt(job_.limit);
      do_share(thread);
    }
    shares_done_.advance();
  }
}

}  // namespace rollick
