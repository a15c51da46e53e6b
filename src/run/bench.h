#pragma once

#include <string>
#include <vector>

namespace rollick {

struct Measurement {
  std::string name;
  double value;
  std::string unit;
};

struct BenchRequest {
  std::vector<std::string> names;     ///< Empty for all.
  std::vector<std::string> settings;  ///< key=value, laid over each workload.
};

struct BenchResult {
  std::vector<Measurement> measurements;
  int signal = 0;  ///< The signal that stopped it early, or 0.
};

std::vector<std::string> benchmark_names();

/// Each workload is a file of configs/bench/, trained by the ordinary loop in a temporary folder.
BenchResult run_benchmarks(const BenchRequest& request);

}  // namespace rollick
