#include "sweep/solve/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/json.h"
#include "core/os/signals.h"
#include "core/text.h"
#include "core/work_limit.h"
#include "report/progress.h"
#include "sweep/solve/scoring.h"
#include "sweep/trials.h"

namespace rollick {
namespace {

constexpr double scoring_share = 0.1;  // Of a trial's job in a round.

class Search {
 public:
  Search(SolveState state, const SearchResources& resources)
      : state_(std::move(state)), resources_(resources), earlier_seconds_(state_.spent.seconds) {
    const auto fitting = static_cast<std::size_t>(usable_memory() / static_cast<double>(ranks_.count_on_host()) /
                                                  std::max(plan_.bytes, 1.0));
    std::array slots{
        static_cast<double>(std::max<std::size_t>(std::min(resources.cores / plan_.cores_each, fitting), 1))};
    const std::vector<double> all = ranks_.gathered(slots);
    slots_ = static_cast<std::size_t>(*std::ranges::min_element(all));
    ranks_.set_timeout(std::clamp(plan_.budget.seconds, 600.0, 1e9));
  }

  Solution run() {
    if (!resources_.quiet) announce();
    agree();
    while (state_.round < plan_.rounds.size() && !state_.alive.empty() && signal_ == 0) run_round();
    if (!state_.winner && signal_ == 0) choose_winner();
    if (state_.returns.empty() && signal_ == 0) measure_winner();
    progress_.reset();
    save();
    Solution solution(state_, signal_);
    if (signal_ != 0 || !ranks_.is_first()) return solution;
    write_solution(solution, folder_of(*state_.winner));
    for (std::size_t trial = 0; trial < plan_.trials.size(); ++trial) drop_checkpoints(trial);
    if (state_.leader) remove(copy_folder(plan_.folder, *state_.leader));
    solution.state.spent.seconds = seconds_spent();
    say_what_fell_short();
    return solution;
  }

 private:
  using Work = std::function<JobReport(std::size_t job, const Cost& allowed)>;
  using Take = std::function<void(std::size_t job, const JobReport& report, const std::string& error)>;

  void announce() const {
    std::vector<std::string> algorithms;
    for (const SolveTrial& trial : plan_.trials) {
      if (std::ranges::count(algorithms, trial.algorithm) == 0) algorithms.push_back(trial.algorithm);
    }
    write_to_standard_error(
        fmt::format("solving {}: {}\n{} trial{} of {} in {} round{}, {} at a time, in {}\n", on_one_line(plan_.env),
                    plan_.description, plan_.trials.size(), plan_.trials.size() == 1 ? "" : "s",
                    joined(algorithms, ", "), plan_.rounds.size(), plan_.rounds.size() == 1 ? "" : "s",
                    std::min(all_slots(), plan_.trials.size()), on_one_line(plan_.folder.string())));
  }

  std::size_t all_slots() const { return slots_ * ranks_.count(); }

  /// How many jobs each slot runs in turn, when `apart` of the jobs have a slot to themselves.
  double waves(std::size_t jobs, std::size_t apart) const {
    return std::max(1.0, std::ceil(static_cast<double>(jobs - apart) / static_cast<double>(all_slots() - apart)));
  }

  bool trains_throughout(std::size_t trial) const {
    return trial == 0 && plan_.defaults_keep_a_core && slots_ > 1 && ranks_.count() == 1;
  }

  double seconds_spent() const { return earlier_seconds_ + resources_.since_start.seconds(); }
  Cost left() const { return plan_.budget - state_.spent; }

  Cost left_for_rounds() const {
    const auto less_reserve = [this](double budget, double spent) {
      return std::max(0.0, budget * (1 - plan_.reserve) - spent);
    };
    return {less_reserve(plan_.budget.seconds, state_.spent.seconds),
            less_reserve(plan_.budget.steps, state_.spent.steps)};
  }

  /// The first rank's clock counts, and any rank's signal.
  void agree() {
    const std::vector<double> all =
        ranks_.gathered(std::array{seconds_spent(), static_cast<double>(StopSignals::received())});
    state_.spent.seconds = all[0];
    for (std::size_t i = 1; i < all.size(); i += 2) signal_ = std::max(signal_, static_cast<int>(all[i]));
  }

  void save() {
    if (!ranks_.is_first()) return;
    SolveState now = state_;
    now.spent.seconds = seconds_spent();
    write_file_atomically(plan_.folder / solve_name, now.text());
    since_save_ = {};
  }

  void tick() {
    if (since_save_.seconds() > 2) save();
    if (resources_.quiet || !progress_->due()) return;
    const std::size_t rounds = plan_.rounds.size();
    std::string line = state_.round < rounds
                           ? fmt::format("round {} of {} | {} trials", state_.round + 1, rounds, state_.alive.size())
                           : (state_.winner ? "measuring the winner" : "choosing the winner");
    if (state_.leader && !plan_.is_game) {
      if (const std::optional<double> best = score_of(*state_.leader).evaluation) line += " | best " + as_return(*best);
    }
    if (std::isfinite(plan_.budget.steps)) line += fmt::format(" | {} steps left", abbreviated(left().steps));
    if (std::isfinite(plan_.budget.seconds))
      line += fmt::format(" | {} left", as_duration(std::max(0.0, plan_.budget.seconds - seconds_spent())));
    progress_->show(line);
  }

  /// Runs jobs that share `total`, on all ranks. Each rank takes every report; none for a job that a signal stopped.
  /// If `apart` is 1, the first job has all the time.
  void run_shared(std::size_t count, const Cost& total, const Work& work, const Take& take, std::size_t apart = 0) {
    const Range own = ranks_.share_of(count);
    const double deadline = seconds_spent() + total.seconds;
    const auto hand_over = [&](std::size_t job, const JobOutcome& outcome) {
      if (outcome.result.empty() && outcome.error.empty()) return;
      const JobReport report = outcome.result.empty() ? JobReport() : JobReport::parse(outcome.result);
      state_.spent.steps += outcome.error.empty() || std::isinf(total.steps) ? report.steps_taken
                                                                             : total.steps / static_cast<double>(count);
      take(job, report, outcome.error);
    };
    // Time that earlier jobs overran or left is shared out among the rest.
    const auto allowed = [&](std::size_t index) {
      const double steps = total.steps / static_cast<double>(count);
      if (index < apart) return Cost{total.seconds, steps};
      const std::size_t sharing = slots_ - apart;
      const std::size_t waves_left = (own.count - apart + sharing - 1) / sharing - (index - apart) / sharing;
      const double even = total.seconds / waves(count, apart);
      return Cost{std::isinf(even) ? even
                                   : std::clamp((deadline - seconds_spent()) / static_cast<double>(waves_left),
                                                even / 2, 1.25 * even),
                  steps};
    };
    Json outcomes = Json::array();
    const std::optional<double> job_seconds = (total * (apart > 0 ? 1 : 1 / waves(count, 0))).seconds_if_bounded();
    run_jobs(
        {.count = own.count,
         .at_a_time = slots_,
         .cores_each = std::max<std::size_t>(resources_.cores / std::clamp<std::size_t>(own.count, 1, slots_), 1),
         .in_processes = in_processes_,
         .work = [&](std::size_t index) { return work(own.first + index, allowed(index)).text(); },
         .done =
             [&](std::size_t index, const JobOutcome& outcome) {
               if (ranks_.count() == 1) return hand_over(index, outcome);
               outcomes.push_back(Json::array({own.first + index, outcome.result, outcome.error}));
             },
         .tick = [this] { tick(); },
         .timeout = job_seconds ? std::optional(1.5 * *job_seconds + 4 * plan_.episode.seconds + 5) : std::nullopt});
    for (const std::string& text : ranks_.gather_texts(to_text(outcomes))) {
      for (const Json& each : parse_json(text)) hand_over(each[0], {each[1], each[2]});
    }
    agree();
  }

  const RoundScore& score_of(const Candidate& candidate) const {
    return plan_.trials[candidate.trial].scores[candidate.round];
  }

  Path folder_of(const Candidate& candidate) const {
    return candidate == state_.leader ? copy_folder(plan_.folder, candidate)
                                      : trial_folder(plan_.folder, candidate.trial);
  }

  /// Every stage has episodes of its own.
  Scoring scoring(std::size_t stage, const Cost& wanted, const Cost& most) const {
    return {wanted,
            most,
            Random(static_cast<std::uint64_t>(plan_.seed), stage).bits(),
            Purpose::ranking_envs,
            plan_.max_steps,
            plan_.is_game && state_.leader ? folder_of(*state_.leader) : Path()};
  }

  /// How far a trial that goes all the way has come with its training before a round.
  double progress_before(std::size_t round, std::size_t trial) const {
    double before = 0;
    double all = 0;
    for (std::size_t i = 0; i < plan_.rounds.size(); ++i) {
      const auto [trials, share] = plan_.rounds[i];
      const double turns = trains_throughout(trial) ? 1 : waves(trials, trains_throughout(0) ? 1 : 0);
      all += share / (std::isinf(plan_.budget.steps) ? turns : static_cast<double>(trials));
      if (i + 1 == round) before = all;
    }
    return before / all;
  }

  JobReport train_and_score(const RunRequest& planned, std::size_t trial, double earlier_steps, const Cost& allowed,
                            const Scoring& how) const {
    const bool is_last = state_.round + 1 == plan_.rounds.size();  // Its scores come from choosing the winner.
    const Path folder = trial_folder(plan_.folder, trial);
    const double share = trains_throughout(trial) ? scoring_share / 3 : scoring_share;  // No score can drop that one.
    // Scoring takes its share, or what one episode needs.
    const auto less_scoring = [is_last, share](double all, double episode) {
      return is_last ? all : all * (1 - std::clamp(episode / all, share, 0.4));
    };
    const Cost training{less_scoring(allowed.seconds, 0), less_scoring(allowed.steps, plan_.episode.steps)};
    RunRequest request = planned;
    request.slice = {
        .seconds = training.seconds_if_bounded(),
        .steps = training.steps_if_bounded(),
        .progress = std::pair(progress_before(state_.round, trial), progress_before(state_.round + 1, trial))};
    JobReport report;
    {
      const WorkLimit counter({.steps = training.steps_if_bounded(), .grace = INFINITY});
      const TrainResult trained = advance_trial(request, folder);
      report.score = {.training_return = trained.mean_return,
                      .steps = static_cast<double>(trained.steps),
                      .seconds = trained.seconds};
      report.steps_taken = std::max(static_cast<double>(counter.steps()), report.score.steps - earlier_steps);
    }
    if (is_last) return report;
    Scoring own = how;
    own.wanted = allowed * share;
    own.most = {allowed.seconds / 4 + 2 * plan_.episode.seconds, allowed.steps - report.steps_taken};
    score_run(folder, own, report);
    return report;
  }

  void run_round() {
    const std::size_t round = state_.round;
    std::vector<std::size_t> waiting = state_.alive;
    std::erase_if(waiting, [&](std::size_t trial) {
      return plan_.trials[trial].scores.size() > round || !plan_.trials[trial].error.empty();
    });
    std::ranges::sort(waiting);
    const double own_share =
        plan_.rounds[round].share * static_cast<double>(waiting.size()) / static_cast<double>(state_.alive.size());
    double shares = own_share;
    for (const SolveRound& later : std::span(plan_.rounds).subspan(round + 1)) shares += later.share;
    // Jobs read these while the search records the results of others.
    const SolvePlan planned = plan_;
    const Scoring how = scoring(round, {}, {});
    const auto work = [&](std::size_t job, const Cost& allowed) {
      const std::size_t trial = waiting[job];
      return train_and_score(planned.request_for(trial), trial,
                             round > 0 ? planned.trials[trial].scores.back().steps : 0, allowed, how);
    };
    const auto take = [&](std::size_t job, const JobReport& report, const std::string& error) {
      SolveTrial& trial = plan_.trials[waiting[job]];
      trial.error = error;
      if (error.empty()) trial.scores.push_back(report.score);
    };
    if (!waiting.empty())
      run_shared(waiting.size(), left_for_rounds() * (own_share / shares), work, take,
                 trains_throughout(waiting[0]) ? 1 : 0);
    if (signal_ == 0) end_round();
  }

  /// Keeps a copy of the best trial so far, since training can make a policy worse, and drops the poor ones.
  void end_round() {
    std::vector<std::size_t> ranked = state_.alive;
    std::erase_if(ranked, [&](std::size_t trial) { return !plan_.trials[trial].error.empty(); });
    const std::size_t round = state_.round;
    std::ranges::stable_sort(ranked, [&](std::size_t a, std::size_t b) {
      return score_of({a, round}).is_above(score_of({b, round}));
    });
    const std::optional<Candidate> earlier = state_.leader;
    const bool is_last = round + 1 == plan_.rounds.size();
    if (!is_last && !ranked.empty()) {
      const Candidate best{ranked[0], round};
      // In a game, scores are against the leader, whose own score was against the one before.
      const bool leads =
          !earlier || (plan_.is_game ? score_of(best).evaluation >= 0.0 : !score_of(*earlier).is_above(score_of(best)));
      if (leads && score_of(best).evaluation) keep_copy(best);
    }
    const std::size_t kept = is_last ? ranked.size() : std::min(ranked.size(), plan_.rounds[round + 1].trials);
    // Early scores favour settings that learn fast and then stall, so the defaults stay in while another does too.
    const auto defaults = std::ranges::find(ranked, 0);
    if (kept > 1 && defaults != ranked.end() && defaults - ranked.begin() >= static_cast<std::ptrdiff_t>(kept))
      std::swap(*defaults, ranked[kept - 1]);
    state_.alive.assign(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(kept));
    ++state_.round;
    save();
    for (const std::size_t trial : std::span(ranked).subspan(kept)) drop_checkpoints(trial);
    if (earlier && earlier != state_.leader) remove(copy_folder(plan_.folder, *earlier));
    agree();
  }

  void keep_copy(const Candidate& candidate) {
    state_.leader = candidate;
    if (!ranks_.is_first()) return;
    const Path from = trial_folder(plan_.folder, candidate.trial);
    const Path to = copy_folder(plan_.folder, candidate);
    remove(to);
    copy_run(from, to);
    std::filesystem::copy_file(from / config_name, to / config_name);
  }

  void drop_checkpoints(std::size_t trial) const { remove(trial_folder(plan_.folder, trial) / "checkpoints"); }

  void remove(const Path& folder) const {
    std::error_code ignored;  // A file that stays does no harm.
    if (ranks_.is_first()) std::filesystem::remove_all(folder, ignored);
  }

  void choose_winner() {
    std::vector<Candidate> candidates;
    for (const std::size_t trial : state_.alive) {
      if (std::filesystem::exists(trial_folder(plan_.folder, trial) / last_policy_name))
        candidates.push_back({trial, state_.round - 1});
    }
    if (state_.leader) candidates.push_back(*state_.leader);
    if (candidates.empty()) throw Error(why_none_is_left());
    std::vector<RoundScore> scores(candidates.size());
    const auto work = [&](std::size_t job, const Cost& allowed) {
      JobReport report;
      score_run(folder_of(candidates[job]),
                scoring(plan_.rounds.size(), allowed * 0.9, {1.2 * allowed.seconds, allowed.steps}), report);
      return report;
    };
    const auto take = [&](std::size_t job, const JobReport& report, const std::string& /*error*/) {
      scores[job] = report.score;
    };
    if (candidates.size() > 1) run_shared(candidates.size(), left() * 0.55, work, take);
    if (signal_ != 0) return;
    std::size_t best = 0;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      RoundScore& kept = plan_.trials[candidates[i].trial].scores[candidates[i].round];
      scores[i].training_return = kept.training_return;
      if (scores[i].is_above(scores[best])) best = i;
      if (candidates[i] == state_.leader) continue;
      kept.evaluation = scores[i].evaluation;
      kept.episodes = scores[i].episodes;
    }
    state_.winner = candidates[best];
    save();
  }

  std::string why_none_is_left() const {
    const auto failed =
        std::ranges::find_if(plan_.trials, [](const SolveTrial& trial) { return !trial.error.empty(); });
    return failed != plan_.trials.end() ? "every trial failed; the first with: " + failed->error
                                        : "the budget ended before any trial had a policy; give it more";
  }

  void measure_winner() {
    std::vector<double> returns;
    std::size_t cut_short = 0;
    const auto work = [&](std::size_t job, const Cost& allowed) {
      Scoring how = scoring(plan_.rounds.size() + 1 + job, allowed * 0.85,
                            {allowed.seconds + 0.03 * plan_.budget.seconds, allowed.steps});
      how.purpose = Purpose::test_envs;
      how.rival.clear();
      JobReport report;
      score_run(folder_of(*state_.winner), how, report);
      return report;
    };
    const auto take = [&](std::size_t /*job*/, const JobReport& report, const std::string& error) {
      if (!error.empty()) notice("measuring the winner failed: " + error);
      returns.insert(returns.end(), report.returns.begin(), report.returns.end());
      cut_short += report.cut_short;
    };
    run_shared(std::isinf(plan_.budget.steps) ? all_slots() : 1, left() * 0.95, work, take);
    if (signal_ != 0) return;
    state_.returns = std::move(returns);
    state_.cut_short = cut_short;
  }

  void say_what_fell_short() const {
    const auto has_failed = [](const SolveTrial& trial) { return !trial.error.empty(); };
    if (const auto failed = std::ranges::count_if(plan_.trials, has_failed); failed > 0) {
      notice(fmt::format("{} of {} trials failed; the first with: {}", failed, plan_.trials.size(),
                         std::ranges::find_if(plan_.trials, has_failed)->error));
    }
    if (state_.returns.empty()) notice("no episode of the winner ended within the budget; 'rollick eval' measures it");
    if (state_.cut_short > 0)
      notice(fmt::format("{} of the winner's {} episodes were cut short, by eval.max_steps or to keep to the budget",
                         state_.cut_short, state_.returns.size()));
  }

  SolveState state_;
  SolvePlan& plan_ = state_.plan;
  SearchResources resources_;
  double earlier_seconds_;  ///< Of the calls before this one.
  Cluster& ranks_ = Cluster::current();
  bool in_processes_ = needs_processes(plan_.env, plan_.request_for(0).from_file);
  std::size_t slots_ = 1;  ///< The trials that each rank runs at a time.
  int signal_ = 0;
  Stopwatch since_save_;
  std::optional<Progress> progress_{std::in_place};
};

}  // namespace

Solution search(SolveState state, const SearchResources& resources) {
  return Search(std::move(state), resources).run();
}

}  // namespace rollick
