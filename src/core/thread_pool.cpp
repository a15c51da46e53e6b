#include "core/thread_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "core/system.h"
#include "rollick/error.h"

namespace rollick {
namespace {

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

void ThreadPool::Gate::advance() {
  ++value_;
  if (!asleep_) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_one();
}

void ThreadPool::Gate::wait_for(std::uint64_t value) {
  constexpr double spin_seconds = 1e-3;
  const Stopwatch waited;
  do {
    for (int spin = 0; spin < 64; ++spin) {
      if (value_ >= value) return;
      relax();
    }
    std::this_thread::yield();  // With more threads than cores, the one that we wait for needs this core.
  } while (waited.seconds() < spin_seconds);
  std::unique_lock lock(mutex_);
  asleep_ = true;
  wake_.wait(lock, [&] { return value_ >= value; });
  asleep_ = false;
}

ThreadPool::ThreadPool(std::size_t threads) : errors_(threads), starts_(threads) {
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
  for (Gate& start : starts_) start.advance();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Job& job) {
  const std::size_t threads = std::min(job.count, size());
  if (threads <= 1) return job.call(job.task, {0, job.count}, 0);
  job_ = job;
  for (std::size_t thread = 1; thread < threads; ++thread) starts_[thread].advance();
  do_share(0);
  shares_given_ += threads - 1;
  shares_done_.wait_for(shares_given_);
  std::exception_ptr first;
  for (std::size_t thread = threads; thread-- > 0;) {
    if (errors_[thread]) first = std::exchange(errors_[thread], nullptr);
  }
  if (first) std::rethrow_exception(first);
}

void ThreadPool::do_share(std::size_t thread) noexcept {
  try {
    job_.call(job_.task, Range{0, job_.count}.part(thread, std::min(job_.count, size())), thread);
  } catch (...) {
    errors_[thread] = std::current_exception();
  }
}

void ThreadPool::work(std::size_t thread) {
  for (std::uint64_t round = 1;; ++round) {
    starts_[thread].wait_for(round);
    if (job_.call == nullptr) return;
    do_share(thread);
    shares_done_.advance();
  }
}

}  // namespace rollick
