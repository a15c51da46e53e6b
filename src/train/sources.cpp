#include "train/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "train/config_file.h"
#include "train/option_names.h"

namespace rollick {
namespace {

/// The options that a run takes over from the policy that it starts from.
std::vector<Setting> inherited_settings(const Initial& initial, const Setup& setup) {
  const bool same_env = initial.policy.env == setup.run().env;
  std::vector<Setting> settings = parse_toml(initial.policy.options, initial.source);
  // A policy from before network.scale_actions acts in the env's units.
  if (initial.policy.algorithm == "ppo" && find_setting(settings, "network.scale_actions") == nullptr)
    settings.push_back(parse_assignment("network.scale_actions=false"));
  // Imported layers cannot be narrowed, so their student has our own.
  const bool has_imported_teacher =
      setup.algorithm().has_teacher() && find_setting(settings, "network.graph") != nullptr;
  std::erase_if(settings, [&](const Setting& setting) {
    const bool is_declared = std::ranges::count(setup.options().all(), setting.name, &Option::name) > 0;
    const bool is_of_layers =
        setting.name == "network.graph" || setting.name == "network.hidden" || setting.name == "network.architecture";
    if (is_of_layers && has_imported_teacher) return true;
    // Only an imported policy has options of its algorithm.
    return !((setting.name.starts_with("network.") || setting.name.starts_with(setup.run().algorithm + ".")) &&
             is_declared) &&
           !(same_env && setup.options().has_role(setting.name, Role::interface));
  });
  return settings;
}

void infer_spaces(Setup& setup, const DataSource& data) {
  std::vector<std::string> given;
  for (const Option& option : setup.options().all()) {
    if (option.name.starts_with("env.") && option.origin == Origin::user) given.push_back(option.name);
  }
  const std::vector<Setting> inferred = data.infer_spaces(given);
  setup.apply(inferred, Origin::preset);
  std::vector<std::string> words;
  words.reserve(inferred.size());
  for (const Setting& setting : inferred) words.push_back(fmt::format("{}={}", setting.name, setting.literal));
  if (!words.empty()) notice(fmt::format("with no env, these follow from the data: {}", joined(words, " ")));
}

}  // namespace

std::optional<Initial> read_initial(const Setup& setup) {
  if (setup.run().init.empty()) return std::nullopt;
  const Path path = policy_path(setup.run().init);
  return Initial{path.string(), read_policy(path)};
}

const Policy* checked_initial(const std::optional<Initial>& initial, const Setup& setup) {
  if (!initial) return nullptr;
  setup.check_fits(initial->policy, initial->source);
  setup.env().check_initial(initial->policy.env_data, initial->source);
  setup.algorithm().check_initial(initial->policy, initial->source);
  return &initial->policy;
}

std::shared_ptr<const DataSource> open_data(const Setup& setup, const std::shared_ptr<const DataSource>& given) {
  const RunOptions& run = setup.run();
  if (setup.algorithm().takes_games()) {
    if (given) throw InputError(fmt::format("the data of {} is the path of a file of games", run.algorithm));
    return nullptr;
  }
  if (given && !setup.algorithm().takes_data())
    throw InputError(fmt::format("{} takes no data; clone, iql, sac, td3 and dqn do", run.algorithm));
  if (given || !run.data.empty()) return given ? given : data_host("reading data").open(run.data);
  if (setup.algorithm().needs_env()) return nullptr;
  throw InputError(fmt::format("{} learns from data; give it --data FILE, or data= in Python", run.algorithm));
}

std::optional<LoggedSteps> read_data(const Setup& setup, const DataSource* data) {
  if (data == nullptr) return std::nullopt;
  return data->read({setup.env(), setup.algorithm().needs_rewards(), setup.run().data_episodes,
                     static_cast<std::uint64_t>(setup.run().seed), setup.eval().max_steps});
}

Sources prepare(Setup& setup, const RunRequest& request) {
  const std::vector<Setting> given = with_full_names(setup, request.given);
  setup.evaluate_with(request.evaluation_builder);
  const auto apply_users = [&] {
    setup.apply(request.from_file, Origin::user);
    setup.apply(given, Origin::user);
  };
  setup.apply_preset(request.from_file);
  apply_users();
  std::optional<Initial> initial = read_initial(setup);
  // The initial policy's network overrides the preset's, but not what the user asked for.
  const auto apply_initial = [&] {
    if (!initial) return;
    if (initial->policy.algorithm != request.algorithm) initial->policy.require_network(initial->source);
    if (setup.algorithm().has_teacher()) {
      setup.take_teacher(initial->policy, initial->source);
    } else if (const auto suited = setup.algorithm().settings_to_start_from(initial->policy)) {
      setup.apply(parse_assignments(*suited), Origin::preset);
    } else if (initial->policy.algorithm != request.algorithm) {
      throw InputError(fmt::format("{} was trained by {}, so {} cannot start from it", initial->source,
                                   in_quotes(initial->policy.algorithm), request.algorithm));
    }
    setup.observe_as(initial->policy);
    setup.apply(inherited_settings(*initial, setup), Origin::preset);
    apply_users();
  };
  apply_initial();
  if (request.env != no_env_name && setup.apply_image_presets()) {
    apply_users();
    apply_initial();
  }
  if (initial) setup.use_kept_initial(initial_name);
  const std::shared_ptr<const DataSource> data = open_data(setup, request.data);
  if (data && request.env == no_env_name) infer_spaces(setup, *data);
  setup.finalize();
  checked_initial(initial, setup);
  return {std::move(initial), read_data(setup, data.get())};
}

}  // namespace rollick
