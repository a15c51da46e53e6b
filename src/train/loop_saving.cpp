// The part of the loop that writes and reads checkpoints and policies.

#include <fmt/format.h>

#include <algorithm>

#include "core/hash.h"
#include "core/spaces.h"
#include "core/text.h"
#include "train/checkpoints.h"
#include "train/loop.h"
#include "train/stored_paths.h"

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

}  // namespace

void Loop::restore(const Archive& checkpoint, const Path& config, bool is_branch) {
  const std::vector<Setting> now = parse_toml(deciding_options(setup_), config.string());
  for (const Setting& then : parse_toml(checkpoint.text("options"), "the checkpoint")) {
    const Setting* setting = find_setting(now, then.name);
    if ((is_branch ? setup_.may_change_in_branch(then.name) : setup_.may_change_on_resume(then.name)) ||
        (setting != nullptr && differ_only_in_paths(*setting, then)))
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
  is_evaluation_due_ = checkpoint.has("run.evaluation_due");
  seconds_ = checkpoint.value<double>("run.seconds");
  if (checkpoint.has("best.policy"))
    best_ = {checkpoint.value<double>("best.return"), std::string(checkpoint.bytes("best.policy"))};
}

void Loop::check_same_weights() {
  const std::vector<std::uint64_t> hashes = ranks_.gathered(std::vector{hash_of(serialize(learner_->policy()))});
  const auto other = std::find_if(hashes.begin(), hashes.end(), [&](std::uint64_t hash) { return hash != hashes[0]; });
  if (other != hashes.end())
    throw Error(fmt::format("rank {} has come to other weights than rank 0; are their processors and libraries alike?",
                            other - hashes.begin()));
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
    const Policy earlier = read_policy(path);
    const double mean_return = validate(earlier).mean_return;
    const auto loses_on_ladder = [&](const Ladder& ladder) {
      const Policy best = parse_policy(best_->policy, "the best policy");
      return !ladder.prefers(best, validate(best), earlier, mean_return);
    };
    if (ladder_ ? loses_on_ladder(*ladder_) : mean_return > best_->mean_return) {
      return notice(fmt::format("the policy that the run had paused at is still better, at {}; it is kept as {}",
                                as_return(mean_return), path.string()));
    }
    std::filesystem::remove(path);
  } catch (const InputError& error) {
    notice(error.what());
  }
}

Archive Loop::make_checkpoint() const {
  Archive checkpoint;
  learner_->save(checkpoint);
  schedules_.save(checkpoint);
  if (ladder_) ladder_->save(checkpoint);
  if (curriculum_) curriculum_->save(checkpoint);
  checkpoint.put_text("options", deciding_options(setup_));
  checkpoint.put_text("env", identity_of(setup_));
  checkpoint.put_value("run.iterations", iterations_);
  checkpoint.put_value("run.seconds", seconds_);
  if (is_evaluation_due_) checkpoint.put_value("run.evaluation_due", std::uint8_t{1});
  if (best_) {
    checkpoint.put_value("best.return", best_->mean_return);
    checkpoint.refer_to("best.policy", best_->policy);
  }
  return checkpoint;
}

void Loop::save(RunWriter* writer) {
  const Zone outer(Activity::saving, "save");
  Zone zone(Activity::saving, "sync metrics");
  if (writer != nullptr) writer->log.sync();
  if (iterations_ > saved_iterations_) {
    zone.next(Activity::saving, "checkpoint");
    add_to_counter("checkpoints", 1);
    if (ranks_.count() > 1) check_same_weights();
    Archive checkpoint = make_checkpoint();
    if (writer != nullptr) write_checkpoint(writer->folder.checkpoints(), learner_->steps(), std::move(checkpoint));
    saved_iterations_ = iterations_;
  }
  fallback_ = {status(), seconds_};
  if (writer == nullptr) return;
  zone.next(Activity::saving, "policies");
  write_policies(writer->folder, policy());
}

void Loop::take_snapshot() {
  constexpr std::size_t most_bytes = 256'000'000;
  const Zone zone(Activity::saving, "snapshot");
  const Stopwatch watch;
  Archive checkpoint = make_checkpoint();
  if (checkpoint.size() <= most_bytes) {
    checkpoint.own_arrays();
    fallback_ = {status(), seconds_, std::move(checkpoint), policy()};
  }
  snapshot_seconds_ = watch.seconds();
}

void Loop::save_snapshot(RunWriter& writer) {
  if (!fallback_.checkpoint) return;
  const Zone zone(Activity::saving, "save");
  writer.log.sync();
  write_checkpoint(writer.folder.checkpoints(), fallback_.status.steps, std::move(*fallback_.checkpoint));
  write_policies(writer.folder, fallback_.policy);
}

void Loop::write_best(const RunFolder& folder) const {
  if (!best_) return;
  write_file_atomically(folder.best_policy(), best_->policy);
  if (setup_.algorithm().keeps_only_best()) write_file_atomically(folder.policy(), best_->policy);
}

void Loop::write_policies(const RunFolder& folder, const Policy& last) const {
  if (!best_ || !setup_.algorithm().keeps_only_best()) write_policy(folder.policy(), last);
  write_best(folder);
  if (last.other_roles.empty()) return;
  std::error_code ignored;  // The write reports any failure.
  std::filesystem::create_directory(folder.roles(), ignored);
  for (const Policy* role : last.roles())
    write_policy(folder.roles() / (role->role + ".safetensors"), role->without_other_roles());
}

}  // namespace rollick
