#include "sweep/solve/ranges.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/images.h"
#include "core/spaces.h"
#include "core/text.h"
#include "policy/action_map.h"

namespace rollick {
namespace {

bool fits_table(const EnvSpec& spec) {
  constexpr double most_values = 1e6;
  if (!std::ranges::all_of(spec.observation, [](const Field& field) { return field.type == Field::Type::discrete; }))
    return false;
  auto values = static_cast<double>(choice_count(spec.actions));
  for (const std::size_t count : category_counts(spec.observation)) values *= static_cast<double>(count);
  return values <= most_values;
}

std::size_t power_of_two(double most, std::size_t low, std::size_t high) {
  return std::clamp(std::bit_floor(static_cast<std::size_t>(std::clamp(most, 1.0, 1e9))), low, high);
}

/// No discount that looks far beyond the end of an episode.
std::string discounts(const std::string& table, const EnvTraits& env) {
  const double longest = env.info.spec.max_steps > 0 ? env.info.spec.max_steps : 4 * env.episode_steps;
  return table + (longest > 150 ? ".gamma=0.95,0.98,0.99,0.997" : ".gamma=0.9,0.95,0.99,0.999");
}

std::string falling_rates(const std::string& table, const std::vector<double>& rates) {
  std::vector<std::string> schedules;
  schedules.reserve(rates.size());
  for (const double rate : rates) schedules.push_back(fmt::format("[{:g},{:g}]", rate, rate / 10));
  return fmt::format("{}.learning_rate={}", table, joined(schedules, ","));
}

/// network.initial_std is in the env's units, so it is varied only if all actions have one range.
void add_deviations(Ranges& ranges, const ActionSpace& actions) {
  const double width = double{actions.high[0]} - actions.low[0];
  for (std::size_t i = 0; i < actions.low.size(); ++i) {
    if (!(width < 1e6) || double{actions.high[i]} - actions.low[i] != width) return;
  }
  ranges.axes.push_back(fmt::format("network.initial_std={:g},{:g},{:g}", width / 16, width / 8, width / 2));
}

Ranges ppo_ranges(const EnvTraits& env, const TrialSize& size) {
  const EnvSpec& spec = env.info.spec;
  const bool is_large = has_image(spec.observation) || env.is_game || env.info.item_tokens > 0;
  Ranges ranges{{}, {falling_rates("ppo", {2e-4, 5e-4, 1e-3, 2e-3, 4e-3}), "ppo.lambda=0.8,0.9,0.95,0.98"}};
  if (!env.is_game) ranges.axes.push_back(discounts("ppo", env));
  // The first round should see some eight rollouts.
  const std::size_t rollout = power_of_two(size.first_steps / 8, 32, 2048);
  if (rollout < 1024) {
    const std::size_t envs = env.info.fixed_count > 0 ? env.info.fixed_count : std::max<std::size_t>(rollout / 64, 2);
    ranges.fitted = {fmt::format("ppo.envs={}", envs),
                     fmt::format("ppo.horizon={}", std::max<std::size_t>(rollout / envs, 16)),
                     fmt::format("ppo.minibatch={}", std::min<std::size_t>(rollout, 64))};
  } else if (is_large) {
    ranges.axes.emplace_back("ppo.minibatch=256,512,1024");
  } else {
    if (env.info.fixed_count == 0) ranges.axes.emplace_back("ppo.horizon=32,64,128,256");
    ranges.axes.emplace_back("ppo.minibatch=64,128,256,512");
  }
  ranges.axes.emplace_back(
      is_large ? "ppo.epochs=1,2,4"
               : (size.are_steps_dear || env.is_slower_than_learning() ? "ppo.epochs=10,20" : "ppo.epochs=3,5,10"));
  if (!spec.actions.choices.empty())
    ranges.axes.emplace_back("ppo.entropy_bonus=0,[0.003,0],[0.01,0.001],[0.05,0.002]");
  if (!spec.actions.low.empty()) add_deviations(ranges, spec.actions);
  if (has_image(spec.observation)) return ranges;
  ranges.axes.emplace_back(is_large ? "network.hidden=[64,64],[128,128],[256,256]"
                                    : "network.hidden=[32,32],[64,64],[128,128]");
  ranges.axes.emplace_back("network.activation=tanh,relu");
  return ranges;
}

/// The defaults of DQN, SAC and TD3 spend much time on each step, which only a dear env repays.
Ranges replay_ranges(const std::string& table, const EnvTraits& env, const TrialSize& size) {
  const bool is_dqn = table == "dqn";
  const bool sees_image = has_image(env.info.spec.observation);
  const auto option = [&table](const std::string& text) { return table + "." + text; };
  Ranges ranges{{}, {falling_rates(table, {5e-4, 1e-3, 2e-3}), discounts(table, env), option("n_step=1,3,5")}};
  if (size.first_steps < 3000) ranges.fitted.push_back(option(fmt::format("warmup={:.0f}", size.first_steps / 3)));
  if (sees_image) ranges.fitted.push_back(option("replay=100000"));
  if (size.are_steps_dear) {
    ranges.axes.push_back(option(is_dqn ? "updates_per_step=0.5,1,2" : "updates_per_step=1,2,4"));
    if (!is_dqn) ranges.axes.push_back(option("critic_layer_norm=true"));
  } else {
    if (env.info.fixed_count == 0) ranges.fitted.push_back(option("envs=8"));
    ranges.fitted.push_back(option(is_dqn ? "updates_per_step=0.125" : "updates_per_step=0.25"));
    ranges.axes.push_back(option(env.is_slower_than_learning() ? "updates_per_step=0.125,0.25,0.5"
                                                               : "updates_per_step=0.03,0.06,0.125,0.25"));
    if (!is_dqn) {
      ranges.fitted.insert(ranges.fitted.end(), {option("minibatch=128"), option("policy_delay=2"),
                                                 option("learning_rate=[0.001,0.0001]"), "network.hidden=[128,128]"});
    }
  }
  if (table == "sac") ranges.fitted.emplace_back("sac.temperature=0.1");
  if (table == "td3") ranges.axes.emplace_back("td3.action_noise=0.1,0.2,0.4");
  if (is_dqn) {
    const double first = std::max(size.first_steps, 100.0);
    ranges.axes.push_back(fmt::format("dqn.exploration_steps={:.0f},{:.0f}", first / 2, 2 * first));
    ranges.axes.emplace_back("dqn.target_every=50,100,400");
  }
  if (!sees_image) ranges.axes.emplace_back("network.hidden=[64,64],[128,128],[256,256]");
  return ranges;
}

Ranges search_ranges(const std::string& table, const TrialSize& size) {
  const bool is_muzero = table == "muzero";
  Ranges ranges{{},
                {falling_rates(table, {1e-3, 2e-3, 4e-3}), table + ".passes=1,2,4,8", table + ".lambda=0.6,0.8,0.95",
                 table + ".minibatch=128,256,512", "search.value_scale=0.1,0.3,1",
                 is_muzero ? "search.simulations=6,12,24" : "search.simulations=8,16,32,64",
                 is_muzero ? "network.hidden=[64],[128],[256]" : "network.hidden=[64,64],[128,128],[256,256]"}};
  if (is_muzero) ranges.axes.emplace_back("muzero.unroll=1,2,3,5");
  if (const std::size_t games = power_of_two(size.first_steps / 64, 4, 128); games < 64)
    ranges.fitted.push_back(fmt::format("{}={}", is_muzero ? "muzero.envs" : "alphazero.games", games));
  return ranges;
}

}  // namespace

std::vector<std::string> suited_algorithms(const EnvTraits& env, bool are_steps_dear) {
  using Names = std::vector<std::string>;
  const EnvSpec& spec = env.info.spec;
  if (env.is_game) return {env.has_hidden_information ? "ppo" : "alphazero"};
  if (env.has_roles || env.info.item_tokens > 0 || (has_image(spec.observation) && !are_steps_dear)) return {"ppo"};
  if (spec.actions.kind == ActionSpace::Kind::discrete) {
    if (fits_table(spec) && env.info.agents == 1)
      return are_steps_dear ? Names{"dqn", "q-learning", "ppo"} : Names{"ppo", "q-learning", "ppo", "dqn"};
    return are_steps_dear ? Names{"dqn", "ppo", "dqn"} : Names{"ppo", "dqn", "ppo"};
  }
  if (spec.actions.kind != ActionSpace::Kind::box || !is_bounded(spec.actions)) return {"ppo"};
  if (are_steps_dear) return {"sac", "td3", "sac", "ppo"};
  return env.is_slower_than_learning() ? Names{"ppo", "sac", "ppo"} : Names{"ppo", "sac", "ppo", "ppo"};
}

Ranges built_in_ranges(const std::string& algorithm, const EnvTraits& env, const TrialSize& size) {
  if (algorithm == "ppo") return ppo_ranges(env, size);
  if (algorithm == "alphazero" || algorithm == "muzero") return search_ranges(algorithm, size);
  if (algorithm == "dqn" || algorithm == "sac" || algorithm == "td3") return replay_ranges(algorithm, env, size);
  if (algorithm != "q-learning") return {{}, {falling_rates(algorithm, {1e-4, 3e-4, 1e-3, 3e-3})}};
  Ranges ranges{{},
                {"q.learning_rate=[0.5,0.1,0.02],[0.2,0.02,0.002],[0.05,0.005,0.0005]",
                 "q.epsilon=[1,0.3,0.05],[0.5,0.2,0.05],[0.2,0.05]", discounts("q", env), "q.initial_value=0,1"}};
  if (!size.are_steps_dear && env.info.fixed_count == 0) ranges.fitted.emplace_back("q.envs=16");
  return ranges;
}

}  // namespace rollick
