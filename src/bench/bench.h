#pragma once

#include <string>
#include <vector>

#include "bench/comparison.h"

namespace rollick {

struct BenchRequest {
  std::vector<std::string> names{};     ///< Empty for all, or for those in the file to compare with.
  std::vector<std::string> settings{};  ///< key=value, laid over each workload. Empty for those of that file.
  std::size_t repeats = 5;
  Path compare{};
};

struct BenchResult {
  std::vector<Measurement> measurements;
  std::vector<std::string> settings;
  std::optional<Baseline> baseline;
  int signal = 0;  ///< The signal that stopped it early, or 0.
};

std::vector<std::string> benchmark_names();

/// Each workload is a file of configs/bench/, trained by the ordinary loop in a temporary folder.
BenchResult run_benchmarks(const BenchRequest& asked);

}  // namespace rollick
