#include "train/loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "core/hash.h"
#include "core/os/signals.h"
#include "core/spaces.h"
#include "core/text.h"
#include "evaluate/episodes.h"
#include "train/checkpoints.h"
#include "train/run_profiler.h"

namespace rollick {
namespace {

std::string deciding_options(const Setup& setup) {
  // The first weights and the data's file no longer matter once there is a checkpoint.
  return setup.options().to_toml([&](const std::string& name) {
    return !setup.may_change_on_resume(name) && name != "run.init" && name != "run.data";
  });
}

std::string identity_of(const Setup& setup) {
  const EnvSpec spec = setup.env().info().spec;
  std::string text = fmt::format("{}; {}; {}", describe(spec.observation), describe(spec.actions), spec.identity);
  for (const StageSpec& stage : setup.curriculum().stages()) text += "; " + stage.env->source().info().spec.identity;
  return text;
}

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

}  // namespace

struct Loop::RunWriter {
  RunWriter(const Loop& loop, const RunFolder& own, const Stopwatch& since_start)
      : folder(own),
        log(own.metrics(), loop.learner_->steps()),
        profiler(loop.setup_, *loop.learner_, own, since_start.seconds()),
        earlier_best(loop.set_aside_best(own)) {}

  const RunFolder& folder;
  MetricsLog log;
  RunProfiler profiler;
  std::optional<Path> earlier_best;
};

Loop::Loop(const Setup& setup, const Policy* initial, const LoggedSteps* data, bool will_be_restored)
    : setup_(setup),
      threads_(setup.threads()),
      curriculum_(setup.curriculum().stages().empty() ? std::nullopt
                                                      : std::optional(CurriculumState(setup.curriculum()))),
      learner_(setup.algorithm().start({training_env(), threads_, static_cast<std::uint64_t>(setup.run().seed), initial,
                                        setup.placement().devices(), ranks_, data, will_be_restored})) {
  if (curriculum_) learner_->enter_stage(curriculum_->current_stage());
  if (setup.env().game() != nullptr && setup.eval().episodes > 0 && ranks_.is_first())
    ladder_.emplace(*setup.env().game(), validation_plan(), threads_, policy());
}

void Loop::restore(const Archive& checkpoint, const Path& config, bool is_branch) {
  const std::vector<Setting> now = parse_toml(deciding_options(setup_), config.string());
  for (const Setting& then : parse_toml(checkpoint.text("options"), "the checkpoint")) {
    const Setting* setting = find_setting(now, then.name);
    if ((is_branch ? setup_.may_change_in_branch(then.name) : setup_.may_change_on_resume(then.name)) ||
        (setting != nullptr && setting->items == then.items))
      continue;
    throw InputError(
        fmt::format("{}: {} has changed from {}, which the run was trained with; put it back, or take the weights to a "
                    "new run with 'rollick train --init'",
                    config.string(), then.name, in_quotes(joined(then.items, ", "))));
  }
  if (checkpoint.text("env") != identity_of(setup_)) {
    throw InputError(
        fmt::format("{} has changed since the run was trained, from [{}] to [{}]; 'rollick train --init' takes the "
                    "weights to a new run",
                    setup_.run().env, checkpoint.text("env"), identity_of(setup_)));
  }
  if (curriculum_) {
    curriculum_->load(checkpoint);
    learner_->enter_stage(curriculum_->current_stage());
  }
  learner_->load(checkpoint);
  schedules_.load(checkpoint);
  if (ladder_) ladder_->load(checkpoint);
  if (const EnvInfo env = setup_.env().info(); !env.restorable)
    notice(fmt::format("a checkpoint cannot hold {}, so its episodes start anew",
                       env.in_python ? "a Python env" : "this env's state"));
  iterations_ = saved_iterations_ = checkpoint.value<std::int64_t>("run.iterations");
  if (is_branch) saved_iterations_ = -1;
  seconds_ = checkpoint.value<double>("run.seconds");
  if (checkpoint.has("best.policy"))
    best_ = {checkpoint.value<double>("best.return"), std::string(checkpoint.bytes("best.policy"))};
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
  RankStatus agreed = agree({StopSignals::received(), false, false, {}}, writer);
  if (ranks_.count() > 1) ranks_.restart_traffic();
  if (saved_iterations_ < 0) save(writer);
  earlier_seconds_ = seconds_;
  watch_ = {};
  // Checkpoints come sooner at first, so that a run that dies young leaves one too.
  const auto next_save = [this](double now) {
    return now + std::min(setup_.run().checkpoint_seconds, std::max(1.0, now));
  };
  {
    Progress progress;
    for (double save_at = next_save(0); !finished() && agreed.signal == 0;) {
      iterate(writer);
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
      if (!agreed.saves) continue;
      save(writer);
      if (writer != nullptr) writer->profiler.save();
      save_at = next_save(watch_.seconds());
    }
  }
  const int signal = finished() ? 0 : agreed.signal;
  save(writer);
  if (writer != nullptr) conclude(*writer, signal, quiet, signal == 0 ? surroundings.close : nullptr);
  if (finished()) say_how_it_ended();
  const Status last = status();
  return {.run = folder != nullptr ? folder->path() : Path(),
          .steps = last.steps,
          .seconds = seconds_,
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

void Loop::conclude(RunWriter& writer, int signal, bool quiet, const std::function<void()>& close) {
  // The last policy may be the best. No checkpoint records this, since a run's result must not depend on where it
  // paused. A Python env may be too slow to keep someone waiting who has asked for a stop.
  if (setup_.eval().episodes > 0 && (signal == 0 || (!best_ && !setup_.env().info().in_python))) {
    evaluate();
    const Zone zone(Activity::saving, "save best");
    write_file_atomically(writer.folder.best_policy(), best_->policy);
  }
  if (writer.earlier_best && signal == 0) keep_if_better(*writer.earlier_best);
  const std::string profile = writer.profiler.finish(signal != 0, close);
  if (!quiet) write_to_standard_error(profile);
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

void Loop::check_same_weights() {
  const std::vector<std::uint64_t> hashes = ranks_.gathered(std::vector{hash_of(serialize(learner_->policy()))});
  const auto other = std::find_if(hashes.begin(), hashes.end(), [&](std::uint64_t hash) { return hash != hashes[0]; });
  if (other != hashes.end())
    throw Error(fmt::format("rank {} has come to other weights than rank 0; are their processors and libraries alike?",
                            other - hashes.begin()));
}

void Loop::iterate(RunWriter* writer) {
  const Zone iteration(Activity::learning, "iteration");
  const std::int64_t before = learner_->steps();
  metrics_.clear();
  learner_->iterate(schedules_.progress(before), metrics_);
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
  if (writer != nullptr && eval.episodes > 0 && eval.every > 0 && steps / eval.every > before / eval.every) {
    const Evaluation evaluation = evaluate(true);
    for (const auto& [name, value] : ratings_) metrics_.push_back({name, value});
    metrics_.insert(metrics_.end(),
                    {{"eval/mean_reward", evaluation.mean_return}, {"eval/mean_ep_length", evaluation.mean_length}});
    for (const auto& [role, mean] : evaluation.role_returns) statistics_[role + "/eval/mean_reward"] = mean;
    for (const auto& [name, mean] : statistics_) {
      if (name.ends_with("/eval/mean_reward")) metrics_.push_back({name, mean});
    }
  }
  const Zone zone(Activity::saving, "log");
  // The first rank's clock decides when all stop.
  seconds_ = ranks_.is_first() ? earlier_seconds_ + watch_.seconds() : 0;
  ranks_.add_up(std::span(&seconds_, 1));
  schedules_.add_iteration(steps, seconds_);
  metrics_.insert(metrics_.end(), {{"time/iterations", static_cast<double>(iterations_)},
                                   {"time/fps", static_cast<double>(steps) / seconds_}});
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
  return play_episodes(policy, setup_.evaluation_env(), validation_plan(), threads_);
}

EpisodePlan Loop::validation_plan() const {
  return setup_.episode_plan(setup_.eval().episodes, static_cast<std::uint64_t>(setup_.run().seed),
                             Purpose::validation_envs);
}

Evaluation Loop::evaluate(bool rate) {
  const Zone outer(Activity::evaluation, "evaluate");
  const Policy current = [this] {
    const Zone zone(Activity::evaluation, "copy policy");
    return policy();
  }();
  Evaluation evaluation = rate && ladder_ ? ladder_->rate(current, ratings_) : validate(current);
  const Zone zone(Activity::evaluation, "keep best");
  if (best_ && evaluation.mean_return < best_->mean_return) return evaluation;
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

std::optional<Path> Loop::set_aside_best(const RunFolder& folder) const {
  if (finished() || setup_.eval().episodes == 0 || !std::filesystem::exists(folder.best_policy())) return std::nullopt;
  const std::string bytes = read_file(folder.best_policy(), static_cast<std::uint64_t>(usable_memory()));
  if (best_ && bytes == best_->policy) return std::nullopt;
  const Path path = folder.path() / fmt::format("best-before-{}.safetensors", learner_->steps());
  write_file_atomically(path, bytes);
  return path;
}

void Loop::keep_if_better(const Path& path) {
  try {
    const double mean_return = validate(read_policy(path)).mean_return;
    if (mean_return > best_->mean_return) {
      return notice(fmt::format("the policy that the run had paused at is still better, at {}; it is kept as {}",
                                as_return(mean_return), path.string()));
    }
    std::filesystem::remove(path);
  } catch (const InputError& error) {
    notice(error.what());
  }
}

void Loop::save(RunWriter* writer) {
  const Zone outer(Activity::saving, "save");
  Zone zone(Activity::saving, "sync metrics");
  if (writer != nullptr) writer->log.sync();
  if (iterations_ > saved_iterations_) {
    zone.next(Activity::saving, "checkpoint");
    add_to_counter("checkpoints", 1);
    if (ranks_.count() > 1) check_same_weights();
    Archive checkpoint;
    learner_->save(checkpoint);
    schedules_.save(checkpoint);
    if (ladder_) ladder_->save(checkpoint);
    if (curriculum_) curriculum_->save(checkpoint);
    checkpoint.put_text("options", deciding_options(setup_));
    checkpoint.put_text("env", identity_of(setup_));
    checkpoint.put_value("run.iterations", iterations_);
    checkpoint.put_value("run.seconds", seconds_);
    if (best_) {
      checkpoint.put_value("best.return", best_->mean_return);
      checkpoint.refer_to("best.policy", best_->policy);
    }
    if (writer != nullptr) write_checkpoint(writer->folder.checkpoints(), learner_->steps(), std::move(checkpoint));
    saved_iterations_ = iterations_;
  }
  if (writer == nullptr) return;
  zone.next(Activity::saving, "policies");
  write_policies(writer->folder);
}

void Loop::write_policies(const RunFolder& folder) const {
  const Policy last = policy();
  write_policy(folder.policy(), last);
  if (best_) write_file_atomically(folder.best_policy(), best_->policy);
  if (last.other_roles.empty()) return;
  std::error_code ignored;  // The write reports any failure.
  std::filesystem::create_directory(folder.roles(), ignored);
  for (const Policy* role : last.roles())
    write_policy(folder.roles() / (role->role + ".safetensors"), role->without_other_roles());
}

Status Loop::status() const {
  const RunOptions& run = setup_.run();
  Status status{.steps = learner_->steps(), .total_steps = run.steps, .mean_return = learner_->episodes().mean_return};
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
