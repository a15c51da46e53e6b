#pragma once

#include "sweep/solve/solution.h"

namespace rollick {

struct SearchResources {
  std::size_t cores;      ///< Of this rank.
  Stopwatch since_start;  ///< Of this call, whose time is not in the state yet.
  bool quiet;
};

/// Runs the rounds that are left, chooses the winner and measures it. It saves its state as it goes, and returns early
/// once a StopSignals has received a signal. Every rank calls it with the same state.
Solution search(SolveState state, const SearchResources& resources);

}  // namespace rollick
