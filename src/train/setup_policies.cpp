// What a setup has to do with stored policies and checkpoints.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "train/setup.h"

namespace rollick {

void Setup::sign(Policy& policy) const {
  const auto is_played = [&](const std::string& name) {
    return (env().game() != nullptr ? is_for_playing(name) : name == "eval.max_steps") ||
           (policy.model && name == "eval.simulations");
  };
  const auto is_of_env = [&](const std::string& name) {
    return name.starts_with("env.") && !may_change_on_resume(name);
  };
  const std::string toml = options().to_toml(is_played) + algorithm_->playing_options() +
                           task_options().to_toml(is_of_env) +
                           options().to_toml([](const std::string& name) { return name.starts_with("network."); });
  for (std::size_t i = 0; i < env().roles().size(); ++i) {
    Policy& role = i == 0 ? policy : policy.other_roles[i - 1];
    const EnvInfo info = env().roles()[i].info();
    if (role.algorithm.empty()) role.algorithm = run().algorithm;
    role.env = run().env;
    role.options = toml;
    role.env_data = task().data();
    role.device = placement().devices().acting;
    role.masked = info.has_masks;
    role.layout = info.layout;
    role.role = info.role;
    role.agents = info.role_agents;
  }
}

Policy Setup::untrained_policy() {
  restore_env({});
  if (env_.has_roles()) throw InputError("a network cannot be imported for agents with different roles");
  finalize_algorithm();
  std::optional<Policy> policy = algorithm_->untrained(env_, static_cast<std::uint64_t>(run_.seed));
  if (!policy) throw InputError(fmt::format("a network cannot be imported for {}", run_.algorithm));
  sign(*policy);
  policy->masked = false;
  policy->options += options_.to_toml(
      [this](const std::string& name) { return name.starts_with(run_.algorithm + ".") && options_.set_by_user(name); });
  return std::move(*policy);
}

bool Setup::may_change_in_branch(std::string_view option) const {
  constexpr std::array whole_names{"run.schedule_steps", "eval.every",         "ppo.gamma",
                                   "ppo.horizon",        "ppo.shards",         "q.gamma",
                                   "search.simulations", "search.considered",  "search.value_scale",
                                   "search.exploration", "search.temperature", "search.noise",
                                   "search.noise_alpha", "curriculum.promote", "curriculum.demote"};
  // In any algorithm's table.
  constexpr std::array last_parts{"learning_rate",
                                  "minibatch",
                                  "epochs",
                                  "accumulation",
                                  "lambda",
                                  "clip",
                                  "entropy_bonus",
                                  "value_weight",
                                  "value_clip",
                                  "max_gradient_norm",
                                  "target_kl",
                                  "critic_warmup",
                                  "adam_epsilon",
                                  "normalize_advantages",
                                  "updates_per_step",
                                  "tau",
                                  "policy_delay",
                                  "target_every",
                                  "target_entropy",
                                  "action_noise",
                                  "target_noise",
                                  "target_noise_clip",
                                  "importance_exponent",
                                  "initial_epsilon",
                                  "final_epsilon",
                                  "exploration_steps",
                                  "double_q",
                                  "expectile",
                                  "inverse_temperature",
                                  "epsilon",
                                  "random_moves",
                                  "sampled_moves",
                                  "commitment_weight"};
  return may_change_on_resume(option) || std::ranges::count(whole_names, option) > 0 ||
         (!option.starts_with("env.") && std::ranges::count(last_parts, option.substr(option.find('.') + 1)) > 0);
}

}  // namespace rollick
