#include "learn/ppo/rollout_buffer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/zones.h"

namespace rollick {
namespace {

/// Calls `visit(name, array_of)` for each array of PPO's own that workers carry between rollouts.
template <typename Visit>
void for_each_carried(const PpoOptions& options, const Visit& visit) {
  if (options.state_size > 0) visit("envs.network_states", [](PpoWorker& worker) { return worker.states(); });
  if (options.teacher && options.teacher->network.state_size() > 0)
    visit("envs.teacher_states", [](PpoWorker& worker) { return worker.teacher_states(); });
  if (options.pool.share > 0) {
    visit("envs.game_parts", [](PpoWorker& worker) { return worker.opponents().parts(); });
    visit("envs.oppositions", [](PpoWorker& worker) { return worker.opponents().opponent_ratings(); });
  }
  visit("envs.discounted_returns", [](PpoWorker& worker) { return worker.discounted_returns(); });
}

Range slots_of(Range envs, std::size_t agents) { return {envs.first * agents, envs.count * agents}; }

}  // namespace

Normalizer fresh_normalizer(const PpoOptions& options, const EnvSpec& env) {
  Normalizer normalizer(
      std::vector<Moments>(options.network.normalize_observations ? observation_size(env.observation) : 0));
  normalizer.skip_discrete(category_counts(env.observation));
  return normalizer;
}

RolloutBuffer::RolloutBuffer(const PpoOptions& options, const LearnerContext& context, const Backend& backend,
                             Collective& collective, Normalizer normalizer)
    : options_(options),
      collective_(collective),
      slots_(slots_of(context.ranks.share_of(options.envs), options.agents)),
      seed_(context.seed),
      normalizer_(std::move(normalizer)),
      rollout_(slots_.count * options.horizon, options.columns_for(context.env.info()).count, Matrix::Rows::tight),
      items_(context.env.info().item_tokens > 0 ? slots_.count : 0),
      collector_(context, options.envs, context.threads.size() * (context.devices.acting->is_asynchronous() ? 2 : 1),
                 [&](const EnvBatch& batch) {
                   Range own = slots_of(batch.indices, options.agents);
                   own.first -= slots_.first;
                   return std::make_unique<PpoWorker>(
                       options, context, backend, normalizer_, batch,
                       rollout_.view().row_range({own.first * options.horizon, own.count * options.horizon}),
                       items_.empty() ? std::span<ItemLists>() : std::span(items_).subspan(own.first, own.count));
                 }) {}

Dataset RolloutBuffer::collect() {
  Zone zone(Activity::learning, "collect");
  collector_.collect(options_.horizon);
  zone.next(Activity::learning, "advantages");
  const float reward_scale = options_.normalize_rewards ? update_reward_scale() : 1;
  if (!options_.teacher) collector_.for_each([&](PpoWorker& worker) { worker.estimate_advantages(reward_scale); });
  lengths_ = collector_.in_env_order([](PpoWorker& worker) { return worker.lengths(); });
  double actions = 0;
  for (const auto& worker : collector_.workers()) actions += static_cast<double>(worker->actions_taken());
  collective_.ranks().add_up(std::span(&actions, 1));
  actions_taken_ = static_cast<std::size_t>(actions);
  return rollout_;
}

void RolloutBuffer::set_opponent(const Pool::Member& member, double own_rating) {
  const Zone zone(Activity::inference, "load opponent");
  collector_.for_each([&](PpoWorker& worker) { worker.opponents().set_opponent(member, own_rating); });
}

PoolGames RolloutBuffer::pool_games() const {
  PoolGames all;
  for (const PoolGames& each : collective_.ranks().gathered(
           collector_.in_env_order([](PpoWorker& worker) { return worker.opponents().games(); })))
    all = {all.count + each.count, all.score + each.score, all.expected + each.expected};
  return all;
}

void RolloutBuffer::enter_stage(const Stage& stage) {
  const bool changed = std::exchange(stage_number_, stage.number) != stage.number;
  const std::uint64_t seed =
      generator(seed_, static_cast<std::uint64_t>(stage.number), Purpose::curriculum_stages).bits();
  collector_.for_each([&](PpoWorker& worker) {
    const EnvBatch batch{worker.envs().indices(), seed, Purpose::training_envs};
    if (changed) worker.replace_envs([&] { return stage.env->make(batch); });
    worker.log.least_success = stage.success;
  });
}

template <typename OfSlot>
Moments RolloutBuffer::merge_slots(const OfSlot& of_slot) {
  auto worker = collector_.workers().begin();
  return collective_.merge(slots_.count, [&](std::size_t own) {
    const std::size_t slot = slots_.first + own;
    if (slot == (*worker)->rows().end()) ++worker;
    return of_slot(**worker, slot - (*worker)->rows().first);
  });
}

RewardStatistics RolloutBuffer::own_reward_statistics() const {
  RewardStatistics all;
  for (const auto& worker : collector_.workers()) {
    for (std::size_t slot = 0; slot < worker->rows().count; ++slot) all.merge(worker->reward_statistics(slot));
  }
  return all;
}

float RolloutBuffer::update_reward_scale() {
  if (options_.center_rewards) {
    RewardStatistics all;
    for (const RewardStatistics& each : collective_.ranks().gathered(std::array{own_reward_statistics()}))
      all.merge(each);
    const RewardBaseline baseline = centering_.update_baseline(all, options_.gamma);
    collector_.for_each([&](PpoWorker& worker) { worker.center_rewards(baseline); });
  }
  const Moments returns =
      merge_slots([](const PpoWorker& worker, std::size_t slot) { return worker.return_moments(slot); });
  if (options_.center_rewards) return static_cast<float>(centering_.update_scale(returns));
  discounted_returns_.merge(returns);
  return static_cast<float>(1 / std::sqrt(discounted_returns_.variance() + Normalizer::variance_floor));
}

void RolloutBuffer::update_normalizer() {
  const Zone zone(Activity::learning, "normalizer");
  if (!normalizer_.enabled()) return;
  std::vector<Moments> own(normalizer_.moments().size());
  for (const auto& worker : collector_.workers()) {
    for (std::size_t slot = 0; slot < worker->rows().count; ++slot) {
      for (std::size_t i = 0; i < own.size(); ++i) own[i].merge(worker->observation_moments(slot, i));
    }
  }
  const std::vector<Moments> all = collective_.ranks().gathered(own);
  for (std::size_t i = 0; i < all.size(); ++i) normalizer_.merge(i % own.size(), all[i]);
}

Moments RolloutBuffer::target_moments() {
  return merge_slots([](const PpoWorker& worker, std::size_t slot) { return worker.target_moments(slot); });
}

void RolloutBuffer::save(Archive& archive) const {
  put_normalizer(archive, normalizer_);
  const auto [count, mean, squares] = discounted_returns_;
  archive.put("rewards.moments", std::array{count, mean, squares});
  if (options_.center_rewards) centering_.save(archive);
  for_each_carried(options_,
                   [&](const char* name, const auto& array_of) { collector_.save_array(archive, name, array_of); });
  collector_.save(archive);
}

void RolloutBuffer::load(const Archive& archive) {
  normalizer_ = get_normalizer(archive, collector_.workers()[0]->envs().info().spec.observation);
  std::array<double, 3> moments{};
  archive.get("rewards.moments", moments);
  discounted_returns_ = {moments[0], moments[1], moments[2]};
  if (options_.center_rewards) centering_.load(archive);
  for_each_carried(options_,
                   [&](const char* name, const auto& array_of) { collector_.load_array(archive, name, array_of); });
  collector_.load(archive);
}

}  // namespace rollick
