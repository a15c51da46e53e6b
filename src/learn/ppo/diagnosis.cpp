#include "learn/ppo/diagnosis.h"

#include <algorithm>

#include "envs/symptoms.h"

namespace rollick {

Diagnosis::Diagnosis(const PpoOptions& options, const EnvInfo& env, const RolloutBuffer& rollouts)
    : options_(options), env_(env), rollouts_(rollouts), columns_(options.columns_for(env)) {}

void Diagnosis::add_iteration(double entropy, double explained_variance) {
  const RewardStatistics seen = rollouts_.own_reward_statistics();
  for (const Moments& part : {seen.ongoing, seen.terminal}) rewards_.merge(part);
  for (const Moments& part : {seen.terminated_lengths, seen.truncated_lengths}) lengths_.merge(part);
  observations_differ_ = observations_differ_ || env_.item_tokens > 0 || rollouts_.observations_differ();
  if (iterations_++ == 0) first_entropy_ = entropy;
  if (entropy >= 0.02 * first_entropy_) last_exploring_ = iterations_;
  explained_ += 0.3 * (std::max(explained_variance, 0.0) - explained_);
  most_explained_ = std::max(most_explained_, explained_);
}

std::vector<std::string> Diagnosis::findings() const {
  constexpr std::size_t least_iterations = 10;
  if (iterations_ < least_iterations) return {};
  const bool is_bandit = lengths_.mean == 1;
  std::vector<std::string> found{actions_at_a_bound()};
  if (are_flat(rewards_, lengths_)) {
    found.push_back(flat_rewards_advice(rewards_.mean));
  } else if (!observations_differ_ && !is_bandit && options_.state_size == 0) {
    found.push_back(constant_observation_advice());
  } else {
    found.push_back(entropy_gone());
    if (!is_bandit) found.push_back(value_explains_nothing());
  }
  std::erase(found, "");
  for (std::string& text : found) text = for_role(env_.role, text);
  return found;
}

std::string Diagnosis::actions_at_a_bound() const {
  const ActionSpace& space = env_.spec.actions;
  const Dataset rollout = space.low.empty() ? Dataset() : rollouts_.rows();
  for (std::size_t i = 0; i < space.low.size(); ++i) {
    const std::size_t column = columns_.action.first + space.choices.size() + i;
    double rows = 0;
    double at_low = 0;
    double at_high = 0;
    for (std::size_t slot = 0; slot < rollouts_.lengths().size(); ++slot) {
      for (std::size_t index = 0; index < rollouts_.lengths()[slot]; ++index, ++rows) {
        const float action = options_.action_map.to_env(space, i, rollout[slot * options_.horizon + index][column]);
        at_low += action == space.low[i] ? 1 : 0;
        at_high += action == space.high[i] ? 1 : 0;
      }
    }
    if (space.low[i] == space.high[i] || std::max(at_low, at_high) <= 0.95 * rows) continue;
    const bool unscaled = options_.action_map != ActionMap::to_bounds(space);
    return fmt::format(
        "continuous action {} was at its bound of {:g} in {:.0f}% of the last steps. Unless that is best, {}", i,
        at_low > at_high ? space.low[i] : space.high[i], 100 * std::max(at_low, at_high) / rows,
        unscaled ? "set network.scale_actions=true, so that it is learnt in its own range"
                 : "lower ppo.learning_rate, so that the mean is not thrown past the bound");
  }
  return {};
}

// A Gaussian's entropy has no floor, so only discrete actions are judged.
std::string Diagnosis::entropy_gone() const {
  if (!env_.spec.actions.low.empty() || last_exploring_ * 4 > iterations_) return {};
  return fmt::format(
      "the policy had lost its entropy after {} of {} iterations, and tried little else from then on. If its "
      "return is below what you expect, raise ppo.entropy_bonus",
      last_exploring_, iterations_);
}

std::string Diagnosis::value_explains_nothing() const {
  if (most_explained_ >= 0.05) return {};
  const bool has_reals = std::ranges::count(env_.spec.observation, Field::Type::real, &Field::type) > 0;
  const char* advice = nullptr;
  if (!options_.normalize_rewards) {
    advice = "If the rewards are large, set ppo.normalize_rewards=true";
  } else if (!options_.network.normalize_observations && has_reals) {
    advice = "If the observations are large, set network.normalize_observations=true";
  } else if (options_.state_size == 0 && env_.item_tokens == 0) {
    advice = "If the rewards depend on what was seen earlier, give the network a memory with network.architecture=gru";
  }
  return advice == nullptr ? ""
                           : fmt::format("the value never explained more than 5% of the returns' variance. {}", advice);
}

}  // namespace rollick
