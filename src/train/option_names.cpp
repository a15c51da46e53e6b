#include "train/option_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/text.h"

namespace rollick {
namespace {

using NamePair = std::pair<const char*, const char*>;

/// Stable-Baselines3's names, where ours differ. For one that comes twice, the last that the algorithm has counts.
constexpr std::array<NamePair, 20> aliases{{{"total_timesteps", "steps"},
                                            {"n_envs", "envs"},
                                            {"n_steps", "horizon"},
                                            {"n_steps", "n_step"},
                                            {"n_epochs", "epochs"},
                                            {"batch_size", "minibatch"},
                                            {"gae_lambda", "lambda"},
                                            {"clip_range", "clip"},
                                            {"clip_range_vf", "value_clip"},
                                            {"ent_coef", "entropy_bonus"},
                                            {"vf_coef", "value_weight"},
                                            {"max_grad_norm", "max_gradient_norm"},
                                            {"normalize_advantage", "normalize_advantages"},
                                            {"net_arch", "hidden"},
                                            {"buffer_size", "replay"},
                                            {"learning_starts", "warmup"},
                                            {"target_policy_noise", "target_noise"},
                                            {"exploration_initial_eps", "initial_epsilon"},
                                            {"exploration_final_eps", "final_epsilon"},
                                            {"curriculum", "curriculum_stages"}}};

/// Its names that no option stands for.
constexpr std::array<NamePair, 11> without_counterpart{
    {{"policy_kwargs", "set network.hidden and network.activation"},
     {"activation_fn", "set network.activation, such as to relu"},
     {"log_std_init", "set network.initial_std, which is the deviation itself"},
     {"policy", "the network suits itself to the observation; network.architecture chooses another"},
     {"verbose", "progress goes to standard error, and quiet=True in Python turns it off"},
     {"progress_bar", "progress is always shown, unless quiet=True in Python"},
     {"tensorboard_log", "every run folder has a TensorBoard file; choose it with --out, or out= in Python"},
     {"tb_log_name", "every run folder has a TensorBoard file; choose it with --out, or out= in Python"},
     {"log_interval", "every iteration is logged, in the run's metrics.jsonl"},
     {"use_sde", "rollick has no gSDE"},
     {"sde_sample_freq", "rollick has no gSDE"}}};

std::map<std::string, std::string> short_names(const Options& options) {
  std::map<std::string, std::string> names;
  for (const Option& option : options.all()) {
    const std::string table = option.name.substr(0, option.name.find('.'));
    const std::string rest = option.name.substr(table.size() + 1);
    const bool keeps_table = table == "env" || table == "eval" || table == "curriculum" || table == "placement" ||
                             option.name == "search.precision";
    if (rest.find('.') == std::string::npos)
      names[keeps_table ? fmt::format("{}_{}", table, rest) : rest] = option.name;
  }
  for (const auto& [alias, own] : aliases) {
    if (names.contains(own)) names[alias] = names[own];
  }
  return names;
}

/// Converts the settings of Stable-Baselines3's SAC, TD3 and DQN.
class ReplaySettings {
 public:
  ReplaySettings(std::string algorithm, std::vector<Setting>& settings)
      : algorithm_(std::move(algorithm)), settings_(settings) {}

  void convert() {
    const bool is_dqn = algorithm_ == "dqn";
    const bool sets_ratio = has("train_freq") || has("gradient_steps") || has("target_update_interval");
    const double period =
        take("train_freq", is_dqn ? 4 : 1) * number({"n_envs", "envs", algorithm_ + ".envs"}).value_or(1);
    if (number({"gradient_steps"}) == -1) put("gradient_steps", period);
    const double ratio =
        number({"updates_per_step", algorithm_ + ".updates_per_step"}).value_or(take("gradient_steps", 1) / period);
    if (sets_ratio) put("updates_per_step", ratio);
    if (has("target_update_interval")) {
      // Its DQN counts env steps here, and a copy made between two rounds of updates changes nothing.
      const double interval = take("target_update_interval", 1);
      put("target_every", std::max(1.0, std::round(is_dqn ? std::max(interval, period) * ratio : interval)));
    }
    if (is_dqn && has("exploration_fraction")) {
      const std::optional<double> total = number({"run.steps", "steps", "total_timesteps"});
      if (!total) throw InputError("exploration_fraction needs steps; or set exploration_steps in its place");
      put("exploration_steps", std::max(1.0, std::round(take("exploration_fraction", 1) * *total)));
    }
    if (algorithm_ == "sac" && has("ent_coef")) convert_temperature();
    if (has("target_entropy") && text("target_entropy") == "auto") drop("target_entropy");
  }

 private:
  bool has(const std::string& name) const { return find_setting(settings_, name) != nullptr; }
  std::string text(const std::string& name) const { return joined(find_setting(settings_, name)->items, ", "); }
  void drop(const std::string& name) {
    std::erase_if(settings_, [&](const Setting& setting) { return setting.name == name; });
  }

  template <typename Value>
  void put(const std::string& name, const Value& value) {
    settings_.push_back(parse_assignment(fmt::format("{}={}", name, value)));
  }

  std::optional<double> number(const std::vector<std::string>& names) const {
    const auto given = std::ranges::find_if(names, [this](const std::string& name) { return has(name); });
    return given == names.end() ? std::nullopt : parse_number(text(*given));
  }

  double take(const std::string& name, double otherwise) {
    const double value = has(name) ? number({name}).value_or(0) : otherwise;
    if (!(value > 0))
      throw InputError(fmt::format("{} takes a number above 0, but got {}", name, in_quotes(text(name))));
    drop(name);
    return value;
  }

  /// It is a number, "auto", or "auto_" and a number.
  void convert_temperature() {
    const std::string given = text("ent_coef");
    drop("ent_coef");
    put("learn_temperature", given.starts_with("auto"));
    put("temperature", given == "auto" ? "1" : given.substr(given.starts_with("auto_") ? 5 : 0));
  }

  std::string algorithm_;
  std::vector<Setting>& settings_;
};

}  // namespace

std::string full_option_name(const Setup& setup, const std::string& name) {
  if (name.find('.') != std::string::npos) return name;
  const std::map<std::string, std::string> names = short_names(setup.options());
  if (names.contains(name)) return names.at(name);
  for (const auto& [theirs, instead] : without_counterpart) {
    if (name == theirs) throw InputError(fmt::format("{} is Stable-Baselines3's; here, {}", name, instead));
  }
  std::vector<std::string> known;
  known.reserve(names.size());
  for (const auto& [each, full] : names) known.push_back(each);
  throw InputError(fmt::format(
      "unknown option {}; {}", in_quotes(name),
      name_hint(name, known, fmt::format("'rollick train {} ENV --help' lists them", setup.run().algorithm))));
}

std::vector<Setting> with_full_names(const Setup& setup, std::vector<Setting> settings) {
  const std::string& algorithm = setup.run().algorithm;
  if (std::ranges::count(setup.options().all(), algorithm + ".updates_per_step", &Option::name) > 0)
    ReplaySettings(algorithm, settings).convert();
  for (Setting& setting : settings) setting.name = full_option_name(setup, setting.name);
  return settings;
}

}  // namespace rollick
