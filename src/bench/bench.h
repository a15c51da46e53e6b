#pragma once

#include <string>
#include <vector>

#include "bench/comparison.h"

namespace rollick {

struct BenchRequest {
  std::vector<std::string> names{};     ///< Empty for all, or for those in the `compare` file.
  std::vector<std::string> settings{};  ///< key=value, laid over each workload. Empty for the `compare` file's.
  std::size_t repeats = 5;
  Path compare{};
};

struct BenchResult {
  std::vector<Measurement> measurements;
  std::vector<std::string> settings;
  std::optional<Baseline> baseline;
  int signal = 0;  ///< The signal that stopped it early, or 0.
};

/// A workload, whose options are the preset bench/NAME.toml.
struct Benchmark {
  enum class Measure { rate, rate_and_return, time_to_return, simulations, game_steps, item_steps };

  std::string name;
  Measure measure;
  std::string data_option{};   ///< The option that names its reference data, if it needs any.
  std::string data_path{};     ///< The data's default place under $ROLLICK_DATA.
  std::string missing_data{};  ///< The message for a user who has given neither.
};

void register_benchmark(Benchmark benchmark);
std::vector<std::string> benchmark_names();

/// Each workload is trained by the ordinary loop in a temporary folder.
BenchResult run_benchmarks(const BenchRequest& asked);

}  // namespace rollick
