#pragma once

// Stand-ins for the work of a run, on random numbers, to be timed on any device.

#include <functional>
#include <string>

#include "learn/learner.h"

namespace rollick {

/// Does the work so many times, from and to the host's memory, and waits for it.
using TimedWork = std::function<void(std::size_t repeats)>;

struct Job {
  std::string operation;
  std::string shape;  ///< All else that its time depends on.
  std::size_t floats_in_row = 1;

  /// Nothing, if the device cannot do it.
  std::function<TimedWork(const Device&, std::size_t batch)> prepare{};
};

/// Each thread has a batch. It makes a call of its own, unless the threads `share_batches` on a GPU.
Job acting_job(const NetworkSpec& network, const std::vector<std::string>& outputs, std::size_t threads,
               bool share_batches = false);

/// One minibatch, from its upload to Adam's step.
Job learning_job(const NetworkSpec& network, std::size_t threads);

/// A batch is of envs.
Job advantages_job(std::size_t horizon);

/// A short rollout with its advantages, wholly on the device. A batch is of envs. The workload has no obstacle.
Job envs_job(const Workload& workload, std::size_t threads);

}  // namespace rollick
