#include "learn/ppo/rollout_buffer.h"

#include "core/zones.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

namespace rollick {
namespace {

using Lanes = std::vector<std::unique_ptr<Lane>>;

/// Calls `visit(name, array_of)` for each array that lanes carry between rollouts.
template <typename Visit>
void for_each_carried(const PpoOptions& options, const Visit& visit) {
  if (options.state_size > 0) visit("envs.network_states", [](Lane& lane) { return lane.states(); });
  if (options.teacher && options.teacher->network.state_size() > 0)
    visit("envs.teacher_states", [](Lane& lane) { return lane.teacher_states(); });
  if (options.pool.share > 0) {
    visit("envs.game_parts", [](Lane& lane) { return lane.opponents().parts(); });
    visit("envs.oppositions", [](Lane& lane) { return lane.opponents().oppositions(); });
  }
  visit("envs.action_generators", [](Lane& lane) { return std::span(lane.carried().randoms); });
  visit("envs.episode_returns", [](Lane& lane) { return std::span(lane.carried().tally.rewards); });
  visit("envs.episode_lengths", [](Lane& lane) { return std::span(lane.carried().tally.lengths); });
  visit("envs.discounted_returns", [](Lane& lane) { return std::span(lane.carried().discounted_returns); });
}

template <typename ArrayOf>
auto in_env_order(const Lanes& lanes, const ArrayOf& array_of) {
  std::vector<typename decltype(array_of(*lanes[0]))::value_type> all;
  for (const auto& lane : lanes) {
    const auto part = array_of(*lane);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<char> env_records(const Lanes& lanes) {
  return in_env_order(lanes, [](Lane& lane) { return lane.envs().save(); });
}

}  // namespace

Normalizer fresh_normalizer(const PpoOptions& options, const EnvSpec& env) {
  Normalizer normalizer(
      std::vector<Moments>(options.network.normalize_observations ? observation_size(env.observation) : 0));
  normalizer.skip_discrete(category_counts(env.observation));
  return normalizer;
}

Collector::Collector(const PpoOptions& options, const LearnerContext& context, const Backend& backend,
                     Collective& collective, Normalizer normalizer)
    : options_(options),
      threads_(context.threads),
      collective_(collective),
      envs_(context.ranks.share_of(options.envs)),
      slots_{envs_.first * options.agents, envs_.count * options.agents},
      seed_(context.seed),
      normalizer_(std::move(normalizer)),
      rollout_(slots_.count * options.horizon, options.columns_for(context.env.info()).count, Matrix::Rows::tight),
      items_(context.env.info().item_tokens > 0 ? slots_.count : 0),
      lanes_(context.env.info().foreign
                 ? 1
                 : std::min(envs_.count, threads_.size() * (context.devices.acting->is_asynchronous() ? 2 : 1))),
      lengths_(slots_.count) {
  threads_.for_each(lanes_.size(), [&](std::size_t index, std::size_t) {
    const Range envs = Range{0, envs_.count}.part(index, lanes_.size());
    const std::size_t each = options.agents * options.horizon;
    const MatrixView rows = rollout_.view().row_range({envs.first * each, envs.count * each});
    lanes_[index] = std::make_unique<Lane>(
        options, context, backend, normalizer_, envs_.part(index, lanes_.size()), rows,
        items_.empty() ? std::span<ItemLists>()
                       : std::span(items_).subspan(envs.first * options.agents, envs.count * options.agents));
  });
}

Dataset Collector::collect() {
  Zone zone(Activity::learning, "collect");
  const std::size_t teams = std::min(lanes_.size(), threads_.size());
  threads_.for_each(teams, [&](std::size_t team, std::size_t) {
    const Range own = Range{0, lanes_.size()}.part(team, teams);
    Lane::collect(std::span(lanes_).subspan(own.first, own.count));
  });
  zone.next(Activity::learning, "advantages");
  const float reward_scale = options_.normalize_rewards ? update_reward_scale() : 1;
  if (!options_.teacher)
    threads_.for_each(lanes_.size(),
                      [&](std::size_t index, std::size_t) { lanes_[index]->estimate_advantages(reward_scale); });
  zone.next(Activity::learning, "episodes");
  record_episodes();
  for (const auto& lane : lanes_)
    std::copy_n(lane->lengths().begin(), lane->slots().count, &lengths_[lane->slots().first - slots_.first]);
  return rollout_;
}

void Collector::meet(const Pool::Member& member, double own_rating) {
  const Zone zone(Activity::inference, "load rival");
  threads_.for_each(lanes_.size(),
                    [&](std::size_t index, std::size_t) { lanes_[index]->opponents().meet(member, own_rating); });
}

PoolGames Collector::pool_games() const {
  PoolGames all;
  for (const PoolGames& each :
       collective_.ranks().gathered(in_env_order(lanes_, [](Lane& lane) { return lane.opponents().games(); })))
    all = {all.count + each.count, all.score + each.score, all.expected + each.expected};
  return all;
}

void Collector::enter_stage(const Stage& stage) {
  const bool changed = std::exchange(stage_number_, stage.number) != stage.number;
  const std::uint64_t seed =
      generator(seed_, static_cast<std::uint64_t>(stage.number), Purpose::curriculum_stages).bits();
  threads_.for_each(lanes_.size(), [&](std::size_t index, std::size_t) {
    if (changed) lanes_[index]->change_env(*stage.env, seed);
    lanes_[index]->count_successes_from(stage.success);
  });
}

template <typename OfSlot>
Moments Collector::merge_slots(const OfSlot& of_slot) {
  auto lane = lanes_.begin();
  return collective_.merge(slots_.count, [&](std::size_t own) {
    const std::size_t slot = slots_.first + own;
    if (slot == (*lane)->slots().end()) ++lane;
    return of_slot(**lane, slot - (*lane)->slots().first);
  });
}

float Collector::update_reward_scale() {
  discounted_returns_.merge(merge_slots([](const Lane& lane, std::size_t row) { return lane.return_moments(row); }));
  return static_cast<float>(1 / std::sqrt(discounted_returns_.variance() + Normalizer::variance_floor));
}

void Collector::update_normalizer() {
  const Zone zone(Activity::learning, "normalizer");
  if (!normalizer_.enabled()) return;
  std::vector<Moments> own(normalizer_.moments().size());
  for (const auto& lane : lanes_) {
    for (std::size_t row = 0; row < lane->slots().count; ++row) {
      for (std::size_t i = 0; i < own.size(); ++i) own[i].merge(lane->observation_moments(row, i));
    }
  }
  const std::vector<Moments> all = collective_.ranks().gathered(own);
  for (std::size_t i = 0; i < all.size(); ++i) normalizer_.merge(i % own.size(), all[i]);
}

Moments Collector::target_moments() {
  return merge_slots([](const Lane& lane, std::size_t row) { return lane.target_moments(row); });
}

void Collector::record_episodes() {
  finished_.clear();
  for (const auto& lane : lanes_) finished_.insert(finished_.end(), lane->finished().begin(), lane->finished().end());
  finished_ = collective_.ranks().gathered(finished_);
  std::sort(finished_.begin(), finished_.end(),
            [](const auto& a, const auto& b) { return std::tie(a.step, a.slot) < std::tie(b.step, b.slot); });
  // More lanes keep more episodes between them, so only the last are the same however envs are split.
  const std::size_t kept = std::min(finished_.size(), RecentEpisodes::capacity);
  std::array<double, 3> counts{};
  auto& [ended, successes, actions] = counts;
  for (const auto& lane : lanes_) {
    ended += static_cast<double>(lane->finished_count());
    successes += static_cast<double>(lane->successes());
    actions += static_cast<double>(lane->actions_taken());
  }
  collective_.ranks().add_up(counts);
  success_counts_ = {static_cast<std::int64_t>(ended), static_cast<std::int64_t>(successes)};
  actions_taken_ = static_cast<std::size_t>(actions);
  episodes_.skip(static_cast<std::size_t>(ended) - kept);
  for (const Lane::Finished& finished : std::span(finished_).last(kept)) episodes_.add(finished.episode);
}

void Collector::save(Archive& archive) const {
  put_normalizer(archive, normalizer_);
  episodes_.save(archive);
  const auto [count, mean, squares] = discounted_returns_;
  archive.put("rewards.moments", std::array{count, mean, squares});
  collective_.ranks().put_shared(archive, "envs.records", env_records(lanes_));
  for_each_carried(options_, [&](const char* name, const auto& array_of) {
    collective_.ranks().put_shared(archive, name, in_env_order(lanes_, array_of));
  });
}

void Collector::load(const Archive& archive) {
  const EnvInfo& env = lanes_[0]->envs().info();
  normalizer_ = get_normalizer(archive, env.spec.observation);
  episodes_.load(archive);
  std::array<double, 3> moments{};
  archive.get("rewards.moments", moments);
  discounted_returns_ = {moments[0], moments[1], moments[2]};

  std::vector<char> records = env_records(lanes_);
  collective_.ranks().get_shared(archive, "envs.records", records, options_.envs);
  const std::size_t size = records.size() / envs_.count;
  for (const auto& lane : lanes_)
    lane->envs().load(
        {&records[(lane->slots().first - slots_.first) / env.agents * size], lane->slots().count / env.agents * size});
  for_each_carried(options_, [&](const char* name, const auto& array_of) {
    auto all = in_env_order(lanes_, array_of);
    collective_.ranks().get_shared(archive, name, all, options_.envs);
    const std::size_t each = all.size() / slots_.count;
    for (const auto& lane : lanes_)
      std::copy_n(&all[(lane->slots().first - slots_.first) * each], lane->slots().count * each,
                  array_of(*lane).begin());
  });
  for (const auto& lane : lanes_) {
    if (!env.resumes_exactly()) lane->forget_episodes();
  }
}

}  // namespace rollick
