#include "sweep/trials.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <utility>

#include "core/jobs.h"
#include "core/os/signals.h"
#include "envs/python_env.h"

namespace rollick {
namespace {

void run_in_threads(const Jobs& jobs) {
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<std::pair<std::size_t, std::string>> results;
  std::size_t next = 0;
  std::size_t running = 0;
  bool has_failed = false;
  const auto may_start = [&] { return next < jobs.count && !has_failed && StopSignals::received() == 0; };
  const auto work = [&] {
    for (std::unique_lock lock(mutex); may_start(); wake.notify_one()) {
      const std::size_t index = next++;
      ++running;
      lock.unlock();
      std::string result = jobs.work(index);
      lock.lock();
      --running;
      results.emplace_back(index, std::move(result));
    }
  };
  std::vector<std::future<void>> threads;  // Their destructors wait.
  try {
    while (threads.size() < std::min(jobs.at_a_time, jobs.count))
      threads.push_back(std::async(std::launch::async, work));
    for (bool is_over = false; !is_over;) {
      std::unique_lock lock(mutex);
      wake.wait_for(lock, std::chrono::milliseconds(100), [&] { return !results.empty(); });
      const auto ended = std::exchange(results, {});
      is_over = running == 0 && !may_start();
      lock.unlock();
      for (const auto& [index, result] : ended) jobs.done(index, result, {});
      jobs.tick();
    }
  } catch (...) {
    const std::lock_guard lock(mutex);
    has_failed = true;
    throw;
  }
}

// The first letter of a job's text says which kind it is.
constexpr char result_mark = 'R';
constexpr char error_mark = 'E';

}  // namespace

void run_jobs(const TrialJobs& jobs) {
  const auto work = [&jobs](std::size_t index) -> std::string {
    try {
      const NoticeFilter filter(NoticeFilter::Show::none);
      const CoreShare share(jobs.cores_each);
      const Cluster::Alone alone;
      return result_mark + jobs.work(index);
    } catch (const std::bad_alloc&) {
      return error_mark + std::string("out of memory");
    } catch (const std::exception& error) {
      if (StopSignals::received() != 0) return {};
      return error_mark + std::string(*error.what() != '\0' ? error.what() : "an error with no message");
    }
  };
  const auto done = [&jobs](std::size_t index, const std::string& text, const std::string& crash) {
    JobOutcome outcome{.error = StopSignals::received() == 0 ? crash : ""};
    if (!text.empty()) (text[0] == result_mark ? outcome.result : outcome.error) = text.substr(1);
    jobs.done(index, outcome);
  };
  const Jobs all{jobs.count, jobs.at_a_time, work, done, jobs.tick, jobs.timeout};
  jobs.in_processes ? python_host("a trial").run_in_processes(all) : run_in_threads(all);
}

bool needs_processes(const std::string& env, const std::vector<Setting>& settings) {
  if (!is_python_name(env) && !is_python_object(env)) return false;
  const Setting* workers = find_setting(settings, "env.workers");
  return python_host(env).run_in_processes && (workers == nullptr || workers->items != std::vector<std::string>{"0"});
}

TrainResult advance_trial(const RunRequest& request, const Path& folder) {
  TrainResult result = RunFiles::exist_in(folder) ? resume_run({.run = folder, .slice = request.slice}, Verbosity::none)
                                                  : start_run(request, folder, Verbosity::none);
  if (result.signal != 0) throw Error("the trial was interrupted");
  return result;
}

std::vector<std::size_t> round_sizes(std::size_t first, std::size_t last, std::size_t unit) {
  std::vector<std::size_t> sizes{first};
  while (sizes.back() > last) {
    const std::size_t third = (sizes.back() + 2) / 3;
    const std::size_t filled = round_up(third, unit);
    sizes.push_back(std::max(last, filled < sizes.back() ? filled : third));
  }
  return sizes;
}

}  // namespace rollick
