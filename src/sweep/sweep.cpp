#include "sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "commands/report.h"
#include "core/json.h"
#include "core/os/signals.h"
#include "envs/registry.h"
#include "report/curves.h"
#include "report/progress.h"
#include "train/config_file.h"
#include "train/option_names.h"
#include "train/start.h"

namespace rollick {
namespace {

constexpr std::size_t max_reported_points = 12;
constexpr std::size_t max_reported_seeds = 10;

RunRequest request_for(const SweepPlan& plan, std::size_t point, std::size_t seed) {
  const std::string number = std::to_string(plan.first_seed + static_cast<std::int64_t>(seed));
  return {plan.algorithm, plan.env, parse_config(plan.points[point].config, sweep_name),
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
    ThreadPool pool(
        std::clamp<std::size_t>(std::min(threads > 0 ? threads : usable_cores(), fitting), 1, trials_.size()));
    if (!quiet)
      write_to_standard_error(fmt::format("sweeping {} on {}: {} setting(s) by {} seed(s), {} at a time, in {}\n",
                                          plan_.algorithm, plan_.env, plan_.points.size(), plan_.seeds, pool.size(),
                                          on_one_line(folder_.string())));
    const StopSignals signals;
    run_trials(pool, quiet);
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

  void run_trials(ThreadPool& pool, bool quiet) {
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    Progress progress;
    std::size_t done = 0;
    std::size_t failed = 0;
    const Stopwatch watch;
    pool.for_each(pool.size(), [&](std::size_t, std::size_t) {
      const NoticeFilter filter(NoticeFilter::Show::none);
      for (std::size_t index = next++; index < trials_.size() && StopSignals::received() == 0; index = next++) {
        trials_[index] = run_trial(index / plan_.seeds, index % plan_.seeds);
        const std::lock_guard lock(mutex);
        ++done;
        failed += trials_[index].error.empty() ? 0 : 1;
        if (quiet || !progress.due()) continue;
        progress.show(fmt::format(
            "{} of {} trials | {} failed | {} left", done, trials_.size(), failed,
            as_duration(watch.seconds() * static_cast<double>(trials_.size() - done) / static_cast<double>(done))));
      }
    });
  }

  Trial run_trial(std::size_t point, std::size_t seed) const {
    if (!checks_.errors[point].empty()) return {.error = checks_.errors[point]};
    const Path folder = trial_folder(point, seed);
    try {
      if (const std::optional<TrialScore> score = read_score(folder / "score.json")) return {score};
      const TrainResult trained = RunFiles::exist_in(folder)
                                      ? resume_run({folder}, Verbosity::none)
                                      : start_run(request_for(plan_, point, seed), folder, Verbosity::none);
      if (trained.signal != 0) return {};
      // Each seed has episodes of its own, so the interval covers their luck too; all points share those episodes.
      const TrialScore score{evaluate({.run = folder,
                                       .episodes = plan_.episodes,
                                       .seed = plan_.first_seed + static_cast<std::int64_t>(seed),
                                       .threads = 1})
                                 .mean_return,
                             return_while_learning(RunFiles::find(folder).metrics())};
      write_file_atomically(folder / "score.json", to_text({{"evaluation", score.evaluation},
                                                            {"while_learning", or_null(score.while_learning)}}));
      return {score};
    } catch (const std::exception& error) {
      if (StopSignals::received() != 0) return {};
      return {.error = *error.what() != '\0' ? error.what() : "an error with no message"};
    }
  }

  /// A score is only a shortcut: without it, the trial is resumed and scored again.
  static std::optional<TrialScore> read_score(const Path& path) {
    if (!std::filesystem::exists(path)) return std::nullopt;
    try {
      const Json json = parse_json(read_file(path, 10'000));
      return TrialScore{json.at("evaluation"), json.at("while_learning").is_null()
                                                   ? std::nullopt
                                                   : std::optional<double>(json["while_learning"])};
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
                          fmt::format("# The best of a sweep: {}\n{}", on_one_line(joined(best.settings, " ")),
                                      plan_.points[best.point].config));
    result.report = write_report(reported, folder_ / "report.html", ranking_table(result.ranking));
  }

  SweepPlan plan_;
  PointChecks checks_;
  Path folder_;
  std::vector<Trial> trials_;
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
  const ClaimedFolder folder =
      claim_folder(out, fmt::format("sweep-{}-{}", plan.algorithm, short_env_name(plan.env)), sweep_name, plan.text());
  return Sweep(std::move(plan), std::move(checks), folder.path).run(threads, request.quiet);
}

SweepResult resume_sweep(const Path& folder, std::size_t threads, bool quiet) {
  const FolderLock lock(folder);
  SweepPlan plan = SweepPlan::read(folder / sweep_name);
  PointChecks checks = check_points(plan, quiet);
  return Sweep(std::move(plan), std::move(checks), folder).run(threads, quiet);
}

}  // namespace rollick
