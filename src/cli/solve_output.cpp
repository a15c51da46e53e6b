#include "cli/solve_output.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/output.h"
#include "core/json.h"
#include "core/text.h"
#include "envs/python_env.h"

namespace rollick {
namespace {

Json settings_json(const std::vector<std::string>& settings) {
  Json json = Json::object();
  for (const std::string& setting : settings)
    json[setting.substr(0, setting.find('='))] = setting.substr(setting.find('=') + 1);
  return json;
}

std::string solution_json(const Solution& solution) {
  const SolveState& state = solution.state;
  const SolveTrial* winner = solution.winner();
  Json trials = Json::array();
  for (const std::size_t index : solution.ranking) {
    const SolveTrial& trial = state.plan.trials[index];
    Json scores = Json::array();
    for (const RoundScore& score : trial.scores) scores.push_back(or_null(score.evaluation));
    trials.push_back({{"trial", index + 1},
                      {"algorithm", trial.algorithm},
                      {"settings", settings_json(trial.settings)},
                      {"steps", std::llround(trial.scores.empty() ? 0 : trial.scores.back().steps)},
                      {"scores", scores},
                      {"error", trial.error.empty() ? Json() : Json(trial.error)}});
  }
  Json importance = Json::array();
  for (const auto& [option, algorithm, share, p_value, best] : solution.importance) {
    importance.push_back({{"option", option},
                          {"algorithm", algorithm.empty() ? Json() : Json(algorithm)},
                          {"share", share},
                          {"p_value", p_value},
                          {"best", best}});
  }
  const double mean = solution.mean_return.value_or(0);
  return to_text({{"run", state.plan.folder.string()},
                  {"algorithm", winner != nullptr ? Json(winner->algorithm) : Json()},
                  {"settings", winner != nullptr ? settings_json(winner->settings) : Json()},
                  {"mean_return", or_null(solution.mean_return)},
                  {"return_interval",
                   solution.interval ? Json{mean - *solution.interval, mean + *solution.interval} : Json()},
                  {"episodes", state.returns.size()},
                  {"seconds", state.spent.seconds},
                  {"steps", std::llround(state.spent.steps)},
                  {"config", winner != nullptr ? Json(solution.config().string()) : Json()},
                  {"report", winner != nullptr ? Json(solution.report().string()) : Json()},
                  {"trials", trials},
                  {"importance", importance},
                  {"interrupted", solution.signal != 0}}) +
         "\n";
}

}  // namespace

std::string describe(const Solution& solution, bool json) {
  if (json) return solution_json(solution);
  const SolveState& state = solution.state;
  const SolveTrial* winner = solution.winner();
  if (winner == nullptr) return fmt::format("Interrupted, and saved after {}\n", as_duration(state.spent.seconds));
  const std::size_t tried = state.plan.trials.size();
  std::string text =
      fmt::format("The best of {} trial{}, in {} and {} env steps: {} with {}\n", tried, tried == 1 ? "" : "s",
                  as_duration(state.spent.seconds), abbreviated(state.spent.steps), winner->algorithm,
                  winner->settings.empty() ? "its defaults" : on_one_line(joined(winner->settings, " ")));
  if (const std::optional<double> mean = solution.mean_return) {
    text += fmt::format("  mean return {} over {} new episode{}", as_return(*mean),
                        with_commas(std::ssize(state.returns)), state.returns.size() == 1 ? "" : "s");
    if (solution.interval)
      text += fmt::format(" (95% interval {} to {})", as_return(*mean - *solution.interval),
                          as_return(*mean + *solution.interval));
    text += "\n";
  }
  std::vector<std::string> clear;
  for (const Importance& each : solution.importance) {
    if (each.is_clear()) clear.push_back(fmt::format("{} ({} did best)", each.option, each.best));
  }
  if (!clear.empty()) text += fmt::format("  what mattered early on: {}\n", on_one_line(joined(clear, ", ")));
  text += fmt::format("Report: {}\n", on_one_line(solution.report().string()));
  if (is_python_object(state.plan.env)) return text;
  return text + fmt::format("To train such a policy again: {} train {} {} --config {}\n", program_name(),
                            winner->algorithm, shell_word(state.plan.env), path_word(solution.config()));
}

std::string next_command(const Solution& solution) {
  return fmt::format("Next: {} {} {}\n", program_name(), solution.signal != 0 ? "resume" : "eval",
                     path_word(solution.state.plan.folder));
}

}  // namespace rollick
