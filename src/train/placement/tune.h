#pragma once

#include <functional>
#include <string>
#include <vector>

#include "train/placement/timings.h"
#include "train/start.h"

namespace rollick {

struct Tuned {
  std::string operation;
  std::string subject;
  std::size_t batch;  ///< The run's own; 0 if there is no run.
  Timings timings;
};

/// Measures and caches each operation of the run that this request would start. With no algorithm, those of a small and
/// a large network, and the registered jobs. `on_result` sees each as it is ready. Throws InputError.
std::vector<Tuned> tune(const RunRequest& request, const std::function<void(const Tuned&)>& on_result);

/// Adds an operation to those that `tune` measures when it is given no run.
void register_tuning_job(Job job);

}  // namespace rollick
