#include "rollick/train.h"

#include <fmt/core.h>

#include "core/signals.h"
#include "core/text.h"
#include "envs/registry.h"
#include "kernels/targets.h"
#include "report/grid_view.h"
#include "run/checkpoints.h"
#include "run/config_file.h"
#include "run/loop.h"
#include "run/start.h"

namespace rollick {
namespace {

struct Initial {
  std::string source;
  Policy policy;
};

std::optional<Initial> read_initial(const Setup& setup) {
  if (setup.run().init.empty()) return std::nullopt;
  const Path path = policy_path(setup.run().init);
  return Initial{path.string(), read_policy(path)};
}

std::vector<Setting> network_settings(const Initial& initial) {
  std::vector<Setting> settings = parse_toml(initial.policy.options, initial.source);
  std::erase_if(settings, [](const Setting& setting) { return !setting.name.starts_with("network."); });
  return settings;
}

const Policy* checked(const std::optional<Initial>& initial, const Setup& setup) {
  if (!initial) return nullptr;
  const EnvInfo env = setup.env().info();
  initial->policy.check_fits(env.spec, env.layout, env.name, initial->source);
  if (env.item_tokens > 0 && initial->policy.env_data != setup.env().data())
    throw InputError(fmt::format("{} was trained with other relations or rules", initial->source));
  setup.algorithm().check_initial(initial->policy, initial->source);
  return &initial->policy;
}

/// Lays the request over the preset, and settles it.
std::optional<Initial> prepare(Setup& setup, const RunRequest& request) {
  const auto apply_users = [&] {
    setup.apply(request.from_file, Origin::user);
    setup.apply(request.given, Origin::user);
  };
  setup.apply_preset();
  apply_users();
  std::optional<Initial> initial = read_initial(setup);
  if (initial) {  // Its network overrides the preset's, but not what the user asked for.
    if (setup.algorithm().has_teacher()) {
      setup.take_teacher(initial->policy, initial->source);
    } else if (initial->policy.algorithm != request.algorithm) {
      throw InputError(fmt::format("{} was trained by {}, so {} cannot start from it", initial->source,
                                   in_quotes(initial->policy.algorithm), request.algorithm));
    }
    setup.apply(network_settings(*initial), Origin::preset);
    apply_users();
    setup.use_kept_initial(initial_name);
  }
  setup.settle();
  return initial;
}

void add_findings(const Learner& learner, const EnvSource& env, TrainResult& result) {
  const Grid* grid = env.grid();
  Findings findings = learner.findings();
  findings = {findings.text + env.findings().text, merged_objects(findings.json, env.findings().json)};
  if (const Policy policy = grid != nullptr ? learner.policy() : Policy();
      grid != nullptr && policy.network.is_table()) {
    findings.text.insert(0, grid_text(*grid, policy.parameters));
    findings.json = merged_objects(findings.json, "{\"values\":" + grid_values_json(*grid, policy.parameters) + "}");
  }
  result.findings = std::move(findings.text);
  result.findings_json = std::move(findings.json);
}

TrainResult announce_and_run(Loop& loop, const Setup& setup, const RunFolder& folder, Telling telling,
                             const Watcher& watcher) {
  const bool quiet = telling != Telling::findings_and_progress;
  if (!quiet) {
    const std::int64_t steps = loop.learner().steps();
    write_to_standard_error(fmt::format("{} on {}{}, seed {}, {} thread{} ({}), {}, in {}\n", setup.run().algorithm,
                                        setup.run().env, steps > 0 ? " from step " + with_commas(steps) : "",
                                        setup.run().seed, setup.threads(), setup.threads() == 1 ? "" : "s",
                                        kernels::current_target(),
                                        setup.placement().describe(setup.workload().value_or(Workload()).horizon > 0),
                                        on_one_line(folder.path().string())));
  }
  TrainResult result = loop.run(folder, quiet, watcher);
  if (telling != Telling::none && result.signal == 0) add_findings(loop.learner(), setup.env(), result);
  return result;
}

EnvChoice env_of(const RunRequest& request) {
  return request.builder ? EnvChoice{request.env, request.builder} : choose_env(request.env);
}

Telling telling_for(bool quiet) { return quiet ? Telling::findings : Telling::findings_and_progress; }

}  // namespace

TrainResult train(const TrainOptions& options) {
  return start_run(
      {options.algorithm, options.env, options.config.empty() ? std::vector<Setting>() : read_config(options.config),
       parse_assignments(options.settings)},
      options.out, telling_for(options.quiet));
}

TrainResult resume(const ResumeOptions& options) {
  return resume_run(options.run, parse_assignments(options.settings), telling_for(options.quiet));
}

std::unique_ptr<Setup> settled_setup(const RunRequest& request) {
  auto setup = std::make_unique<Setup>(request.algorithm, env_of(request));
  checked(prepare(*setup, request), *setup);
  return setup;
}

CheckedRun check_run(const RunRequest& request) {
  const std::unique_ptr<Setup> setup = settled_setup(request);
  setup->place();  // So that no timing has to share the cores with a sweep's trials.
  return {setup->bytes(), setup->env().info().spec.identity};
}

TrainResult start_run(const RunRequest& request, const Path& out, Telling telling, const Watcher& watcher) {
  Setup setup(request.algorithm, env_of(request));
  std::optional<Initial> initial = prepare(setup, request);
  const Policy* first = checked(initial, setup);
  setup.place();
  Loop loop(setup, first);

  const StopSignals signals;
  const RunFolder folder =
      RunFolder::create(out, request.algorithm + "-" + short_env_name(request.env), config_text(setup));
  if (initial) write_policy(folder.path() / initial_name, initial->policy);
  initial.reset();
  return announce_and_run(loop, setup, folder, telling, watcher);
}

TrainResult resume_run(const Path& run, const std::vector<Setting>& given, Telling telling, const Watcher& watcher,
                       const std::shared_ptr<EnvBuilder>& builder) {
  const RunFolder folder = RunFolder::open(run);
  const std::unique_ptr<Setup> setup = setup_from(read_config(folder.config()), folder.config().string(), builder);
  setup->apply(given, Origin::user);
  for (const Setting& setting : given) {
    if (may_change_on_resume(setting.name)) continue;
    throw InputError(
        fmt::format("resume cannot change {}; 'rollick train --init' takes the weights to a new run with new options",
                    setting.name));
  }
  std::optional<Initial> initial = setup->algorithm().has_teacher() ? read_initial(*setup) : std::nullopt;
  if (initial) setup->take_teacher(initial->policy, initial->source);
  setup->settle();
  setup->place();

  std::optional<Archive> checkpoint = read_newest_checkpoint(folder.checkpoints());
  std::error_code ignored;
  if (!checkpoint && std::filesystem::exists(folder.policy(), ignored) && read_policy(folder.policy()).steps > 0) {
    throw InputError(
        fmt::format("{} has lost its checkpoints, and starting over would replace its policy; 'rollick train --init' "
                    "starts from that",
                    folder.path().string()));
  }
  if (!checkpoint && !initial) initial = read_initial(*setup);
  if (!setup->run().init.empty()) setup->use_kept_initial(initial_name);
  Loop loop(*setup, checked(initial, *setup));
  checkpoint ? loop.restore(*checkpoint, folder.config()) : notice("the run has no checkpoint yet, so it starts over");
  checkpoint.reset();

  const StopSignals signals;
  if (loop.finished()) {
    notice(fmt::format("the run has met its stopping rule, at step {}; to go on, give --steps a larger total",
                       with_commas(loop.learner().steps())));
  } else if (!given.empty()) {
    write_file_atomically(folder.config(), config_text(*setup));
  }
  return announce_and_run(loop, *setup, folder, telling, watcher);
}

}  // namespace rollick
