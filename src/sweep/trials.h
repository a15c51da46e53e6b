#pragma once

// What a sweep and `solve` do with their trials: run them side by side, a slice at a time, and drop the poor ones.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "train/start.h"

namespace rollick {

/// How a job on a trial ended. With neither text, a stop signal came first.
struct JobOutcome {
  std::string result{};
  std::string error{};
};

struct TrialJobs {
  std::size_t count = 0;
  std::size_t at_a_time = 1;
  std::size_t cores_each = 1;
  bool in_processes = false;

  /// It runs with no notices and apart from any other ranks. What it throws is the job's error.
  std::function<std::string(std::size_t index)> work{};

  /// This and the next are called on the calling thread.
  std::function<void(std::size_t index, const JobOutcome& outcome)> done{};
  std::function<void()> tick{};

  std::optional<double> timeout{};  ///< After these seconds, a job in a process has failed.
};

/// No more jobs start once a StopSignals has received a signal.
void run_jobs(const TrialJobs& jobs);

/// Whether trials with these options get processes of their own. Python envs need them to use more than one core.
bool needs_processes(const std::string& env, const std::vector<Setting>& settings);

/// Starts the run in `folder`, or resumes it if it is there, for the request's slice. Throws Error after a stop signal.
TrainResult advance_trial(const RunRequest& request, const Path& folder);

/// Successive halving: the trials in each round, from `first` down to `last`. A round keeps a third of those before it,
/// rounded up to a multiple of `unit`.
std::vector<std::size_t> round_sizes(std::size_t first, std::size_t last, std::size_t unit);

}  // namespace rollick
