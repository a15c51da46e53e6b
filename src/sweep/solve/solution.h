#pragma once

// What `solve` found: as a run folder, a page and a result.

#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "sweep/solve/importance.h"
#include "sweep/solve/state.h"

namespace rollick {

Path trial_folder(const Path& folder, std::size_t trial);

/// Where a copy of the trial is kept as it was then.
Path copy_folder(const Path& folder, const Candidate& candidate);

/// A run's own files, less its config.
void copy_run(const Path& from, const Path& to);

struct Solution {
  /// Of a search that has ended, or that a signal stopped.
  Solution(SolveState ended, int stop_signal);

  const SolveTrial* winner() const {
    return state.winner && signal == 0 ? &state.plan.trials[state.winner->trial] : nullptr;
  }
  Path config() const { return state.plan.folder / config_name; }
  Path report() const { return state.plan.folder / "solve.html"; }

  TextTable importance_table() const;

  SolveState state;
  int signal;
  std::optional<double> mean_return{};
  std::optional<double> interval{};    ///< Half the width of its 95% interval.
  std::vector<std::size_t> ranking{};  ///< The trials: the winner, and then by how far they came and how well they did.
  std::vector<Importance> importance{};
};

/// Makes the search's folder the winner's run, which is now in `source`, and writes the report.
void write_solution(const Solution& solution, const Path& source);

}  // namespace rollick
