#include "cli/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/spaces.h"
#include "core/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "kernels/targets.h"
#include "run/run_folder.h"
#include "run/setup.h"

namespace rollick {
namespace {

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

std::string line(const Json& json) { return to_text(json) + "\n"; }

/// scripts/run sets the variable to its own path, so that the command works where rollick is not installed.
std::string program() { return shell_word(environment_variable("ROLLICK_COMMAND").value_or("rollick")); }

std::string argument(const Path& path) {
  return shell_word(path.string().starts_with('-') ? "./" + path.string() : path.string());
}

/// These have no default of their own: they follow from the command's ALGO and ENV.
std::optional<std::string> default_of(const Option& option) {
  const bool from_pair = option.name == "run.algorithm" || option.name == "run.env" || option.name.starts_with("env.");
  return from_pair ? std::nullopt : option.write();
}

}  // namespace

std::string describe(const TrainResult& result, bool json) {
  if (json) {
    return line({{"run", result.run.string()},
                 {"steps", result.steps},
                 {"seconds", result.seconds},
                 {"steps_per_second", result.steps_per_second},
                 {"mean_return", or_null(result.mean_return)},
                 {"best_return", or_null(result.best_return)},
                 {"interrupted", result.signal != 0}});
  }
  std::string text =
      fmt::format("{} {} steps in {} ({} steps/s)\n", result.signal != 0 ? "Interrupted, and saved after" : "Trained",
                  with_commas(result.steps), as_duration(result.seconds), abbreviated(result.steps_per_second));
  text += fmt::format("  recent training episodes  {}\n",
                      result.mean_return ? as_return(*result.mean_return) : "none has ended yet");
  if (result.best_return) text += fmt::format("  best evaluation           {}\n", as_return(*result.best_return));
  return text;
}

std::string describe(const Evaluation& evaluation, const EvaluateOptions& options, bool json) {
  const char* actions = options.stochastic ? "stochastic" : "deterministic";
  if (json) {
    return line({{"episodes", evaluation.episodes},
                 {"mean_return", evaluation.mean_return},
                 {"std_return", evaluation.std_return},
                 {"min_return", evaluation.min_return},
                 {"max_return", evaluation.max_return},
                 {"mean_length", evaluation.mean_length},
                 {"cut_short", evaluation.cut_short},
                 {"actions", actions}});
  }
  std::string text = fmt::format(
      "Mean return {} over {} episode{}, with {} actions\n  standard deviation {}, from {} to {}; mean length {:.1f}\n",
      as_return(evaluation.mean_return), with_commas(evaluation.episodes), evaluation.episodes == 1 ? "" : "s", actions,
      as_return(evaluation.std_return), as_return(evaluation.min_return), as_return(evaluation.max_return),
      evaluation.mean_length);
  if (evaluation.cut_short > 0)
    text += fmt::format("  {} did not end, and were cut short at eval.max_steps\n", with_commas(evaluation.cut_short));
  return text;
}

std::string describe(const BenchResult& result, bool json) {
  const auto figure = [](double value) {
    return value >= 1000 ? with_commas(std::llround(value)) : fmt::format("{:.4g}", value);
  };
  Json results = Json::array();
  std::string text = fmt::format("Medians, with {}\n", kernels::current_target());
  for (const Measurement& measurement : result.measurements) {
    const auto& [name, unit, samples] = measurement;
    results.push_back({{"name", name}, {"value", measurement.median()}, {"unit", unit}, {"samples", samples}});
    const auto [least, most] = std::minmax_element(samples.begin(), samples.end());
    std::string remark = result.baseline ? "not in the file" : fmt::format("{} to {}", figure(*least), figure(*most));
    if (const auto comparison = result.baseline ? result.baseline->compare(measurement) : std::nullopt) {
      const auto& [before, change, noise, verdict] = *comparison;
      results.back().update({{"before", before}, {"change", change}, {"noise", noise}, {"verdict", verdict}});
      remark = fmt::format("was {:<10}{:+7.1f}%  noise {:3.0f}%  {}", figure(before), 100 * change, 100 * noise,
                           verdict == "same" ? "same" : (verdict == "worse" ? "<- WORSE" : "<- BETTER"));
    }
    text += fmt::format("{:<27}{:>10} {:<9}{}\n", name, figure(measurement.median()), unit, remark);
  }
  return json ? line({{"results", results},
                      {"instruction_set", kernels::current_target()},
                      {"settings", result.settings}})
              : text;
}

std::string describe_report(const Path& page, bool json) {
  return json ? line({{"report", page.string()}})
              : fmt::format("Wrote {}\nNext: xdg-open {}\n", page.string(), argument(page));
}

std::string catalogue(bool json) {
  Json envs = Json::array();
  std::string table = fmt::format("  {:<26}{:<14}{:<14}{}\n", "", "observation", "actions", "max steps");
  for (const std::string& name : env_names()) {
    const EnvSpec spec = find_env(name).info().spec;
    const std::size_t size = observation_size(spec.observation);
    envs.push_back({{"name", name},
                    {"observation_size", size},
                    {"actions", describe(spec.actions)},
                    {"max_steps", spec.max_steps}});
    table += fmt::format("  {:<26}{:<14}{:<14}{}\n", name, size, describe(spec.actions), spec.max_steps);
  }
  if (!json) {
    return fmt::format("Algorithms: {}\n\nEnvs:\n{}\nBenchmarks: {}\n\nNext: {} train ppo cartpole\n",
                       joined(algorithm_names(), ", "), table, joined(benchmark_names(), ", "), program());
  }
  Json options = Json::array();
  const Setup setup(algorithm_names()[0], env_names()[0]);
  for (const Option& option : setup.options().all()) {
    const std::optional<std::string> value = default_of(option);
    options.push_back({{"name", option.name},
                       {"default", value ? Json(*value) : Json()},
                       {"takes", option.expected},
                       {"help", option.help}});
  }
  return line(
      {{"algorithms", algorithm_names()}, {"envs", envs}, {"benchmarks", benchmark_names()}, {"options", options}});
}

std::string options_help(const std::string& algorithm, const std::string& env) {
  const auto among = [](const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  const bool pair = among(algorithm_names(), algorithm) && among(env_names(), env);
  Setup setup(pair ? algorithm : algorithm_names()[0], pair ? env : env_names()[0]);
  if (pair) setup.apply_preset();
  std::string text =
      pair ? fmt::format("Options for key=value and --config, as they are for {} on {}:\n", algorithm, env)
           : "Options for key=value and --config, with their defaults. Give ALGO and ENV to see a preset's.\n";
  for (const Option& option : setup.options().all()) {
    const std::optional<std::string> value = pair ? option.write() : default_of(option);
    text +=
        fmt::format("  {}{}  ({})\n      {}\n", option.name, value ? " = " + *value : "", option.expected, option.help);
  }
  return text;
}

std::string next_command(const TrainResult& result) {
  return fmt::format("Charts: {0} report {2}\nNext: {0} {1} {2}\n", program(), result.signal != 0 ? "resume" : "eval",
                     argument(result.run));
}

std::string next_command(const EvaluateOptions& options) {
  const Policy policy = read_policy(policy_path(options.run));
  if (std::filesystem::is_directory(options.run)) {
    return fmt::format("Next: {} resume {} --steps {}\n", program(), argument(options.run),
                       std::max<std::int64_t>(2 * policy.steps, 1));
  }
  return fmt::format("Next: {} train {} {} --init {}\n", program(), policy.algorithm, policy.env,
                     argument(options.run));
}

}  // namespace rollick
