#include "train/loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "core/os/signals.h"
#include "core/text.h"
#include "evaluate/episodes.h"
#include "train/policy_series.h"

namespace rollick {
namespace {

/// Each statistic's mean over the ranks that have it.
EnvStatistics of_all_ranks(const EnvStatistics& own, Cluster& ranks) {
  if (ranks.count() == 1) return own;
  std::string text;
  for (const auto& [name, mean] : own) text += fmt::format("{} {}\n", mean, on_one_line(name));
  std::map<std::string, Moments> all;
  std::istringstream lines(ranks.gather(text));
  for (std::string mean, name; std::getline(lines, mean, ' ') && std::getline(lines, name);)
    all[name].add(parse_number(mean).value_or(NAN));
  EnvStatistics means;
  for (const auto& [name, moments] : all) means[name] = moments.mean;
  return means;
}

/// Whether the work ended before the limit, with this grace, made it stop.
template <typename Work>
bool completes(WorkLimit& limit, double grace, const Work& work) {
  limit.set_grace(grace);
  bool is_complete = true;
  try {
    work();
  } catch (const Error&) {
    if (!limit.is_exceeded()) throw;
    is_complete = false;
  }
  limit.set_grace(INFINITY);  // A callback, say, has no way to be abandoned.
  return is_complete;
}

}  // namespace

Loop::Loop(const Setup& setup, const Policy* initial, const LoggedSteps* data, bool will_be_restored)
    : setup_(setup),
      threads_(setup.threads()),
      curriculum_(setup.curriculum().stages().empty() ? std::nullopt
                                                      : std::optional(CurriculumState(setup.curriculum()))),
      learner_(
          setup.algorithm().start({training_env(), threads_, static_cast<std::uint64_t>(setup.run().seed), initial,
                                   setup.placement().devices(), ranks_, data, will_be_restored, setup.run().data})) {
  if (curriculum_) learner_->enter_stage(curriculum_->current_stage());
  if (setup.env().game() != nullptr && setup.eval().episodes > 0 && ranks_.is_first())
    ladder_.emplace(*setup.env().game(), validation_plan(), threads_, policy());
}

bool Loop::reached_return() const {
  const std::optional<double>& goal = setup_.run().until_return;
  if (!goal) return false;
  const EpisodeSummary episodes = learner_->episodes();
  const std::int64_t count = curriculum_ ? curriculum_->episodes_at_task() : episodes.count;
  return count >= static_cast<std::int64_t>(RecentEpisodes::capacity) && episodes.mean_return >= goal;
}

bool Loop::finished() const {
  const RunOptions& run = setup_.run();
  return (run.steps && learner_->steps() >= *run.steps) || (run.seconds && seconds_ >= *run.seconds) ||
         (run.episodes && learner_->episodes().count >= *run.episodes) || reached_return();
}

TrainResult Loop::run(const RunFolder* folder, bool quiet, const IterationCallback& on_iteration,
                      const Surroundings& surroundings) {
  const std::unique_ptr<RunWriter> owned =
      folder != nullptr ? std::make_unique<RunWriter>(*this, *folder, surroundings.since_start) : nullptr;
  RunWriter* writer = owned.get();
  Pace pace(surroundings.slice, setup_.run(), {learner_->steps(), seconds_, iterations_},
            surroundings.since_start.seconds());
  WorkLimit limit({.seconds = pace.seconds_left(), .grace = INFINITY});
  RankStatus agreed = agree({StopSignals::received(), false, false, {}}, writer);
  if (ranks_.count() > 1) ranks_.restart_traffic();
  fallback_ = {status(), seconds_};
  if (saved_iterations_ < 0) save(writer);
  // An iteration that ranks share is never abandoned, since the others would wait for ever.
  const bool may_abandon = ranks_.count() == 1;
  constexpr std::size_t quickly_copied_parameters = 2'000'000;
  const bool is_small = learner_->parameter_count() < quickly_copied_parameters;
  // A large learner's snapshot takes much memory, so it is only for iterations that may well be abandoned.
  const auto may_snapshot = [&] { return may_abandon && (is_small || learning_seconds_ > pace.grace() / 4); };
  if (iterations_ == 0 && may_snapshot()) take_snapshot();
  earlier_seconds_ = seconds_;
  watch_ = {};
  // Checkpoints come sooner at first, so that a run that dies young leaves one too.
  const auto next_save = [this](double now) {
    return now + std::min(setup_.run().checkpoint_seconds, std::max(1.0, now));
  };
  const auto has_ended = [&] { return finished() || pace.is_out_of_time(); };
  bool is_abandoned = false;
  if (writer != nullptr && is_evaluation_due_)
    is_evaluation_due_ = !completes(limit, pace.grace(), [&] { evaluate(writer->folder, true); });
  {
    Progress progress;
    for (double save_at = next_save(0); !has_ended() && !pace.pauses() && agreed.signal == 0;) {
      is_abandoned = !iterate(writer, pace, limit);
      if (is_abandoned) break;
      pace.add_iteration({learner_->steps(), seconds_, iterations_});
      if (writer != nullptr) writer->profiler.sample_gpu();
      const bool stops = !may_go_on(on_iteration, writer);
      agreed = agree({StopSignals::received(), stops, watch_.seconds() >= save_at, ranks_.traffic()}, writer);
      if (agreed.stops) break;
      if (writer != nullptr && !quiet && progress.due()) {
        const Zone zone(Activity::saving, "progress");
        Status now = status();
        now.gpu = writer->profiler.latest_gpu_use();
        progress.show(describe(now));
      }
      if (agreed.saves) {
        save(writer);
        if (writer != nullptr) writer->profiler.save();
        save_at = next_save(watch_.seconds());
      } else if (may_snapshot() && pace.wants_snapshot(seconds_ - fallback_.seconds, snapshot_seconds_)) {
        take_snapshot();
      }
    }
  }
  int signal = is_abandoned ? StopSignals::received() : (has_ended() ? 0 : agreed.signal);
  is_abandoned ? save_snapshot(*writer) : save(writer);
  const bool is_paused = pace.is_sliced() && !has_ended() && (is_abandoned || pace.pauses());
  if (writer != nullptr) {
    if (!is_paused) pick_best(*writer, signal, is_abandoned, limit);
    const bool closes = signal == 0 && !is_abandoned;
    const std::string profile =
        writer->profiler.finish(signal != 0 || is_paused, closes ? surroundings.close : nullptr);
    if (!quiet) write_to_standard_error(profile);
  }
  if (is_abandoned && signal == 0) {
    notice(fmt::format("the time ran out in the middle of an iteration, so the run is saved as it was at step {}{}",
                       with_commas(fallback_.status.steps),
                       iterations_ > 0 ? "" : "; give it more time, or fewer steps in an iteration"));
  }
  if (!is_abandoned && has_ended()) say_how_it_ended();
  const Status& last = fallback_.status;
  return {.run = folder != nullptr ? folder->path() : Path(),
          .steps = last.steps,
          .seconds = fallback_.seconds,
          .steps_per_second = last.steps_per_second,
          .mean_return = last.mean_return,
          .best_return = best_ && !setup_.env().is_absent() ? std::optional(best_->mean_return) : std::nullopt,
          .signal = signal};
}

void Loop::say_how_it_ended() const {
  const RunOptions& run = setup_.run();
  if (curriculum_ && curriculum_->stage() + 1 < curriculum_->stage_count())
    notice(fmt::format("the run ended in stage {} of {} of its curriculum; evaluation is on the last",
                       curriculum_->stage() + 1, curriculum_->stage_count()));
  if (reached_return()) return;
  if (run.until_return)
    notice(fmt::format("the run reached its limit before 100 episodes averaged {}", *run.until_return));
  const std::vector<std::string> moving = setup_.options().moving_schedules();
  if (const double progress = schedules_.progress(learner_->steps());
      run.seconds && seconds_ >= *run.seconds && !moving.empty() && progress < 0.75) {
    notice(fmt::format(
        "the time ran out at {:.0f}% of the schedule ({}); for a run of this length, set run.schedule_steps={}",
        100 * progress, joined(moving, ", "), learner_->steps()));
  }
  for (const std::string& finding : learner_->diagnose()) notice(finding);
}

void Loop::pick_best(RunWriter& writer, int& signal, bool is_abandoned, WorkLimit& limit) {
  constexpr double last_grace = 1.75;
  if (setup_.eval().episodes == 0 || (signal != 0 && best_)) return;
  // The last policy may be the best. No checkpoint records this, since a run's result must not depend on where it
  // paused. A Python env may be too slow to keep someone waiting who has asked for a stop.
  const bool is_tried = !is_abandoned && (signal == 0 || !setup_.env().info().in_python);
  const bool is_evaluated = is_tried && completes(limit, last_grace, [&] {
                              evaluate(writer.folder);
                              if (writer.earlier_best && signal == 0) keep_if_better(*writer.earlier_best);
                            });
  const Zone zone(Activity::saving, "save best");
  write_best(writer.folder);
  if (is_evaluated || signal != 0) return;
  signal = StopSignals::received();
  if (signal != 0) return;
  if (!best_ && std::filesystem::exists(writer.folder.policy()))
    write_policy(writer.folder.best_policy(), read_policy(writer.folder.policy()));
  notice(fmt::format("the time ran out before the last policy was evaluated, so best.safetensors is {}",
                     best_ ? "the best of the earlier ones" : "a copy of it"));
}

Loop::RankStatus Loop::agree(RankStatus own, RunWriter* writer) {
  if (ranks_.count() == 1) return own;
  const std::vector<RankStatus> all = ranks_.gathered(std::span(&own, 1));
  own.saves = all[0].saves;
  std::vector<RankProfile> profiles;
  profiles.reserve(all.size());
  for (const RankStatus& each : all) {
    own.signal = std::max(own.signal, each.signal);
    own.stops = own.stops || each.stops;
    profiles.push_back({ranks_.hosts()[profiles.size()], each.traffic});
  }
  if (writer != nullptr) writer->profiler.set_ranks(std::move(profiles));
  return own;
}

bool Loop::iterate(RunWriter* writer, const Pace& pace, WorkLimit& limit) {
  const Zone iteration(Activity::learning, "iteration");
  const std::int64_t before = learner_->steps();
  metrics_.clear();
  const auto learn = [&] { learner_->iterate(pace.progress().value_or(schedules_.progress(before)), metrics_); };
  const Stopwatch learning;
  if (!completes(limit, ranks_.count() == 1 ? pace.grace() : INFINITY, learn)) return false;
  learning_seconds_ = learning.seconds();
  ++iterations_;
  const std::int64_t steps = learner_->steps();

  const EpisodeSummary episodes = learner_->episodes();
  if (const std::optional<double> mean = episodes.mean_return) {
    metrics_.insert(metrics_.end(), {{"rollout/ep_rew_mean", *mean}, {"rollout/ep_len_mean", episodes.mean_length}});
  }
  {
    const Zone zone(Activity::env, "statistics");
    statistics_ = of_all_ranks(training_env().take_statistics(), ranks_);
    for (const auto& [name, mean] : statistics_) metrics_.push_back({name, mean});
  }
  if (curriculum_) {
    const Zone zone(Activity::env, "curriculum");
    curriculum_->add(learner_->success_counts(), metrics_);
    learner_->enter_stage(curriculum_->current_stage());
  }
  if (setup_.env().is_absent()) keep_least_loss();
  const EvalOptions& eval = setup_.eval();
  if (writer != nullptr && !pace.progress() && eval.episodes > 0 && eval.every > 0 &&
      steps / eval.every > before / eval.every)
    is_evaluation_due_ = !completes(limit, pace.grace(), [&] { add_evaluation(writer->folder); });
  const Zone zone(Activity::saving, "log");
  // The first rank's clock decides when all stop.
  seconds_ = ranks_.is_first() ? earlier_seconds_ + watch_.seconds() : 0;
  ranks_.add_up(std::span(&seconds_, 1));
  if (!pace.progress()) schedules_.add_iteration(steps, seconds_);
  metrics_.insert(metrics_.end(), {{"time/iterations", static_cast<double>(iterations_)},
                                   {"time/fps", static_cast<double>(steps) / seconds_}});
  return true;
}

void Loop::add_evaluation(const RunFolder& folder) {
  const Evaluation evaluation = evaluate(folder, true);
  for (const auto& [name, value] : ratings_) metrics_.push_back({name, value});
  metrics_.insert(metrics_.end(),
                  {{"eval/mean_reward", evaluation.mean_return}, {"eval/mean_ep_length", evaluation.mean_length}});
  for (const auto& [role, mean] : evaluation.role_returns) statistics_[role + "/eval/mean_reward"] = mean;
  for (const auto& [name, mean] : statistics_) {
    if (name.ends_with("/eval/mean_reward")) metrics_.push_back({name, mean});
  }
}

bool Loop::may_go_on(const IterationCallback& on_iteration, RunWriter* writer) {
  const auto log = [&] {
    const Zone zone(Activity::saving, "log");
    if (writer != nullptr) writer->log.add(learner_->steps(), seconds_, metrics_);
  };
  const auto add_metric = [this](const std::string& name, double value) {
    metrics_.push_back({*added_names_.insert(name).first, value});
  };
  bool goes_on = true;
  try {
    if (on_iteration) {
      const Zone zone(Activity::saving, "callback");
      goes_on = on_iteration({status(), seconds_, metrics_, writer != nullptr ? writer->folder.path() : Path(),
                              [this] { return policy(); }, add_metric});
    }
  } catch (...) {
    log();
    if (ranks_.count() == 1) save(writer);
    throw;
  }
  log();
  return goes_on;
}

Policy Loop::policy() const {
  Policy policy = learner_->policy();
  setup_.sign(policy);
  policy.steps = learner_->steps();
  for (Policy& role : policy.other_roles) role.steps = policy.steps;
  return policy;
}

Evaluation Loop::validate(const Policy& policy) {
  const Zone zone(Activity::evaluation, "play");
  return setup_.play(policy, setup_.evaluation_env(), validation_plan(), threads_);
}

EpisodePlan Loop::validation_plan() const {
  return setup_.episode_plan(setup_.eval().episodes, static_cast<std::uint64_t>(setup_.run().seed),
                             Purpose::validation_envs);
}

Evaluation Loop::evaluate(const RunFolder& folder, bool rate) {
  const Zone outer(Activity::evaluation, "evaluate");
  const Policy current = [this] {
    const Zone zone(Activity::evaluation, "copy policy");
    return policy();
  }();
  const bool is_on_ladder = ladder_ && (rate || &setup_.evaluation_env() == &setup_.env());
  Evaluation evaluation =
      is_on_ladder ? (rate ? ladder_->rate(current, ratings_) : ladder_->measure(current)) : validate(current);
  const Zone zone(Activity::evaluation, "keep best");
  if (ladder_) add_to_series(folder, current.steps, serialize(current), ladder_->sample_games(current));
  if (best_ && !(ladder_ ? ladder_->prefers(current, evaluation, parse_policy(best_->policy, "the best policy"),
                                            best_->mean_return)
                         : evaluation.mean_return >= best_->mean_return))
    return evaluation;
  best_.reset();  // A large table leaves no room for both.
  best_ = {evaluation.mean_return, serialize(current)};
  return evaluation;
}

void Loop::keep_least_loss() {
  const auto loss = std::ranges::find(metrics_, held_out_metric, &Metric::name);
  if (loss == metrics_.end() || (best_ && -loss->value < best_->mean_return)) return;
  const Zone zone(Activity::evaluation, "keep best");
  best_ = {-loss->value, serialize(policy())};
}

Status Loop::status() const {
  const RunOptions& run = setup_.run();
  Status status{.steps = learner_->steps(), .total_steps = run.steps, .mean_return = learner_->episodes().mean_return};
  status.strength = strength();
  if (curriculum_) status.stage = {curriculum_->stage() + 1, curriculum_->stage_count(), curriculum_->success()};
  if (seconds_ == 0) return status;
  status.steps_per_second = static_cast<double>(status.steps) / seconds_;
  if (run.steps) status.seconds_left = static_cast<double>(*run.steps - status.steps) / status.steps_per_second;
  if (const auto ended = static_cast<double>(learner_->episodes().count); run.episodes && ended > 0) {
    status.seconds_left = seconds_ * (static_cast<double>(*run.episodes) / ended - 1);
  }
  if (run.seconds) status.seconds_left = std::min(*run.seconds - seconds_, status.seconds_left.value_or(*run.seconds));
  return status;
}

}  // namespace rollick
