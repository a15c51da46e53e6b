#include <fmt/format.h>

#include <exception>

#include "kernels/peak.h"
#include "kernels/targets.h"
#include "micro.h"

/// Fails if a benchmark throws or none matches the filter.
int main(int argc, char** argv) try {
  using namespace rollick;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  const kernels::FlushDenormals as_in_training;
  const double peak = kernels::measure_fma_peak(0.25);
  benchmark::AddCustomContext("target", kernels::current_target());
  benchmark::AddCustomContext("peak_gflops", fmt::format("{:.1f}", peak / 1e9));
  micro::register_products(peak);
  micro::register_kernels();
  micro::register_convolutions();
  micro::register_envs();
  micro::register_steps();

  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched > 0 ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "rollick_micro: {}\n", error.what());
  return 1;
}
