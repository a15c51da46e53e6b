#include "bench/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/latency.h"
#include "bench/rates.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/text.h"
#include "kernels/peak.h"
#include "kernels/targets.h"
#include "train/config_file.h"
#include "train/loop.h"
#include "train/presets.h"

namespace rollick {
namespace {

constexpr const char* peak_name = "fma-peak";
constexpr const char* latency_name = "latency";

using Measure = Benchmark::Measure;

std::vector<Benchmark>& workloads() {
  static std::vector<Benchmark> all{{"ppo-wide", Measure::rate},
                                    {"ppo-256", Measure::rate},
                                    {"ppo-pendulum", Measure::rate_and_return},
                                    {"cartpole-solve", Measure::time_to_return},
                                    {"sac-pendulum", Measure::rate_and_return},
                                    {"q-grid", Measure::rate},
                                    {"q-grid-512", Measure::rate},
                                    {"search-azul", Measure::simulations},
                                    {"search-connect-four", Measure::simulations}};
  return all;
}

/// Null if the workload's data is missing.
std::unique_ptr<Setup> setup_for(const Benchmark& workload, const std::vector<Setting>& given) {
  const std::string file = fmt::format("bench/{}.toml", workload.name);
  std::unique_ptr<Setup> setup = setup_from(parse_toml(presets().at(file), "configs/" + file), file);
  if (!workload.data_option.empty() && find_setting(given, workload.data_option) == nullptr) {
    const std::optional<std::string> data = environment_variable("ROLLICK_DATA");
    if (!data) return nullptr;
    setup->apply({{workload.data_option, {*data + "/" + workload.data_path}, false, {}}}, Origin::preset);
  }
  setup->apply(given, Origin::user);
  if (!setup->run().init.empty()) throw InputError("a benchmark starts from new weights, so it takes no run.init");
  if (!setup->run().data.empty()) throw InputError("a benchmark starts from an empty replay, so it takes no run.data");
  setup->finalize();
  setup->check_precisions();
  return setup;
}

void add_sample(BenchResult& out, const std::string& name, double value, const char* unit) {
  auto& all = out.measurements;
  const auto found = std::find_if(all.begin(), all.end(), [&](const Measurement& each) { return each.name == name; });
  (found != all.end() ? *found : all.emplace_back(Measurement{name, unit, {}})).samples.push_back(value);
}

/// Fills in what the request left open from the baseline, and warns where the two differ.
BenchRequest matched(BenchRequest request, const Baseline& baseline) {
  if (request.names.empty()) {
    for (const Measurement& measurement : baseline.measurements) {
      const std::vector<std::string> all = benchmark_names();
      if (std::find(all.begin(), all.end(), measurement.name) != all.end()) request.names.push_back(measurement.name);
    }
    if (request.names.empty())
      throw InputError(fmt::format("{} has none of this rollick's benchmarks", request.compare.string()));
  }
  if (request.settings.empty()) request.settings = baseline.settings;
  if (request.settings != baseline.settings) {
    notice(fmt::format("{} was measured with other settings: {}", request.compare.string(),
                       baseline.settings.empty() ? "the defaults" : joined(baseline.settings, " ")));
  }
  if (!baseline.instruction_set.empty() && baseline.instruction_set != kernels::current_target()) {
    notice(fmt::format("{} was measured with {}, and this machine uses {}", request.compare.string(),
                       baseline.instruction_set, kernels::current_target()));
  }
  return request;
}

void measure_latency(BenchResult& out) {
  const auto all = network_latencies();
  add_sample(out, latency_name, 1e6 * all[0].second.p50, "us");
  for (const auto& [network, latency] : all) {
    add_sample(out, fmt::format("{}/{}", latency_name, network), 1e6 * latency.p50, "us");
    add_sample(out, fmt::format("{}/{}/p99", latency_name, network), 1e6 * latency.p99, "us");
  }
}

void measure(const Benchmark& workload, const Setup& setup, double peak, BenchResult& out) {
  if (const Rules* rules = setup.env().game(); workload.measure == Measure::game_steps && rules != nullptr) {
    add_sample(out, workload.name, game_step_rate(*rules, false), "steps/s");
    return add_sample(out, fmt::format("{}/with-observations", workload.name), game_step_rate(*rules, true), "steps/s");
  }
  if (workload.measure == Measure::item_steps) {
    const ItemStepRate measured = item_step_rate(setup.env());
    add_sample(out, workload.name, measured.steps_per_second, "steps/s");
    return add_sample(out, fmt::format("{}/actions", workload.name), measured.mean_items, "a step");
  }
  const TemporaryFolder temporary;
  Loop loop(setup, nullptr);
  const RunFolder folder =
      RunFolder::create(temporary.path(), "", [&](const Path& path) { return config_text(setup, path); });
  const TrainResult result = loop.run(&folder, true);
  if (result.signal != 0) return;
  const auto add = [&](std::string_view suffix, double value, const char* unit) {
    add_sample(out, fmt::format("{}{}", workload.name, suffix), value, unit);
  };
  if (workload.measure == Measure::time_to_return) {
    if (!loop.reached_return())
      throw Error(fmt::format("{} did not reach its return in {} steps", workload.name, with_commas(result.steps)));
    add("", result.seconds, "s");
    add("/steps", static_cast<double>(result.steps), "steps");
    return;
  }
  if (const Rules* rules = setup.env().game(); workload.measure == Measure::simulations && rules != nullptr) {
    const SearchCounts counts = loop.learner().searched();
    const auto threads = static_cast<double>(setup.threads());
    const double bare = bare_network_rate(loop.policy(), *rules, counts);
    add("", counts.simulations / result.seconds, "simulations/s");
    add("/network", bare, "evaluations/s");
    add("/share-of-network", 100 * counts.evaluations / result.seconds / threads / bare, "%");
    add("/outside-network", 1e6 * (threads * result.seconds - counts.network_seconds) / counts.simulations, "us");
    return;
  }
  const double flop_per_second = loop.learner().arithmetic() / result.seconds;
  add("", result.steps_per_second, "steps/s");
  add("/time", result.seconds, "s");
  if (flop_per_second == 0) return;
  add("/arithmetic", flop_per_second / 1e9, "GFLOP/s");
  add("/share-of-peak", 100 * flop_per_second / (peak * static_cast<double>(setup.threads())), "%");
  add("/memory", peak_memory() / 1e6, "MB");
  if (workload.measure == Measure::rate_and_return && StopSignals::received() == 0) {
    add("/return", evaluate({.run = result.run, .seed = setup.run().seed, .threads = 1}).mean_return, "return");
  }
}

}  // namespace

void register_benchmark(Benchmark benchmark) { workloads().push_back(std::move(benchmark)); }

std::vector<std::string> benchmark_names() {
  std::vector<std::string> names{peak_name};
  for (const Benchmark& workload : workloads()) names.emplace_back(workload.name);
  names.emplace_back(latency_name);
  return names;
}

BenchResult run_benchmarks(const BenchRequest& asked) {
  BenchResult result;
  if (!asked.compare.empty()) result.baseline = Baseline::read(asked.compare);
  const BenchRequest request = result.baseline ? matched(asked, *result.baseline) : asked;
  result.settings = request.settings;
  const std::vector<std::string> all = benchmark_names();
  for (const std::string& name : request.names) {
    if (std::find(all.begin(), all.end(), name) != all.end()) continue;
    throw InputError(fmt::format("unknown benchmark {}; {}", in_quotes(name), name_hint(name, all)));
  }
  const std::vector<std::string>& names = request.names.empty() ? all : request.names;
  const std::vector<Setting> given = parse_assignments(request.settings);
  std::vector<std::pair<Benchmark, std::unique_ptr<Setup>>> chosen;
  for (const Benchmark& workload : workloads()) {
    if (std::find(names.begin(), names.end(), workload.name) == names.end()) continue;
    if (std::unique_ptr<Setup> setup = setup_for(workload, given)) {
      chosen.emplace_back(workload, std::move(setup));
    } else if (asked.names.empty()) {
      notice(fmt::format("{}, so it is left out", workload.missing_data));
    } else {
      throw InputError(workload.missing_data);
    }
  }

  const StopSignals signals;
  // The workloads take turns, so that the range of each one's samples shows how the machine drifts.
  for (std::size_t repeat = 1; repeat <= request.repeats && StopSignals::received() == 0; ++repeat) {
    write_to_standard_error(fmt::format("measuring, {} of {}\n", repeat, request.repeats));
    const double peak = kernels::measure_fma_peak(0.1);
    for (const auto& [workload, setup] : chosen) {
      if (StopSignals::received() == 0) measure(workload, *setup, peak, result);
    }
    if (std::find(names.begin(), names.end(), latency_name) != names.end()) measure_latency(result);
    add_sample(result, peak_name, peak / 1e9, "GFLOP/s");
  }
  result.signal = StopSignals::received();
  return result;
}

}  // namespace rollick
