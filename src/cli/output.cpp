#include "cli/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/json.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "core/text.h"
#include "envs/plugin.h"
#include "envs/python_env.h"
#include "envs/registry.h"
#include "kernels/targets.h"
#include "learn/distill/distill.h"
#include "train/run_folder.h"
#include "train/setup.h"

namespace rollick {
namespace {

std::string line(const Json& json) { return to_text(json) + "\n"; }

bool is_from_data(const TrainResult& result) { return parse_json(result.findings_json).contains("transitions"); }

/// run.algorithm, run.env and env.* have no default of their own: they follow from the command's ALGO and ENV.
std::optional<std::string> default_of(const Option& option) {
  const bool from_pair = option.name == "run.algorithm" || option.name == "run.env" || option.name.starts_with("env.");
  return from_pair ? std::nullopt : option.write();
}

/// The options of every algorithm and env, with the defaults that hold for all. Their fields are gone, so they cannot
/// be set.
std::vector<Option> every_option() {
  std::vector<Option> all;
  std::vector<std::string> algorithms = algorithm_names();
  algorithms.emplace_back(distill_name);
  for (const std::string& algorithm : algorithms) {
    std::vector<std::string> envs = env_and_game_names();
    envs.insert(envs.end(), {"gym:ID", no_env_name});
    for (const std::string& env : envs) {
      const Setup setup(algorithm, env);
      auto place = all.begin();
      for (Option option : setup.options().all()) {
        const auto known =
            std::find_if(all.begin(), all.end(), [&](const Option& each) { return each.name == option.name; });
        option.write = [value = default_of(option)] { return value; };
        place = 1 + (known != all.end() ? known : all.insert(place, std::move(option)));
      }
    }
  }
  return all;
}

}  // namespace

std::string path_word(const Path& path) {
  return shell_word(path.string().starts_with('-') ? "./" + path.string() : path.string());
}

std::string describe(const TrainResult& result, bool json) {
  if (json) {
    const Json common({{"run", result.run.string()},
                       {"steps", result.steps},
                       {"seconds", result.seconds},
                       {"steps_per_second", result.steps_per_second},
                       {"mean_return", or_null(result.mean_return)},
                       {"best_return", or_null(result.best_return)},
                       {"interrupted", result.signal != 0}});
    return merged_objects(to_text(common), result.findings_json) + "\n";
  }
  std::string text = result.findings + fmt::format("{} {} steps in {} ({} steps/s)\n",
                                                   result.signal != 0 ? "Interrupted, and saved after" : "Trained",
                                                   with_commas(result.steps), as_duration(result.seconds),
                                                   abbreviated(result.steps_per_second));
  if (!is_from_data(result) && result.findings.find("Strength: ") == std::string::npos)
    text += fmt::format("  recent training episodes  {}\n",
                        result.mean_return ? as_return(*result.mean_return) : "none has ended yet");
  if (result.best_return) text += fmt::format("  best evaluation           {}\n", as_return(*result.best_return));
  return text;
}

std::string describe(const Collected& collected, const CollectRequest& request, bool json) {
  if (json)
    return line({{"file", request.out.string()},
                 {"episodes", request.episodes},
                 {"steps", collected.steps},
                 {"mean_return", collected.mean_return}});
  return fmt::format("Wrote {} steps of {} episode{} to {}, with a mean return of {}\n",
                     with_commas(static_cast<std::int64_t>(collected.steps)),
                     with_commas(static_cast<std::int64_t>(request.episodes)), request.episodes == 1 ? "" : "s",
                     on_one_line(request.out.string()), as_return(collected.mean_return));
}

std::string describe(const Evaluation& evaluation, const EvaluateOptions& options, bool json) {
  const char* actions = options.stochastic ? "stochastic" : "deterministic";
  if (json) {
    Json object = {{"episodes", evaluation.episodes},     {"mean_return", evaluation.mean_return},
                   {"std_return", evaluation.std_return}, {"min_return", evaluation.min_return},
                   {"max_return", evaluation.max_return}, {"mean_length", evaluation.mean_length},
                   {"cut_short", evaluation.cut_short},   {"actions", actions}};
    if (!evaluation.role_returns.empty()) object["role_returns"] = evaluation.role_returns;
    return line(object);
  }
  std::string text = fmt::format(
      "Mean return {} over {} episode{}, with {} actions\n  standard deviation {}, from {} to {}; mean length {:.1f}\n",
      as_return(evaluation.mean_return), with_commas(evaluation.episodes), evaluation.episodes == 1 ? "" : "s", actions,
      as_return(evaluation.std_return), as_return(evaluation.min_return), as_return(evaluation.max_return),
      evaluation.mean_length);
  for (const auto& [role, mean] : evaluation.role_returns)
    text += fmt::format("  {}: {}\n", on_one_line(role), as_return(mean));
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
    text += fmt::format("{:<37}{:>10} {:<15}{}\n", name, figure(measurement.median()), unit, remark);
  }
  return json ? line({{"results", results},
                      {"instruction_set", kernels::current_target()},
                      {"settings", result.settings}})
              : text;
}

std::string describe(const SweepResult& result, bool json) {
  const auto path_or_null = [](const Path& path) { return path.empty() ? Json() : Json(path.string()); };
  Json ranking = Json::array();
  std::string failures;
  std::size_t finished = 0;
  for (const PointSummary& summary : result.ranking) {
    Json settings = Json::object();
    for (const std::string& setting : summary.settings)
      settings[setting.substr(0, setting.find('='))] = setting.substr(setting.find('=') + 1);
    ranking.push_back({{"settings", settings},
                       {"mean_return", or_null(summary.mean)},
                       {"interval", or_null(summary.interval)},
                       {"return_while_learning", or_null(summary.while_learning)},
                       {"returns", summary.returns},
                       {"share_trained", summary.share},
                       {"failed", summary.failed},
                       {"error", summary.failed > 0 ? Json(summary.error) : Json()}});
    if (summary.failed > 0) failures += fmt::format("Rank {} failed: {}\n", ranking.size(), on_one_line(summary.error));
    finished += summary.returns.size();
  }
  if (json) {
    return line({{"sweep", result.folder.string()},
                 {"trials", result.trials},
                 {"ranking", ranking},
                 {"best_config", path_or_null(result.best_config)},
                 {"best_run", path_or_null(result.best_run)},
                 {"report", path_or_null(result.report)},
                 {"interrupted", result.signal != 0}});
  }
  if (result.signal != 0) return fmt::format("Interrupted, with {} of {} trials finished\n", finished, result.trials);
  return fmt::format("{}{}Best config: {}\nReport: {}\n", aligned(ranking_table(result.ranking)), failures,
                     on_one_line(result.best_config.string()), on_one_line(result.report.string()));
}

std::string describe(const std::vector<Check>& checks, bool json) {
  constexpr std::array words{"passed", "doubtful", "failed", "skipped"};
  Json list = Json::array();
  std::string text;
  for (const auto& [rule, verdict, detail] : checks) {
    const char* word = words[static_cast<std::size_t>(verdict)];
    list.push_back({{"rule", rule}, {"verdict", word}, {"detail", detail}});
    text += fmt::format("{:<10}{}{}{}\n", word, rule, detail.empty() ? "" : ": ", on_one_line(detail));
  }
  return json ? line({{"passed", all_hold(checks)}, {"checks", list}}) : text;
}

std::string describe_report(const Path& page, bool json) {
  return json ? line({{"report", page.string()}})
              : fmt::format("Wrote {}\nNext: {} {}\n", on_one_line(page.string()), file_opener, path_word(page));
}

std::string catalogue(bool json) {
  Json envs = Json::array();
  std::string table = fmt::format("  {:<26}{:<14}{:<14}{}\n", "", "observation", "actions", "max steps");
  for (const std::string& name : env_names()) {
    const EnvSpec spec = find_env(name).info().spec;
    const ObservationColumns columns(spec.observation);
    const std::size_t size = columns.numbers + columns.bytes;
    envs.push_back({{"name", name},
                    {"observation_size", size},
                    {"actions", describe(spec.actions)},
                    {"max_steps", spec.max_steps}});
    table += fmt::format("  {:<26}{:<14}{:<14}{}\n", name,
                         has_discrete_field(spec.observation) ? describe(spec.observation) : std::to_string(size),
                         describe(spec.actions), spec.max_steps);
  }
  if (!json) {
    return fmt::format(
        "Algorithms: {}\n\nEnvs:\n{}  Your own: gym:ID, gym:module:ID, or the path of a plug-in\n\nGames: "
        "{}\n  Others: game:module:Class, openspiel:NAME, or the path of a plug-in\n\n{}\n\nBenchmarks: "
        "{}\n\nNext: {} train ppo cartpole\n",
        joined(algorithm_names(), ", "), table, joined(game_names(), ", "), joined(special_env_notes(), "\n\n"),
        joined(benchmark_names(), ", "), program_name());
  }
  Json options = Json::array();
  for (const Option& option : every_option()) {
    const std::optional<std::string> value = option.write();
    options.push_back({{"name", option.name},
                       {"default", value ? Json(*value) : Json()},
                       {"takes", option.expected},
                       {"help", option.help}});
  }
  return line({{"algorithms", algorithm_names()},
               {"envs", envs},
               {"games", game_names()},
               {"benchmarks", benchmark_names()},
               {"options", options}});
}

std::string next_command(const TrainResult& result) {
  if (is_from_data(result) && !result.best_return && result.signal == 0)  // There may be no env to evaluate it in.
    return fmt::format("Charts: {0} report {1}\nNext: {0} export {1} --out policy.onnx\n", program_name(),
                       path_word(result.run));
  return fmt::format("Charts: {0} report {2}\nNext: {0} {1} {2}\n", program_name(),
                     result.signal != 0 ? "resume" : "eval", path_word(result.run));
}

std::string next_command(const SweepResult& result) {
  if (result.signal != 0) return fmt::format("Next: {} resume {}\n", program_name(), path_word(result.folder));
  return fmt::format("Next: {} train {} {} --config {}\n", program_name(), result.algorithm, shell_word(result.env),
                     path_word(result.best_config));
}

std::string next_command(const StoredPolicy& stored, const Path& run) {
  const Policy& policy = stored.policy;
  if (is_python_object(policy.env)) return {};
  if (std::filesystem::is_directory(run)) {
    return fmt::format("Next: {} resume {} --steps {}\n", program_name(), path_word(run),
                       std::max<std::int64_t>(2 * policy.steps, 1));
  }
  return fmt::format("Next: {} train {} {} --init {}\n", program_name(), policy.algorithm, shell_word(policy.env),
                     path_word(run));
}

}  // namespace rollick
