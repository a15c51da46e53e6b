#include "sweep/solve/choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "envs/registry.h"
#include "train/config_file.h"
#include "train/option_names.h"

namespace rollick {
namespace {

std::string name_in(const std::string& word) { return word.substr(0, word.find('=')); }

bool is_set_by_solve(const std::string& option) {
  constexpr std::array own{"run.steps", "run.seconds", "run.episodes",  "run.until_return", "run.schedule_steps",
                           "run.seed",  "run.threads", "run.algorithm", "run.env"};
  return std::ranges::count(own, option) > 0;
}

/// Whether an algorithm that lacks the option would solve another problem without it.
bool defines_problem(const std::string& name) {
  return name.starts_with("curriculum.") || name.starts_with("run.") || name == "data";
}

}  // namespace

Choices::Choices(const std::string& algorithm, const SolveRequest& request, const std::vector<Setting>& fixed)
    : algorithm_(algorithm), env_(full_env_name(request.env)) {
  Setup setup(algorithm, request.env);
  const Options& options = setup.options();
  const auto full_name = [&](const std::string& name, const Setting& place) -> std::optional<std::string> {
    try {
      const std::string full = full_option_name(setup, name);
      return options.passes_on(full) ? full : options.named(full).name;
    } catch (const InputError& error) {
      unknown_[name] = place.at(error.what());
      return std::nullopt;
    }
  };
  const auto fix = [&](Setting setting) {
    setup.apply({setting}, Origin::user);
    if (!options.passes_on(setting.name))  // This makes a path absolute.
      setting.literal = options.named(setting.name).write().value_or(setting.literal);
    std::erase_if(fixed_, [&](const Setting& earlier) { return earlier.name == setting.name; });
    fixed_.push_back(std::move(setting));
  };
  const auto refuse_own = [](const std::string& name) {
    if (is_set_by_solve(name))
      throw InputError(
          fmt::format("solve sets {} itself; give it seconds, steps, a seed, threads or algorithms", name));
  };
  for (Setting setting : fixed) {
    if (setting.name == "version" && !setting.where.empty()) {
      fixed_.push_back(setting);
      fixed_.back().literal = setting.items[0];
    } else if (const std::optional<std::string> name = full_name(setting.name, setting)) {
      if (is_set_by_solve(*name) && !setting.where.empty()) continue;  // Any run's config has those.
      refuse_own(*name);
      setting.name = *name;
      fix(std::move(setting));
    }
  }
  for (const std::string& word : request.words) {
    const std::optional<std::string> name = full_name(parse_assignment(word).name, {});
    if (!name) continue;
    refuse_own(*name);
    if (std::ranges::count(users_axes_, *name, &Axis::name) > 0)
      throw InputError(fmt::format("{} is given twice", *name));
    Axis axis = Axis::read(*name + word.substr(word.find('=')), options);
    if (axis.values.size() == 1) {
      fix(parse_assignment(*name + "=" + axis.values[0]));
      continue;
    }
    if (name->starts_with("env.") || name->starts_with("eval."))
      throw InputError(fmt::format("{} takes one value here, since all trials must be scored alike", *name));
    for (const std::string& value : axis.extremes()) setup.apply({parse_assignment(*name + "=" + value)}, Origin::user);
    users_axes_.push_back(std::move(axis));
  }
}

std::unique_ptr<Setup> Choices::configured_setup() const {
  auto setup = std::make_unique<Setup>(algorithm_, env_);
  setup->apply_preset(fixed_);
  setup->apply(fixed_, Origin::user);
  return setup;
}

std::unique_ptr<Setup> Choices::env_setup() const {
  std::unique_ptr<Setup> setup = configured_setup();
  setup->restore_env({});
  return setup;
}

std::string Choices::task() const {
  const std::unique_ptr<Setup> setup = configured_setup();
  const Options& options = setup->options();
  return options.to_toml([&options](const std::string& name) {
    return name.starts_with("env.") || (name == "curriculum.stages" && options.named(name).write() != "[]");
  });
}

std::size_t Choices::workers() const {
  const Setting* given = find_setting(fixed_, "env.workers");
  return given == nullptr
             ? 1
             : static_cast<std::size_t>(std::max<std::int64_t>(parse_count(given->items[0]).value_or(1), 1));
}

bool Choices::is_decided(const std::string& option) const {
  const auto is_given = [this](const char* name) {
    return find_setting(fixed_, name) != nullptr || std::ranges::count(users_axes_, name, &Axis::name) > 0;
  };
  // A rollout's sizes must agree, so once the user has chosen one of them, the others stay as they are.
  const bool sizes_rollout = option == "ppo.envs" || option == "ppo.horizon" || option == "ppo.minibatch";
  return is_given(option.c_str()) || (option.starts_with("network.") && is_given("run.init")) ||
         (sizes_rollout && (is_given("ppo.envs") || is_given("ppo.horizon") || is_given("ppo.minibatch")));
}

void Choices::add_built_in(const Ranges& ranges, bool has_image) {
  const Setup setup(algorithm_, env_);
  for (const std::string& word : ranges.fitted) {
    if (!is_decided(name_in(word))) fitted_.push_back(word);
  }
  for (const std::string& word : ranges.axes) {
    if (!is_decided(name_in(word))) built_in_axes_.push_back(Axis::read(word, setup.options()));
  }
  // Small networks side by side do best on a core each.
  if (!has_image && !is_decided("run.device")) fixed_.push_back(parse_assignment("run.device=cpu"));
}

std::string Choices::config() const {
  std::string text =
      find_setting(fixed_, "version") == nullptr ? fmt::format("version = {}\n", config_format.version) : "";
  for (const Setting& setting : fixed_) text += fmt::format("{} = {}\n", toml_string(setting.name), setting.literal);
  return text;
}

std::vector<std::string> Choices::draw(Random& random, double variation) const {
  std::vector<std::string> settings = fitted_;
  const auto take = [&](const Axis& axis) {
    std::erase_if(settings, [&](const std::string& word) { return name_in(word) == axis.name; });
    settings.push_back(axis.name + "=" + axis.draw(random));
  };
  for (const Axis& axis : users_axes_) take(axis);
  for (const Axis& axis : built_in_axes_) {
    if (random.uniform(0, 1) < variation) take(axis);
  }
  return settings;
}

std::vector<Setting> fixed_settings(const SolveRequest& request) {
  std::vector<Setting> settings = request.config.empty() ? std::vector<Setting>() : read_config(request.config);
  settings.insert(settings.end(), request.fixed.begin(), request.fixed.end());
  return settings;
}

std::map<std::string, Choices> read_choices(const SolveRequest& request) {
  const std::vector<Setting> fixed = fixed_settings(request);
  std::vector<std::string> names = request.algorithms;
  const Setting* stated = find_setting(fixed, "run.algorithm");
  if (names.empty()) names = stated != nullptr && !stated->where.empty() ? stated->items : algorithm_names();
  std::map<std::string, Choices> all;
  std::string refusal = "run.algorithm names no algorithm";
  for (const std::string& algorithm : names) {
    Choices choices(algorithm, request, fixed);
    const auto lacking =
        std::ranges::find_if(choices.unknown(), [](const auto& each) { return defines_problem(each.first); });
    if (lacking == choices.unknown().end()) {
      all.emplace(algorithm, std::move(choices));
      continue;
    }
    refusal = lacking->second;
    if (!request.algorithms.empty()) throw InputError(fmt::format("for {}: {}", algorithm, refusal));
  }
  if (all.empty()) throw InputError(refusal);
  return all;
}

void check_all_apply(const std::map<std::string, Choices>& choices, const std::vector<std::string>& algorithms) {
  for (const auto& [name, reason] : choices.at(algorithms[0]).unknown()) {
    const auto has_it = [&, &option = name](const std::string& each) {
      return !choices.at(each).unknown().contains(option);
    };
    if (std::ranges::any_of(algorithms, has_it)) continue;
    for (const auto& [other, own] : choices) {
      if (has_it(other))
        throw InputError(fmt::format("{} is an option of {}, which solve does not try on this env; add --algorithms {}",
                                     name, other, other));
    }
    throw InputError(reason);
  }
}

}  // namespace rollick
