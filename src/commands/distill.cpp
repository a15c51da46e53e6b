#include "commands/distill.h"

#include "commands/calibration.h"
#include "core/os/system.h"
#include "learn/distill/distill.h"

namespace rollick {
namespace {

/// The teacher's env and evaluation options, overridden by what the user asked for.
RunRequest students_run(const DistillRequest& request) {
  const StoredPolicy teacher = StoredPolicy::read(request.teacher);
  check_teacher(teacher.policy, teacher.source);
  std::vector<Setting> changes = request.from_file;
  changes.insert(changes.end(), request.given.begin(), request.given.end());
  if (find_setting(request.given, "run.init") != nullptr)
    throw InputError("distill takes no run.init: its RUN is the teacher");
  std::erase_if(changes, [](const Setting& setting) { return !setting.name.starts_with("env."); });
  const std::unique_ptr<Setup> played = teacher.setup(request.env, changes);
  const Options& options = played->options();
  const auto is_inherited = [&](const std::string& name) {
    return (name.starts_with("env.") || is_for_playing(name)) && options.named(name).origin != Origin::built_in;
  };
  RunRequest run{distill_name, played->run().env, parse_toml(options.to_toml(is_inherited), teacher.source),
                 request.given};
  run.from_file.insert(run.from_file.end(), request.from_file.begin(), request.from_file.end());
  run.given.push_back({"run.init", {teacher.source}, false, {}});
  return run;
}

}  // namespace

Distilled distill(const DistillRequest& request) {
  constexpr std::size_t episodes = 200;
  Cluster& ranks = Cluster::join();
  RunRequest run;
  ranks.run_sharing_errors([&] {
    if (ranks.is_first()) run = students_run(request);
  });
  Distilled result{start_run(run, request.out, Verbosity::summary_and_progress)};
  if (result.run.signal != 0 || !ranks.is_first()) return result;
  const StoredPolicy student = StoredPolicy::read(result.run.run);
  const std::unique_ptr<Setup> setup = student.setup();
  ThreadPool threads(usable_cores());
  for (const Policy& policy : {read_policy(result.run.run / initial_name), student.policy}) {
    result.sides.push_back(
        {policy.parameters.size(), serialize(policy).size(), runner_latency(policy, 0.1),
         play_episodes(policy, setup->env(), setup->episode_plan(episodes, 0, Purpose::test_envs), threads)});
  }
  return result;
}

}  // namespace rollick
