#include "learn/ppo/rollout_buffer.h"

#include <array>
#include <cmath>
#include <utility>

#include "core/zones.h"
#include "learn/ppo/device_rollouts.h"
#include "learn/ppo/host_rollouts.h"

namespace rollick {

Normalizer fresh_normalizer(const PpoOptions& options, const EnvSpec& env) {
  return Normalizer::fresh(env, options.network.normalize_observations);
}

std::unique_ptr<RolloutBuffer> make_rollout_buffer(const PpoOptions& options, const LearnerContext& context,
                                                   Backend& backend, Collective& collective, Normalizer normalizer) {
  return (context.devices.envs_too ? make_device_rollouts : make_host_rollouts)(options, context, backend, collective,
                                                                                std::move(normalizer));
}

RolloutBuffer::RolloutBuffer(const PpoOptions& options, const LearnerContext& context, Collective& collective,
                             Normalizer normalizer)
    : options_(options),
      collective_(collective),
      fields_(context.env.info().spec.observation),
      seed_(context.seed),
      normalizer_(std::move(normalizer)) {}

void RolloutBuffer::collect() {
  Zone zone(Activity::learning, "collect");
  auto actions = static_cast<double>(step_envs());
  zone.next(Activity::learning, "advantages");
  finish_rows(options_.normalize_rewards ? update_reward_scale() : 1);
  collective_.ranks().add_up(std::span(&actions, 1));
  actions_taken_ = static_cast<std::size_t>(actions);
}

std::optional<std::uint64_t> RolloutBuffer::new_seed_for(const Stage& stage) {
  if (std::exchange(stage_number_, stage.number) == stage.number) return std::nullopt;
  return generator(seed_, static_cast<std::uint64_t>(stage.number), Purpose::curriculum_stages).bits();
}

Moments RolloutBuffer::of_all_ranks(const Moments& own) {
  return collective_.merge(1, [&own](std::size_t) { return own; });
}

float RolloutBuffer::update_reward_scale() {
  if (options_.center_rewards) {
    RewardStatistics all;
    for (const RewardStatistics& each : collective_.ranks().gathered(std::array{own_reward_statistics()}))
      all.merge(each);
    center_rewards(centering_.update_baseline(all, options_.gamma));
  }
  const Moments returns = of_all_ranks(own_return_moments());
  if (options_.center_rewards) return static_cast<float>(centering_.update_scale(returns));
  discounted_returns_.merge(returns);
  return static_cast<float>(1 / std::sqrt(discounted_returns_.variance() + Normalizer::variance_floor));
}

std::optional<ValueUnits> RolloutBuffer::value_units() const {
  if (!options_.normalize_rewards) return ValueUnits();
  if (options_.center_rewards) return centering_.value_units(options_.gamma);
  return ValueUnits{std::sqrt(discounted_returns_.variance() + Normalizer::variance_floor)};
}

void RolloutBuffer::update_normalizer() {
  const Zone zone(Activity::learning, "normalizer");
  if (!normalizer_.enabled()) return;
  const std::vector<Moments> all = collective_.ranks().gathered(own_observation_moments());
  for (std::size_t i = 0; i < all.size(); ++i) normalizer_.merge(i % normalizer_.moments().size(), all[i]);
}

void RolloutBuffer::save(Archive& archive) const {
  put_normalizer(archive, normalizer_);
  const auto [count, mean, squares] = discounted_returns_;
  archive.put("rewards.moments", std::array{count, mean, squares});
  if (options_.center_rewards) centering_.save(archive);
  save_envs(archive);
}

void RolloutBuffer::load(const Archive& archive) {
  normalizer_ = get_normalizer(archive, fields_);
  std::array<double, 3> moments{};
  archive.get("rewards.moments", moments);
  discounted_returns_ = {moments[0], moments[1], moments[2]};
  if (options_.center_rewards) centering_.load(archive);
  load_envs(archive);
}

}  // namespace rollick
