#include "sweep/solve/solution.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "commands/report.h"
#include "sweep/ranking.h"
#include "train/config_file.h"

namespace rollick {
namespace {

constexpr std::size_t most_charted_trials = 10;

std::string figure_of(const std::optional<double>& value) { return value ? as_return(*value) : "-"; }

TextTable trials_table(const Solution& solution) {
  TextTable table{{"trial", "algorithm", "rounds", "steps", "first score", "last score", "settings"}};
  for (const std::size_t index : solution.ranking) {
    const SolveTrial& trial = solution.state.plan.trials[index];
    const RoundScore first = trial.scores.empty() ? RoundScore() : trial.scores.front();
    const RoundScore last = trial.scores.empty() ? RoundScore() : trial.scores.back();
    table.push_back({std::to_string(index + 1), trial.algorithm, std::to_string(trial.scores.size()),
                     abbreviated(last.steps), figure_of(first.evaluation),
                     trial.error.empty() ? figure_of(last.evaluation) : "failed",
                     (trial.settings.empty() ? "the defaults" : joined(trial.settings, " ")) +
                         (trial.error.empty() ? "" : " (" + trial.error + ")")});
  }
  return table;
}

void write_page(const Solution& solution) {
  const SolveState& state = solution.state;
  const SolveTrial& winner = *solution.winner();
  std::vector<Path> charted;
  for (const std::size_t trial : solution.ranking) {
    if (charted.size() < most_charted_trials && !state.plan.trials[trial].scores.empty() &&
        RunFiles::exist_in(trial_folder(state.plan.folder, trial)))
      charted.push_back(trial_folder(state.plan.folder, trial));
  }
  const TextTable result{
      {"trial", "algorithm", "return", "95% interval", "episodes", "settings"},
      {std::to_string(solution.ranking[0] + 1), winner.algorithm, figure_of(solution.mean_return),
       solution.interval ? "+- " + figure_of(solution.interval) : "-", std::to_string(state.returns.size()),
       winner.settings.empty() ? "the defaults" : joined(winner.settings, " ")}};
  std::vector<ReportTable> tables{
      {"The winner",
       "Its return is from episodes that had no part in choosing it. The env has " + state.plan.description + ".",
       result}};
  if (!solution.importance.empty())
    tables.push_back(
        {"What mattered",
         "The share of the first round's order that each option explains, so this is about how fast learning "
         "starts. A share is clear if chance gives as much less than once in twenty times.",
         solution.importance_table()});
  tables.push_back(
      {"What was tried",
       state.plan.is_game
           ? "After the first round, a score is the mean return against the best trial of the round before."
           : "A score is the mean return on the new episodes of a round.",
       trials_table(solution)});
  write_report(charted, solution.report(), tables);
}

/// The trial's options, with the steps that it took as its stopping rule, and its schedules spread over them.
std::string repeating_config(const Solution& solution, const Path& source) {
  const Path trials_config = trial_folder(solution.state.plan.folder, solution.ranking[0]) / config_name;
  const std::unique_ptr<Setup> setup = setup_from(read_config(trials_config), trials_config.string());
  const std::int64_t steps = std::max<std::int64_t>(read_policy(policy_path(source)).steps, 1);
  setup->apply({parse_assignment(fmt::format("run.steps={}", steps))}, Origin::user);
  setup->finalize();
  if (!setup->run().init.empty()) setup->use_kept_initial(initial_name);
  return config_text(*setup, solution.state.plan.folder);
}

}  // namespace

Path trial_folder(const Path& folder, std::size_t trial) { return folder / "trials" / fmt::format("{:03}", trial + 1); }

Path copy_folder(const Path& folder, const Candidate& candidate) {
  return trial_folder(folder, candidate.trial) += fmt::format("-round{}", candidate.round + 1);
}

void copy_run(const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  fs::create_directories(to);
  for (const auto& entry : fs::directory_iterator(from)) {
    const Path name = entry.path().filename();
    if (name != config_name && name != ".lock")
      fs::copy(entry.path(), to / name, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
}

Solution::Solution(SolveState ended, int stop_signal)
    : state(std::move(ended)), signal(stop_signal), ranking(state.plan.trials.size()) {
  const std::vector<SolveTrial>& trials = state.plan.trials;
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, [&](std::size_t a, std::size_t b) {
    const auto reach = [&](std::size_t trial) {
      return std::pair(&trials[trial] == winner(), trials[trial].scores.size());
    };
    if (reach(a) != reach(b)) return reach(a) > reach(b);
    return !trials[a].scores.empty() && trials[a].scores.back().is_above(trials[b].scores.back());
  });
  if (winner() == nullptr) return;
  importance = importance_of_options(trials);
  interval = interval_of_mean(state.returns);
  if (!state.returns.empty())
    mean_return = std::reduce(state.returns.begin(), state.returns.end()) / static_cast<double>(state.returns.size());
}

TextTable Solution::importance_table() const {
  TextTable table{{"option", "of", "explains", "clear", "best value"}};
  for (const Importance& each : importance) {
    table.push_back({each.option, each.algorithm.empty() ? "all" : each.algorithm,
                     fmt::format("{:.0f}%", 100 * each.share), each.is_clear() ? "yes" : "no", each.best});
  }
  return table;
}

void write_solution(const Solution& solution, const Path& source) {
  const NoticeFilter filter(NoticeFilter::Show::none);
  const Path& folder = solution.state.plan.folder;
  copy_run(source, folder);
  write_policy(folder / "best.safetensors", read_policy(policy_path(source)));
  write_page(solution);
  write_file_atomically(solution.config(), repeating_config(solution, source));  // With this, the folder is a run.
}

}  // namespace rollick
