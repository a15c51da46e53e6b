#include "sweep/solve/scoring.h"

#include <algorithm>
#include <numeric>

#include "core/os/signals.h"
#include "core/work_limit.h"
#include "evaluate/ladder.h"
#include "train/config_file.h"

namespace rollick {
namespace {

constexpr double most_episodes = 20'000;

Evaluation play_rival(const Policy& policy, const Path& rival, const Rules& rules, const EpisodePlan& plan,
                      ThreadPool& threads) {
  const auto strategy = [&](Policy own) {
    const SearchOptions search = playing_search(plan.simulations, &own);
    return policy_strategy(std::make_shared<Policy>(std::move(own)), "a trial", rules, search);
  };
  const MatchPlan match{.games = round_up(plan.episodes, rules.players()), .seed = plan.seed};
  return evaluation_of(
      {play_match(rules, strategy(policy), strategy(read_policy(policy_path(rival))), match, threads)});
}

}  // namespace

void score_run(const Path& run, const Scoring& scoring, JobReport& report) {
  const Stopwatch watch;
  WorkLimit limit({scoring.most.seconds_if_bounded(), scoring.most.steps_if_bounded()});
  const RunFiles files = RunFiles::find(run);
  if (!std::filesystem::exists(files.policy())) return;  // Its first iteration was abandoned.
  const Policy policy = read_policy(files.policy());
  const std::unique_ptr<Setup> setup = setup_from(read_config(files.config()), files.config().string());
  setup->finalize();
  const EnvSource& env = setup->evaluation_env();
  ThreadPool threads(usable_cores());
  Cost used;
  // Batches grow, since a large one is cheaper for each episode, but only the first tells what an episode costs.
  for (std::uint64_t batch = 0, count = env.info().in_python ? 1 : 4; count > 0; ++batch) {
    EpisodePlan plan = setup->episode_plan(count, Random(scoring.seed, batch).bits(), scoring.purpose);
    plan.max_steps = std::min(plan.max_steps, scoring.max_steps);
    const Stopwatch batch_watch;
    Evaluation played;
    try {
      played = scoring.rival.empty() ? play_episodes(policy, env, plan, threads)
                                     : play_rival(policy, scoring.rival, *env.game(), plan, threads);
    } catch (const Error&) {
      if (!limit.is_exceeded() || StopSignals::received() != 0) throw;
      break;
    }
    report.returns.insert(report.returns.end(), played.returns.begin(), played.returns.end());
    report.cut_short += static_cast<std::size_t>(played.cut_short);
    used = {watch.seconds(), std::max(used.steps + std::reduce(played.lengths.begin(), played.lengths.end()),
                                      static_cast<double>(limit.steps()))};
    const auto episodes = static_cast<double>(report.returns.size());
    const Cost left = scoring.wanted - used;
    const double fitting = std::min({left.seconds / batch_watch.seconds() * static_cast<double>(played.episodes),
                                     left.steps / std::max(used.steps, 1.0) * episodes, most_episodes - episodes});
    count = static_cast<std::uint64_t>(std::clamp(fitting + 0.3, 0.0, 3 * episodes));
  }
  report.steps_taken += std::max(used.steps, static_cast<double>(limit.steps()));
  report.score.episodes = static_cast<double>(report.returns.size());
  if (!report.returns.empty())
    report.score.evaluation = std::reduce(report.returns.begin(), report.returns.end()) / report.score.episodes;
}

}  // namespace rollick
