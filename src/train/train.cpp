#include "rollick/train.h"

#include <fmt/format.h>

#include <array>
#include <deque>

#include "core/images.h"
#include "core/os/signals.h"
#include "core/spaces.h"
#include "core/text.h"
#include "envs/conformance.h"
#include "envs/registry.h"
#include "kernels/targets.h"
#include "report/grid_view.h"
#include "train/checkpoints.h"
#include "train/config_file.h"
#include "train/loop.h"
#include "train/option_names.h"
#include "train/sources.h"
#include "train/start.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

RunSummary summary_of(const Loop& loop, const EnvSource& env) {
  const Learner& learner = loop.learner();
  const Grid* grid = env.grid();
  RunSummary summary = learner.run_summary();
  summary = {summary.text + env.run_summary().text, merged_objects(summary.json, env.run_summary().json)};
  if (const Policy policy = grid != nullptr ? learner.policy() : Policy();
      grid != nullptr && policy.network.is_table()) {
    summary.text.insert(0, grid_text(*grid, policy.parameters));
    summary.json = merged_objects(summary.json, "{\"values\":" + grid_values_json(*grid, policy.parameters) + "}");
  }
  if (const std::string strength = loop.strength(); !strength.empty())
    summary.text += fmt::format("Strength: {}\n", strength);
  return summary;
}

/// A run that is ready to go on this rank.
struct PreparedRun : Sources {
  Stopwatch since_start;
  std::unique_ptr<Setup> setup;
  std::optional<Archive> checkpoint;
  std::optional<RunFolder> folder;  ///< On the first rank.
  std::optional<Loop> loop;
  bool is_branch = false;
  Slice slice;

  /// Once the first rank has the other members: sends them to the other ranks, and makes each rank's loop.
  void make_loop(Cluster& ranks, const std::shared_ptr<EnvBuilder>& builder) {
    std::array<std::string, 3> sent;

    if (ranks.count() > 1)
      ranks.run_or_end_job([&] {
        double timeout = ranks.is_first() ? setup->run().rank_timeout : 0;
        ranks.add_up(std::span(&timeout, 1));
        ranks.set_timeout(timeout);
        if (ranks.is_first())
          sent = {fmt::format("version = {}\n{}", config_format.version,
                              setup->options().to_toml([](const std::string&) { return true; })),
                  initial ? serialize(initial->policy) : "",
                  checkpoint ? checkpoint->serialize(checkpoint_format) : ""};
        for (std::string& part : sent) ranks.broadcast(part);
      });
    ranks.run_sharing_errors([&] {
      if (!ranks.is_first()) take(sent[0], sent[1], sent[2], builder);
      loop.emplace(*setup, checked_initial(initial, *setup), data ? &*data : nullptr, checkpoint.has_value());
      if (checkpoint) loop->restore(*checkpoint, folder ? folder->config() : Path("the config"), is_branch);
    });
    checkpoint.reset();
    data.reset();
    if (ranks.count() == 1) return;

    const std::vector<std::string> kinds =
        ranks.gather_texts(fmt::format("{} kernels{}, and the env [{}]", kernels::current_target(),
                                       setup->placement().dot_units(), setup->env().info().spec.identity));
    for (std::size_t rank = 1; rank < kinds.size(); ++rank) {
      if (kinds[rank] != kinds[0])
        throw InputError(fmt::format("rank 0 has {}, but rank {} has {}", kinds[0], rank, kinds[rank]));
    }
  }

  void take(const std::string& config, const std::string& first_policy, const std::string& stored,
            const std::shared_ptr<EnvBuilder>& builder) {
    const std::string source = "what rank 0 sent";
    setup = setup_from(parse_config(config, source), source, builder);
    if (!first_policy.empty()) initial = {source, parse_policy(first_policy, source)};
    if (!stored.empty()) checkpoint = Archive::parse(stored, checkpoint_format, source);
    if (initial && setup->algorithm().has_teacher()) setup->take_teacher(initial->policy, source);
    setup->finalize();
  }
};

std::string describe_image_network(const Setup& setup, const NetworkSpec& network) {
  const auto option = [&setup](const char* name) {
    std::string text = setup.options().named(name).write().value_or("");
    std::erase(text, '"');
    return text;
  };
  std::vector<std::string> grids;
  for (const Layer& layer : network.layers) {
    if (layer.kind == LayerKind::grid && layer.height * layer.length > 1 && !layer.name.starts_with("critic"))
      grids.push_back(
          fmt::format("{} plane{} of {} by {}", layer.width, layer.width == 1 ? "" : "s", layer.height, layer.length));
  }
  const EnvInfo env = setup.env().info();
  return fmt::format("observation: {}{}{}\nnetwork: {} and hidden {}, {} parameters\n",
                     on_one_line(describe(env.spec.observation)),
                     grids.empty() ? "" : ", read as " + joined(grids, " and "),
                     env.clips_rewards ? "; learning clips rewards to 1, and returns are true scores" : "",
                     option(option("network.layers").empty() ? "network.architecture" : "network.layers"),
                     option("network.hidden"), with_commas(static_cast<std::int64_t>(network.parameter_count())));
}

void announce(const Loop& loop, const Setup& setup, const RunFolder& folder, const Cluster& ranks) {
  const std::int64_t steps = loop.learner().steps();
  write_to_standard_error(fmt::format("{} on {}{}, seed {}, {}{} thread{} ({}), {}, in {}\n", setup.run().algorithm,
                                      setup.run().env, steps > 0 ? " from step " + with_commas(steps) : "",
                                      setup.run().seed,
                                      ranks.count() > 1 ? fmt::format("{} ranks of ", ranks.count()) : "",
                                      setup.threads(), setup.threads() == 1 ? "" : "s", kernels::current_target(),
                                      setup.placement().describe(setup.workload().value_or(Workload()).horizon > 0),
                                      on_one_line(folder.path().string())));
  if (const std::optional<Workload> work = setup.workload(); work && has_image(setup.env().info().spec.observation))
    write_to_standard_error(describe_image_network(setup, work->acting));
  if (const std::string faster = kernels::missing_target(); !faster.empty()) {
    notice(
        fmt::format("this machine has {}, but rollick was built for another one and is slower here; build it again, "
                    "with -DROLLICK_INSTRUCTION_SETS=all if machines share the build",
                    faster));
  }
}

/// Where a rank other than the first leaves the policy for its caller, until the process ends.
Path keep_policy(const Policy& policy) {
  static std::deque<TemporaryFolder> folders;
  write_policy(folders.emplace_back() / last_policy_name, policy);
  return folders.back().path();
}

TrainResult announce_and_run(PreparedRun& run, Loop& loop, Verbosity verbosity, const IterationCallback& on_iteration) {
  const std::optional<RunFolder>& folder = run.folder;
  Cluster& ranks = Cluster::current();
  const bool quiet = verbosity != Verbosity::summary_and_progress;
  if (folder && !quiet) announce(loop, *run.setup, *folder, ranks);
  TrainResult result;
  std::optional<RunSummary> summary;
  Surroundings surroundings{run.since_start, {}, run.slice};
  if (verbosity != Verbosity::none) surroundings.close = [&] { summary = summary_of(loop, run.setup->env()); };
  ranks.run_or_end_job([&] {
    result = loop.run(folder ? &*folder : nullptr, quiet, on_iteration, surroundings);
    if (!folder) result.run = keep_policy(loop.policy());
  });
  if (summary) {
    result.findings = std::move(summary->text);
    result.findings_json = std::move(summary->json);
  }
  ranks.run_sharing_errors([] {});  // A launcher may end the job as soon as one rank has left it.
  return result;
}

EnvChoice env_of(const RunRequest& request) {
  return request.builder ? EnvChoice{request.env, request.builder} : choose_env(request.env);
}

Verbosity verbosity_for(bool quiet) { return quiet ? Verbosity::summary : Verbosity::summary_and_progress; }

}  // namespace

TrainResult train(const TrainOptions& options) {
  return start_run(
      {options.algorithm, options.env, read_run_config(options.config), parse_assignments(options.settings)},
      options.out, verbosity_for(options.quiet));
}

TrainResult resume(const ResumeOptions& options) {
  return resume_run({options.run, parse_assignments(options.settings), options.out}, verbosity_for(options.quiet));
}

std::unique_ptr<Setup> finalized_setup(const RunRequest& request) {
  auto setup = std::make_unique<Setup>(request.algorithm, env_of(request));
  prepare(*setup, request);
  return setup;
}

CheckedRun check_run(const RunRequest& request) {
  const std::unique_ptr<Setup> setup = finalized_setup(request);
  setup->place();  // So that no timing has to share the cores with a sweep's trials.
  return {setup->bytes(), setup->env().info().spec.identity};
}

TrainResult start_run(const RunRequest& request, const Path& out, Verbosity verbosity,
                      const IterationCallback& on_iteration) {
  Cluster& ranks = Cluster::join();
  PreparedRun run;
  run.slice = request.slice;
  ranks.run_sharing_errors([&] {
    if (!ranks.is_first()) return;
    run.setup = std::make_unique<Setup>(request.algorithm, env_of(request));
    static_cast<Sources&>(run) = prepare(*run.setup, request);
    if (const Rules* game = run.setup->env().game()) check_before_training(*game, run.setup->algorithm().game_use());
    run.setup->place();
  });
  run.make_loop(ranks, request.builder);

  const StopSignals signals;
  ranks.run_sharing_errors([&] {
    if (!ranks.is_first()) return;
    run.folder.emplace(RunFolder::create(
        out, request.algorithm + "-" + (run.setup->env().is_absent() ? "data" : short_env_name(request.env)),
        [&](const Path& folder) { return config_text(*run.setup, folder); }));
    if (run.initial) write_policy(run.folder->path() / initial_name, run.initial->policy);
  });
  run.initial.reset();
  return announce_and_run(run, *run.loop, verbosity, on_iteration);
}

namespace {

void check_changes(const Setup& setup, const std::vector<Setting>& given, bool is_branch) {
  for (const Setting& setting : given) {
    // The checkpoint says whether the file there is the same.
    if (setting.name == "eval.env" && env_file(setup.eval().env)) continue;
    if (setting.name.starts_with("env.") && !setup.options().passes_on(setting.name) &&
        setup.options().named(setting.name).is_path)
      continue;
    const bool suits_branch = setup.may_change_in_branch(setting.name);
    if (is_branch ? suits_branch : setup.may_change_on_resume(setting.name)) continue;
    throw InputError(fmt::format("resume cannot change {}; {}", setting.name,
                                 suits_branch
                                     ? "with --out NEW, it goes on with the change in a new folder"
                                     : "'rollick train --init' takes the weights to a new run with new options"));
  }
}

/// A new path to the env's file must be in the config before a setup is made from it.
void take_moved_env(std::vector<Setting>& config, std::vector<Setting>& given) {
  const auto stored = std::ranges::find(config, "run.env", &Setting::name);
  const auto moved = std::ranges::find(given, "run.env", &Setting::name);
  if (stored == config.end() || moved == given.end() || stored->is_list || moved->is_list) return;
  const std::optional<Path> file = env_file(moved->items[0]);
  if (!file || !env_file(stored->items[0])) return;
  stored->items[0] = full_env_name(with_env_file(stored->items[0], *file));
  given.erase(moved);
}

/// A branch only reads the run that it comes from, which may be in use.
void reopen(PreparedRun& run, const ResumeRequest& request) {
  const RunFiles folder = RunFiles::find(request.run);
  if (!run.is_branch) run.folder.emplace(RunFolder::open(request.run));
  std::vector<Setting> config = read_config(folder.config());
  std::vector<Setting> given = request.given;
  take_moved_env(config, given);
  const std::unique_ptr<Setup>& setup = run.setup = setup_from(config, folder.config().string(), request.builder);
  given = with_full_names(*setup, given);
  setup->apply(given, Origin::user);
  check_changes(*setup, given, run.is_branch);
  if (!request.builder) check_files_exist(*setup, request.run);
  setup->evaluate_with(request.evaluation_builder);
  std::optional<Initial>& initial = run.initial;
  if (setup->algorithm().has_teacher()) initial = read_initial(*setup);
  if (initial) setup->take_teacher(initial->policy, initial->source);
  setup->finalize();
  setup->place();

  const std::optional<Archive>& checkpoint = run.checkpoint = read_newest_checkpoint(folder.checkpoints());
  if (!checkpoint && run.is_branch)
    throw InputError(fmt::format("{} has no checkpoint to branch from", folder.path().string()));
  std::error_code ignored;
  if (!checkpoint && std::filesystem::exists(folder.policy(), ignored) && read_policy(folder.policy()).steps > 0) {
    throw InputError(
        fmt::format("{} has lost its checkpoints, and starting over would replace its policy; 'rollick train --init' "
                    "starts from that",
                    folder.path().string()));
  }
  if (!checkpoint && !initial) initial = read_initial(*setup);
  if (!checkpoint) run.data = read_data(*setup, open_data(*setup, nullptr).get());
  if (!setup->run().init.empty()) setup->use_kept_initial(initial_name);
  if (!checkpoint) notice("the run has no checkpoint yet, so it starts over");
}

}  // namespace

TrainResult resume_run(const ResumeRequest& request, Verbosity verbosity, const IterationCallback& on_iteration) {
  Cluster& ranks = Cluster::join();
  PreparedRun prepared;
  prepared.slice = request.slice;
  prepared.is_branch = !request.out.empty();
  ranks.run_sharing_errors([&] {
    if (ranks.is_first()) reopen(prepared, request);
  });
  prepared.make_loop(ranks, request.builder);

  const StopSignals signals;
  ranks.run_sharing_errors([&] {
    if (prepared.loop->finished()) {
      const std::string problem =
          fmt::format("the run has met its stopping rule, at step {}; to go on, give {} a larger total",
                      with_commas(prepared.loop->learner().steps()),
                      prepared.setup->run().seconds ? "--seconds or --steps" : "--steps");
      if (prepared.is_branch) throw InputError(problem);
      notice(problem);
    } else if (prepared.is_branch && ranks.is_first()) {
      prepared.folder.emplace(
          RunFolder::create(request.out, {}, [&](const Path& folder) { return config_text(*prepared.setup, folder); }));
      prepared.folder->copy_history_from(RunFiles::find(request.run));
    } else if (prepared.folder && !request.given.empty()) {
      write_file_atomically(prepared.folder->config(), config_text(*prepared.setup, prepared.folder->path()));
    }
  });
  return announce_and_run(prepared, *prepared.loop, verbosity, on_iteration);
}

std::vector<Setting> read_run_config(const Path& path) {
  Cluster& ranks = Cluster::join();
  std::vector<Setting> settings;
  ranks.run_sharing_errors([&] {
    if (ranks.is_first() && !path.empty()) settings = read_config(path);
  });
  return settings;
}

}  // namespace rollick
