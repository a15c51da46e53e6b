#include "rollick/train.h"

#include <fmt/core.h>

#include "core/signals.h"
#include "core/text.h"
#include "kernels/targets.h"
#include "run/checkpoints.h"
#include "run/config_file.h"
#include "run/loop.h"

namespace rollick {
namespace {

struct Initial {
  std::string source;
  Policy policy;
};

std::optional<Initial> read_initial(const Setup& setup, const Path& relative_to) {
  if (setup.run().init.empty()) return std::nullopt;
  const Path path = policy_path(relative_to / setup.run().init);
  Initial initial{path.string(), read_policy(path)};
  initial.policy.check_fits(setup.env().info().spec, setup.run().env, initial.source);
  return initial;
}

std::vector<Setting> network_settings(const Initial& initial) {
  std::vector<Setting> settings = parse_toml(initial.policy.options, initial.source);
  std::erase_if(settings, [](const Setting& setting) { return !setting.name.starts_with("network."); });
  return settings;
}

const Policy* checked(const std::optional<Initial>& initial, const Setup& setup) {
  if (!initial) return nullptr;
  setup.algorithm().check_initial(initial->policy, initial->source);
  return &initial->policy;
}

TrainResult announce_and_run(Loop& loop, const Setup& setup, const RunFolder& folder, bool quiet) {
  if (!quiet) {
    const std::int64_t steps = loop.learner().steps();
    write_to_standard_error(fmt::format("{} on {}{}, seed {}, {} thread{} ({}), in {}\n", setup.run().algorithm,
                                        setup.run().env, steps > 0 ? " from step " + with_commas(steps) : "",
                                        setup.run().seed, setup.threads(), setup.threads() == 1 ? "" : "s",
                                        kernels::current_target(), on_one_line(folder.path().string())));
  }
  return loop.run(folder, quiet);
}

}  // namespace

TrainResult train(const TrainOptions& options) {
  Setup setup(options.algorithm, options.env);
  const std::vector<Setting> from_file = options.config.empty() ? std::vector<Setting>() : read_config(options.config);
  const std::vector<Setting> given = parse_assignments(options.settings);
  const auto apply_users = [&] {
    setup.apply(from_file, Origin::user);
    setup.apply(given, Origin::user);
  };
  setup.apply_preset();
  apply_users();
  const std::optional<Initial> initial =
      read_initial(setup, find_setting(given, "run.init") != nullptr ? Path() : options.config.parent_path());
  if (initial) {  // Its network overrides the preset's, but not what the user asked for.
    setup.apply(network_settings(*initial), Origin::preset);
    apply_users();
    setup.apply({{"run.init", {initial_name}, false, {}}}, Origin::user);
  }
  setup.settle();
  Loop loop(setup, checked(initial, setup));

  const StopSignals signals;
  const RunFolder folder = RunFolder::create(options.out, options.algorithm + "-" + options.env, config_text(setup));
  if (initial) write_file_atomically(folder.path() / initial_name, serialize(initial->policy));
  return announce_and_run(loop, setup, folder, options.quiet);
}

TrainResult resume(const ResumeOptions& options) {
  const std::vector<Setting> given = parse_assignments(options.settings);
  const RunFolder folder = RunFolder::open(options.run);
  const std::unique_ptr<Setup> setup = setup_from(read_config(folder.config()), folder.config().string());
  setup->apply(given, Origin::user);
  for (const Setting& setting : given) {
    if (may_change_on_resume(setting.name)) continue;
    throw InputError(
        fmt::format("resume cannot change {}; 'rollick train --init' takes the weights to a new run with new options",
                    setting.name));
  }
  setup->settle();

  std::optional<Archive> checkpoint = read_newest_checkpoint(folder.checkpoints());
  std::error_code ignored;
  if (!checkpoint && std::filesystem::exists(folder.policy(), ignored) && read_policy(folder.policy()).steps > 0) {
    throw InputError(
        fmt::format("{} has lost its checkpoints, and starting over would replace its policy; 'rollick train --init' "
                    "starts from that",
                    folder.path().string()));
  }
  const std::optional<Initial> initial = checkpoint ? std::nullopt : read_initial(*setup, folder.path());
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
  return announce_and_run(loop, *setup, folder, options.quiet);
}

}  // namespace rollick
