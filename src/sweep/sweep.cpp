#include "sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/report.h"
#include "core/json.h"
#include "core/os/signals.h"
#include "envs/registry.h"
#include "report/curves.h"
#include "report/progress.h"
#include "sweep/trials.h"
#include "train/config_file.h"
#include "train/option_names.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

constexpr std::size_t max_reported_points = 12;
constexpr std::size_t max_reported_seeds = 10;

RunRequest request_for(const SweepPlan& plan, std::size_t point, std::size_t seed) {
  const std::string number = std::to_string(plan.first_seed + static_cast<std::int64_t>(seed));
  return {plan.algorithm, plan.env, plan.settings_of(point),
          parse_assignments({"run.seed=" + number, "run.threads=1"})};
}

/// What checking each point finds, before any trial runs.
struct PointChecks {
  std::vector<std::string> errors;  ///< For each point; empty if its options agree.
  double most_bytes = 1;
};

/// Notes each env's identity in a new plan, and throws InputError if one has changed since an old plan was made.
PointChecks check_points(SweepPlan& plan, bool quiet) {
  PointChecks checks{std::vector<std::string>(plan.points.size())};
  const NoticeFilter filter(quiet ? NoticeFilter::Show::none : NoticeFilter::Show::once);
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    CheckedRun run{};
    try {
      run = check_run(request_for(plan, point, 0));
    } catch (const InputError& error) {
      checks.errors[point] = error.what();
      continue;
    }
    checks.most_bytes = std::max(checks.most_bytes, run.bytes);
    std::string& identity = plan.points[point].env_identity;
    if (!identity.empty() && identity != run.env_identity) {
      throw InputError(
          fmt::format("{} has changed since the sweep began, from [{}] to [{}]", plan.env, identity, run.env_identity));
    }
    identity = run.env_identity;
  }
  if (std::count(checks.errors.begin(), checks.errors.end(), "") == 0) throw InputError(checks.errors[0]);
  return checks;
}

/// The training return, averaged over steps.
std::optional<double> return_while_learning(const Path& metrics) {
  const Curves curves = read_curves(metrics, 1000);
  const auto found = curves.by_name.find("rollout/ep_rew_mean");
  if (found == curves.by_name.end()) return std::nullopt;
  double area = 0;
  double reached = 0;
  for (const CurvePoint& point : found->second.points()) {
    area += point.value * (point.step - reached);
    reached = point.step;
  }
  return area / reached;
}

class Sweep {
 public:
  Sweep(SweepPlan plan, PointChecks checks, Path folder)
      : plan_(std::move(plan)), checks_(std::move(checks)), folder_(std::move(folder)), trials_(plan_.trials()) {}

  SweepResult run(std::size_t threads, bool quiet) {
    const auto fitting = static_cast<std::size_t>(usable_memory() / checks_.most_bytes);
    at_a_time_ = std::clamp<std::size_t>(std::min(threads > 0 ? threads : usable_cores(), fitting), 1, trials_.size());
    if (!quiet)
      write_to_standard_error(fmt::format("sweeping {} on {}: {} setting(s) by {} seed(s), {} at a time, in {}\n",
                                          plan_.algorithm, plan_.env, plan_.points.size(), plan_.seeds, at_a_time_,
                                          on_one_line(folder_.string())));
    const StopSignals signals;
    run_rounds(quiet);
    SweepResult result{.folder = folder_,
                       .algorithm = plan_.algorithm,
                       .env = plan_.env,
                       .trials = trials_.size(),
                       .ranking = rank(plan_, trials_),
                       .signal = StopSignals::received()};
    if (result.signal == 0) write_results(result);
    return result;
  }

 private:
  Path trial_folder(std::size_t point, std::size_t seed) const {
    return folder_ / "trials" /
           fmt::format("{:03}-seed{}", point + 1, plan_.first_seed + static_cast<std::int64_t>(seed));
  }

  /// Each round trains its settings three times as far as the one before, and the last one to the end.
  void run_rounds(bool quiet) {
    constexpr std::size_t most_rounds = 4;
    std::vector<std::size_t> sizes = round_sizes(plan_.points.size(), 1, 1);
    if (sizes.size() > 2) sizes.pop_back();  // The last round still has settings to compare.
    sizes.resize(plan_.stops_early ? std::min(sizes.size(), most_rounds) : 1);
    for (std::size_t round = 0; round < sizes.size() && StopSignals::received() == 0; ++round) {
      std::vector<std::size_t> chosen;
      const std::vector<PointSummary> ranking = rank(plan_, trials_);
      for (const PointSummary& summary : std::span(ranking).first(sizes[round])) {
        for (std::size_t seed = 0; seed < plan_.seeds; ++seed) chosen.push_back(summary.point * plan_.seeds + seed);
      }
      run_round(chosen, {round, sizes.size()}, quiet);
    }
  }

  struct Round {
    std::size_t index;
    std::size_t count;

    bool is_last() const { return index + 1 == count; }
    double share() const { return std::pow(3.0, -static_cast<double>(count - 1 - index)); }
    std::string score_name() const { return is_last() ? "score.json" : fmt::format("score-{}.json", index + 1); }
  };

  void run_round(const std::vector<std::size_t>& chosen, Round round, bool quiet) {
    Progress progress;
    std::size_t done = 0;
    std::size_t failed = 0;
    const Stopwatch watch;
    const auto take = [&](std::size_t job, const JobOutcome& outcome) {
      trials_[chosen[job]] = {parse_score(outcome.result), outcome.error, round.share()};
      ++done;
      failed += outcome.error.empty() ? 0 : 1;
      if (quiet || !progress.due()) return;
      progress.show(fmt::format(
          "{}{} of {} trials | {} failed | {} left",
          round.count > 1 ? fmt::format("round {} of {} | ", round.index + 1, round.count) : "", done, chosen.size(),
          failed,
          as_duration(watch.seconds() * static_cast<double>(chosen.size() - done) / static_cast<double>(done))));
    };
    run_jobs(
        {.count = chosen.size(),
         .at_a_time = at_a_time_,
         .cores_each = std::max<std::size_t>(usable_cores() / at_a_time_, 1),
         .in_processes = needs_processes(plan_.env, plan_.settings_of(0)),
         .work =
             [&](std::size_t job) { return run_trial(chosen[job] / plan_.seeds, chosen[job] % plan_.seeds, round); },
         .done = take,
         .tick = [] {}});
  }

  /// Returns the text of its score.
  std::string run_trial(std::size_t point, std::size_t seed, Round round) const {
    if (!checks_.errors[point].empty()) throw InputError(checks_.errors[point]);
    const Path folder = trial_folder(point, seed);
    // A score is only a shortcut: without it, the trial is resumed and scored again.
    if (const Path kept = folder / round.score_name(); std::filesystem::exists(kept)) {
      if (std::string text = read_file(kept, 10'000); parse_score(text)) return text;
    }
    RunRequest request = request_for(plan_, point, seed);
    request.slice.share = round.share();
    advance_trial(request, folder);
    // Each seed has episodes of its own, so the interval covers their luck too; all points share those episodes. Each
    // round has others, so that the luck that kept a setting is not in its last score.
    const auto rounds_left = static_cast<std::int64_t>(round.count - 1 - round.index);
    const std::int64_t episode_seed =
        plan_.first_seed + static_cast<std::int64_t>(seed) + rounds_left * static_cast<std::int64_t>(plan_.seeds);
    const Evaluation evaluation =
        evaluate({.run = folder, .episodes = plan_.episodes, .seed = episode_seed, .threads = 1});
    std::string text = to_text({{"evaluation", evaluation.mean_return},
                                {"while_learning", or_null(return_while_learning(RunFiles::find(folder).metrics()))}});
    write_file_atomically(folder / round.score_name(), text);
    return text;
  }

  static std::optional<TrialScore> parse_score(const std::string& text) {
    try {
      const Json json = parse_json(text);
      return TrialScore{json.at("evaluation"), number_or_nothing(json.at("while_learning"))};
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  void write_results(SweepResult& result) const {
    const PointSummary& best = result.ranking[0];
    if (!best.mean) throw Error(fmt::format("every trial failed; the first with: {}", best.error));
    std::vector<Path> reported;
    for (const PointSummary& summary :
         std::span(result.ranking).first(std::min(result.ranking.size(), max_reported_points))) {
      for (std::size_t seed = 0, taken = 0; seed < plan_.seeds && taken < max_reported_seeds; ++seed) {
        if (!trials_[summary.point * plan_.seeds + seed].score) continue;
        reported.push_back(trial_folder(summary.point, seed));
        ++taken;
      }
    }
    result.best_run = reported[0];
    result.best_config = folder_ / "best.toml";
    write_file_atomically(result.best_config,
                          fmt::format("# The best of a sweep: {}\n{}{}", on_one_line(joined(best.settings, " ")),
                                      first_folder_line(plan_.first_folder.empty() ? folder_ : plan_.first_folder),
                                      plan_.points[best.point].config));
    result.report = write_report(reported, folder_ / "report.html", {{"Ranking", "", ranking_table(result.ranking)}});
  }

  SweepPlan plan_;
  PointChecks checks_;
  Path folder_;
  std::vector<Trial> trials_;
  std::size_t at_a_time_ = 1;
};

}  // namespace

SweepResult sweep(const SweepRequest& request, const Path& out, std::size_t threads) {
  std::vector<Setting> from_file = request.config.empty() ? std::vector<Setting>() : read_config(request.config);
  std::ranges::copy(with_full_names(Setup(request.algorithm, request.env), request.fixed),
                    std::back_inserter(from_file));
  SweepPlan plan = SweepPlan::make(request, from_file);
  if (!out.empty() && is_sweep(out)) {
    if (SweepPlan::read(out / sweep_name).is_for(request, from_file)) return resume_sweep(out, threads, request.quiet);
    throw InputError(fmt::format(
        "{} already holds another sweep; continue that with 'rollick resume', or choose another --out", out.string()));
  }
  PointChecks checks = check_points(plan, request.quiet);
  const ClaimedFolder folder = claim_folder(out, fmt::format("sweep-{}-{}", plan.algorithm, short_env_name(plan.env)),
                                            sweep_name, [&](const Path& path) { return plan.text(path); });
  return Sweep(std::move(plan), std::move(checks), folder.path).run(threads, request.quiet);
}

SweepResult resume_sweep(const Path& folder, std::size_t threads, bool quiet) {
  const FolderLock lock(folder);
  SweepPlan plan = SweepPlan::read(folder / sweep_name);
  PointChecks checks = check_points(plan, quiet);
  return Sweep(std::move(plan), std::move(checks), folder).run(threads, quiet);
}

}  // namespace rollick
