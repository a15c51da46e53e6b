#pragma once

#include <functional>
#include <string>
#include <utility>

#include "report/run_profile.h"
#include "train/run_folder.h"
#include "train/setup.h"

namespace rollick {

/// Profiles the calling thread's training from now on, into the run's folder. Its arguments outlive it.
class RunProfiler {
 public:
  /// The run took `set_up_seconds` to get here.
  RunProfiler(const Setup& setup, const Learner& learner, const RunFiles& files, double set_up_seconds);

  /// Between iterations: reads the memory and the utilisation of the run's GPU, if it has one, now and then.
  void sample_gpu();
  const std::optional<DeviceUse>& latest_gpu_use() const { return latest_; }

  void set_ranks(std::vector<RankProfile> ranks) { ranks_ = std::move(ranks); }

  /// Writes profile.json, for whoever looks while the run goes on or after it is killed.
  void save();

  /// Does the run's closing work. Then writes profile.json for the last time, and the traces if they were asked for.
  /// Returns the text to show.
  std::string finish(bool interrupted, const std::function<void()>& close);

 private:
  RunProfile measure(const char* state);

  const Setup& setup_;
  const Learner& learner_;
  const RunFiles& files_;
  std::int64_t first_step_;
  double set_up_seconds_;
  double listed_share_ = 0;
  double peak_ = 0;
  const Device* gpu_ = nullptr;
  std::optional<DeviceUse> latest_;
  Stopwatch since_sample_;
  Moments utilization_;
  std::vector<RankProfile> ranks_;
  Profiler profiler_;
};

}  // namespace rollick
