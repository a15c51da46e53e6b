#pragma once

#include <vector>

#include "sweep/plan.h"
#include "sweep/ranking.h"
#include "train/run_folder.h"

namespace rollick {

struct SweepResult {
  Path folder{};
  std::string algorithm{};
  std::string env{};
  std::size_t trials = 0;
  std::vector<PointSummary> ranking{};
  Path best_config{};  ///< This and the next two are empty if it was interrupted.
  Path best_run{};
  Path report{};
  int signal = 0;
};

/// Runs each trial as an ordinary run on one thread, `threads` at a time; 0 for one on each core. If `out` already
/// holds this same sweep, it goes on. With no `out`, it makes a fresh folder under runs/. Throws InputError before any
/// work, and Error if every trial fails.
SweepResult sweep(const SweepRequest& request, const Path& out, std::size_t threads);

/// Goes on with the trials that have not finished, those that failed included.
SweepResult resume_sweep(const Path& folder, std::size_t threads, bool quiet = false);

}  // namespace rollick
