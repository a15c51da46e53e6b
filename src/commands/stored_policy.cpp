#include "commands/stored_policy.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "envs/plugin.h"
#include "envs/python_env.h"
#include "envs/registry.h"
#include "train/config_file.h"
#include "train/run_folder.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

bool names_module(const std::string& env) {
  return names_python_file(env) || (is_python_name(env) && env.find(':', 4) != std::string::npos);
}

/// A wrapper without a module is one of Gymnasium's.
bool is_users_wrapper(const std::string& wrapper) { return wrapper.find_first_of(":.") < wrapper.find('('); }

EnvChoice own_env(const StoredPolicy& stored) {
  const std::string& env = stored.policy.env;
  if (!stored.trusted && (is_plugin_path(env) || names_module(env))) {
    throw InputError(fmt::format("{} names code to load; if you trust that, name it yourself with --env {}",
                                 stored.source, shell_word(env)));
  }
  if (env == no_env_name)
    throw InputError(
        fmt::format("{} has no env of its own, so name one with --env, or with env= in Python", stored.source));
  const std::vector<std::string> known = env_and_game_names();
  if (env.find_first_of(":/") == std::string::npos && std::find(known.begin(), known.end(), env) == known.end()) {
    throw InputError(
        fmt::format("{} was trained on {}, which is not built in; use it from the program that registers that env",
                    stored.source, in_quotes(env)));
  }
  return choose_env(env);
}

/// Empty for a policy that is in no run folder, or whose run has a damaged config: a policy is whole without one.
std::vector<Setting> config_beside(const Path& policy) {
  try {
    return RunFiles::owns(policy) ? read_config(real_folder(policy.parent_path()) / config_name)
                                  : std::vector<Setting>();
  } catch (const InputError&) {
    return {};
  }
}

/// Whether the stored env's options apply to the chosen env: it has only moved, or is an object that was passed again.
bool same_env(const std::string& stored, const std::string& chosen) {
  const auto in_python = [](const std::string& name) { return is_python_name(name) || is_python_object(name); };
  if (in_python(stored) != in_python(chosen)) return false;
  return short_env_name(stored) == short_env_name(chosen) || (is_python_object(stored) && is_python_object(chosen));
}

}  // namespace

StoredPolicy StoredPolicy::read(const Path& run) {
  StoredPolicy stored = read_any(run);
  stored.policy.require_network(stored.source);
  return stored;
}

StoredPolicy StoredPolicy::read_any(const Path& run) {
  const Path path = policy_path(run);
  StoredPolicy stored{read_policy(path), path.string(), path != run};
  follow_moved_files(stored.policy, config_beside(path));
  return stored;
}

std::unique_ptr<Setup> StoredPolicy::setup(const std::optional<EnvChoice>& env,
                                           const std::vector<Setting>& given) const {
  auto setup = std::make_unique<Setup>(policy.algorithm, env ? *env : own_env(*this));
  const bool same = same_env(policy.env, setup->run().env);
  std::vector<Setting> stored = parse_toml(policy.options, source);
  if (find_setting(stored, "env.masks") != nullptr && find_setting(stored, "env.mask_order") == nullptr)
    setup->use_first_defaults();
  if (same && find_setting(stored, "env.infer_layout") == nullptr) setup->change_default("env.infer_layout=false");
  setup->observe_as(policy);
  if (!same) std::erase_if(stored, [](const Setting& setting) { return setting.name.starts_with("env."); });
  const Setting* wrappers = find_setting(stored, "env.wrappers");
  if (wrappers != nullptr && !trusted && find_setting(given, "env.wrappers") == nullptr &&
      std::any_of(wrappers->items.begin(), wrappers->items.end(), is_users_wrapper)) {
    throw InputError(fmt::format("{} names code to load; if you trust that, name it yourself with {}", source,
                                 shell_word("env.wrappers=" + wrappers->literal)));
  }
  setup->apply(stored, Origin::user);
  for (const Setting& setting : given) {
    if (!setting.name.starts_with("env.") && !is_for_playing(setting.name))
      throw InputError(
          fmt::format("playing a policy takes only env.*, eval.max_steps, eval.opponents and eval.simulations, not {}",
                      in_quotes(setting.name)));
    if (setup->options().has_role(setting.name, Role::kept_file))
      throw InputError(fmt::format("{} keeps the {} that it was trained with, so it takes no {}", source,
                                   setting.name.substr(setting.name.find('.') + 1), setting.name));
  }
  setup->apply(given, Origin::user);
  setup->restore_env(same && find_setting(given, "env.map") == nullptr ? policy.env_data : "");
  const EnvInfo info = setup->env().info();
  setup->check_fits(policy, source);
  if (policy.network.item_tokens() != info.item_tokens)
    throw InputError(fmt::format("{} was not made for the actions of {}", source, info.name));
  if (policy.masked && !info.has_masks && find_setting(given, "env.masks") == nullptr &&
      find_setting(given, "env.action_masks") == nullptr)
    throw InputError(fmt::format("{} was trained with action masks, but {} gives none", source, info.name));
  return setup;
}

}  // namespace rollick
