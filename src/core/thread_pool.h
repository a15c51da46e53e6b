#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/matrix.h"
#include "core/zones.h"

namespace rollick {

class WorkLimit;

/// Threads that meet within a microsecond or so: an idle one spins for a moment before it sleeps.
class ThreadPool {
 public:
  /// The caller counts as one of the `threads`.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  std::size_t size() const { return shares_.size(); }

  /// Calls `task(index, thread)` for each index below `count`, and returns when all are done. Each thread starts on a
  /// fixed range of indices, so its data stays in its cache from call to call, and then helps with the others', since
  /// cores differ in speed. `thread` is below `count`. If tasks throw, the error of the lowest index is thrown here.
  /// Called from a task, it runs on that task's thread alone, as thread 0.
  template <typename Task>
  void for_each(std::size_t count, const Task& task) {
    run({count, &task, [](const void* erased, std::size_t index, std::size_t thread) {
           (*static_cast<const Task*>(erased))(index, thread);
         }});
  }

  /// The same, but on the calling thread alone unless the work is `worth_sharing`.
  template <typename Task>
  void for_each(std::size_t count, bool worth_sharing, const Task& task) {
    if (worth_sharing) return for_each(count, task);
    for (std::size_t i = 0; i < count; ++i) task(i, 0);
  }

 private:
  struct Job {
    std::size_t count = 0;
    const void* task = nullptr;
    void (*call)(const void*, std::size_t, std::size_t) = nullptr;
    profiling::Place place{};
    WorkLimit* limit = nullptr;
  };

  /// A counter that one thread waits on.
  class alignas(cache_line) WaitCounter {
   public:
    void advance();
    void wait_for(std::uint64_t value);

   private:
    std::atomic<std::uint64_t> value_ = 0;
    std::atomic<bool> asleep_ = false;
    std::mutex mutex_;
    std::condition_variable wake_;
  };

  /// One thread's range of a job. It takes indices from the front, and helpers take them from the back.
  struct alignas(cache_line) Share {
    Range indices;
    std::atomic<std::ptrdiff_t> unclaimed = 0;
    std::atomic<std::size_t> helped = 0;
    std::exception_ptr error;  ///< Of a task that this thread ran, whichever share it was from.
    std::size_t error_index = 0;
  };

  void run(const Job& job);
  void do_share(std::size_t thread) noexcept;
  void work(std::size_t thread);
  void stop();

  Job job_;
  bool is_busy_ = false;
  std::uint64_t shares_given_ = 0;
  std::vector<Share> shares_;
  std::vector<WaitCounter> starts_;
  std::vector<std::thread> workers_;
  WaitCounter shares_done_;
};

}  // namespace rollick
