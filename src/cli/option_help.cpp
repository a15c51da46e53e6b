#include "cli/option_help.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/os/system.h"
#include "core/text.h"
#include "envs/plugin.h"
#include "envs/python_env.h"
#include "envs/registry.h"
#include "train/setup.h"

namespace rollick {
namespace {

/// What people change most, in that order. A name that starts with a dot is in the algorithm's own table.
constexpr std::array commonest{".learning_rate",
                               ".gamma",
                               "network.hidden",
                               "search.simulations",
                               ".envs",
                               ".games",
                               ".horizon",
                               ".minibatch",
                               ".epochs",
                               ".updates_per_step",
                               ".replay",
                               ".entropy_bonus",
                               ".clip",
                               ".lambda",
                               ".epsilon",
                               ".exploration_steps",
                               "network.architecture",
                               "network.activation",
                               "eval.every",
                               "eval.episodes"};

std::size_t popularity_rank(const std::string& name) {
  const bool is_algorithms = !name.starts_with("env.") && !name.starts_with("placement.");
  const auto is_named = [&](std::string_view each) {
    return each[0] == '.' ? is_algorithms && name.ends_with(each) : name == each;
  };
  return static_cast<std::size_t>(std::ranges::find_if(commonest, is_named) - commonest.begin());
}

/// The starts of the names that have no effect on this env. The user's own code is not run to find that out.
std::vector<std::string> idle_options(Setup& setup) {
  if (is_python_name(setup.run().env) || is_plugin_path(setup.run().env)) return {};
  try {
    const NoticeFilter filter(NoticeFilter::Show::none);
    setup.restore_env({});
  } catch (const InputError&) {
    return {};
  }
  std::vector<std::string> names{"run.algorithm", "run.env", "network.graph"};
  const EnvInfo env = setup.env().info();
  if (env.spec.actions.low.empty())
    names.insert(names.end(), {"network.initial_std", "network.scale_actions", "network.squash_actions"});
  if (env.agents == 1) names.emplace_back("selfplay.");
  if (setup.env().game() != nullptr) {
    names.emplace_back("eval.env");
    return names;
  }
  names.emplace_back("eval.opponents");
  if (!setup.algorithm().searches()) names.emplace_back("eval.simulations");
  return names;
}

std::string line_for(const Option& option) {
  const std::optional<std::string> value = option.write();
  const bool has_choices = !option.expected.starts_with("a ") && option.expected != "true or false" &&
                           option.expected.find(" or ") != std::string::npos;
  return fmt::format("  {:<38}  {}{}\n", option.name + (value ? " = " + *value : ""), option.help,
                     has_choices ? fmt::format(" Takes {}.", option.expected) : "");
}

}  // namespace

std::string options_help(const std::string& algorithm, const std::string& env) {
  if (std::ranges::count(algorithm_names(), algorithm) == 0) {
    return fmt::format(
        "ALGO is one of {}.\nAn option is key=value, by its full name (ppo.gamma=0.9), its last part (gamma=0.9), or\n"
        "Stable-Baselines3's name (n_steps=64). To see those that apply: rollick train ppo cartpole --help",
        joined(algorithm_names(), ", "));
  }
  const bool has_env = std::ranges::count(env_and_game_names(), env) > 0 || is_python_name(env) ||
                       names_python_file(env) || is_plugin_path(env);
  Setup setup(algorithm, has_env ? env : no_env_name);
  setup.apply_preset();
  const std::vector<std::string> idle = has_env ? idle_options(setup) : std::vector<std::string>{"env.", "run.env"};
  std::vector<Option> options = setup.options().all();
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::any_of(idle, [&](const std::string& start) { return option.name.starts_with(start); });
  });
  std::ranges::stable_sort(options, {}, [](const Option& option) { return popularity_rank(option.name); });
  std::array<std::string, 3> lines;
  for (const Option& option : options)
    lines[popularity_rank(option.name) < commonest.size() ? 0 : (option.name.starts_with("env.") ? 1 : 2)] +=
        line_for(option);
  return fmt::format("The commonest options, as they are for {} on {}:\n{}{}{}\nThe rest:\n{}", algorithm,
                     has_env ? env : "an env with no preset", lines[0], lines[1].empty() ? "" : "\nThe env's:\n",
                     lines[1], lines[2]);
}

}  // namespace rollick
