#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/archive.h"
#include "core/profiler.h"
#include "learn/learner.h"
#include "report/rank_profile.h"

namespace rollick {

inline constexpr Format profile_format{"rollick-profile", 1};

/// All that was measured while one process trained a run.
struct RunProfile {
  Profile profile{};
  std::string state{};  ///< "running", "finished" or "interrupted".
  std::string env{};
  bool one_thread = false;       ///< The env's code runs on one thread, as Python's does.
  bool workers_are_off = false;  ///< As in EnvSource.
  double listed_share = 0;       ///< As in NetworkSpec.
  Range steps{};
  double arithmetic = 0;  ///< FLOP.
  double peak = 0;        ///< FLOP/s of one core.
  double peak_memory = 0;
  std::size_t cores = 1;
  std::size_t useful_threads = 1;
  std::size_t parameters = 0;
  TuningHints tuning_hints{};
  SearchCounts search{};
  std::optional<DeviceUse> gpu{};  ///< With the mean utilisation.
  std::string gpu_name{};
  std::vector<RankProfile> ranks{};  ///< Empty for a single process.

  double setup_seconds = 0;  ///< The part of the profile before and after training.

  /// Adds work that no Profiler saw, as a zone in which all threads take part.
  void add_setup(const char* name, double seconds);

  double training_seconds() const { return profile.seconds - setup_seconds; }
  double flop_per_second() const { return arithmetic / training_seconds(); }
  double peak_of_threads() const { return peak * static_cast<double>(std::min(profile.threads, cores)); }
};

/// The table that ends a run, with the advice under it, wrapped to `columns`.
std::string profile_table(const RunProfile& run, std::size_t columns);

std::string profile_json(const RunProfile& run);

}  // namespace rollick
