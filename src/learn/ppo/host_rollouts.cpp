#include "learn/ppo/host_rollouts.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/zones.h"
#include "learn/ppo/worker.h"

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

/// The threads step one group's envs while a GPU acts for the other.
constexpr std::size_t most_groups = 2;

class HostRollouts final : public RolloutBuffer {
 public:
  HostRollouts(const PpoOptions& options, const LearnerContext& context, Backend& backend, Collective& collective,
               Normalizer first_normalizer)
      : RolloutBuffer(options, context, collective, std::move(first_normalizer)),
        backend_(backend),
        columns_(options.columns_for(context.env.info())),
        slots_(slots_of(context.ranks.share_of(options.envs), options.agents)),
        rollout_(slots_.count * options.horizon, columns_.count, Matrix::Rows::tight),
        items_(context.env.info().item_tokens > 0 ? slots_.count : 0),
        collector_(
            context, options.envs,
            context.threads.size() * (shares_batches(context.env.info(), *context.devices.acting) ? most_groups : 1),
            [&](const EnvBatch& batch) {
              Range own = slots_of(batch.indices, options.agents);
              own.first -= slots_.first;
              return std::make_unique<PpoWorker>(
                  options, context, backend, normalizer(), batch,
                  rollout_.view().row_range({own.first * options.horizon, own.count * options.horizon}),
                  items_.empty() ? std::span<ItemLists>() : std::span(items_).subspan(own.first, own.count));
            }) {
    if (shares_batches(context.env.info(), *context.devices.acting)) make_groups(context.env.info());
  }

  void shuffle(Shuffler& shuffler) override {
    shuffler.shuffle(lengths_, rollout_.view().column_range({columns_.advantage, 1}));
  }
  Dataset rows() const override { return rollout_; }

  std::optional<double> mean_items(const NetworkSpec& network) const override {
    const Dataset all = rollout_;
    double items = network.mean_entities({all.data, slots_.count, all.columns, options_.horizon * all.stride});
    for (const ItemLists& lists : items_)
      items += static_cast<double>(lists.view().count()) / static_cast<double>(all.rows);
    return items;
  }

  bool observations_differ() const override {
    const float* first = nullptr;
    for (std::size_t slot = 0; slot < lengths_.size(); ++slot) {
      for (std::size_t index = 0; index < lengths_[slot]; ++index) {
        const float* row = rollout_[slot * options_.horizon + index];
        if (first == nullptr) first = row;
        if (std::memcmp(row, first, columns_.observation.count * sizeof(float)) != 0) return true;
      }
    }
    return false;
  }

  RewardStatistics own_reward_statistics() const override { return merged(&PpoWorker::reward_statistics); }

  void enter_stage(const Stage& stage) override {
    const std::optional<std::uint64_t> seed = new_seed_for(stage);
    collector_.for_each([&](PpoWorker& worker) {
      const EnvBatch batch{worker.envs().indices(), seed.value_or(0), Purpose::training_envs};
      if (seed) worker.replace_envs([&] { return stage.env->make(batch); });
      worker.log.least_success = stage.success;
    });
  }

  SuccessCounts success_counts() const override { return collector_.success_counts(); }
  const RecentEpisodes& episodes() const override { return collector_.episodes(); }
  RolloutWorker* lend_worker() override { return &collector_.lend_worker(); }

  void set_opponent(const Pool::Member& member, double own_rating) override {
    const Zone zone(Activity::inference, "load opponent");
    for (const RolloutWorker::Group& group : groups_) group.batch->set_parameters(1, member.parameters);
    collector_.for_each([&](PpoWorker& worker) { worker.opponents().set_opponent(member, own_rating); });
  }

  PoolGames pool_games() const override {
    PoolGames all;
    for (const PoolGames& each : collective_.ranks().gathered(
             collector_.in_env_order([](PpoWorker& worker) { return worker.opponents().games(); })))
      all = {all.count + each.count, all.score + each.score, all.expected + each.expected};
    return all;
  }

 private:
  void make_groups(const EnvInfo& env) {
    const NetworkSpec network = options_.network_for(env);
    const std::vector<float> parameters = backend_.parameters();
    groups_.resize(std::min(most_groups, collector_.workers().size()));
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      const Range own = Range{0, collector_.workers().size()}.part(index, groups_.size());
      const std::span workers = std::span(collector_.workers()).subspan(own.first, own.count);
      std::vector<BatchPart> parts = batch_parts(options_, env, network, parameters);
      for (const auto& worker : workers) {
        groups_[index].workers.push_back(worker.get());
        for (std::size_t part = 0; part < parts.size(); ++part) {
          SharedRows& shared = worker->shared_rows()[part];
          shared.part = part;
          shared.rows.first = std::exchange(parts[part].rows, parts[part].rows + shared.rows.count);
        }
      }
      groups_[index].batch = backend_.shared_batch(parts);
      for (const auto& worker : workers) {
        for (SharedRows& shared : worker->shared_rows()) shared.batch = groups_[index].batch.get();
      }
    }
  }

  /// Merges `of_slot(worker, slot)` in the order of the slots, so that the result does not depend on the workers.
  template <typename OfSlot, typename Sums = std::decay_t<std::invoke_result_t<OfSlot, const PpoWorker&, std::size_t>>>
  Sums merged(const OfSlot& of_slot) const {
    Sums all;
    for (const auto& worker : collector_.workers()) {
      for (std::size_t slot = 0; slot < worker->rows().count; ++slot) all.merge(std::invoke(of_slot, *worker, slot));
    }
    return all;
  }

  std::size_t step_envs() override {
    collector_.collect(options_.horizon, groups_);
    std::size_t actions = 0;
    for (const auto& worker : collector_.workers()) actions += worker->actions_taken();
    return actions;
  }

  void center_rewards(RewardBaseline baseline) override {
    collector_.for_each([&](PpoWorker& worker) { worker.center_rewards(baseline); });
  }

  void finish_rows(float reward_scale) override {
    if (!options_.teacher) collector_.for_each([&](PpoWorker& worker) { worker.estimate_advantages(reward_scale); });
    lengths_ = collector_.in_env_order([](PpoWorker& worker) { return worker.lengths(); });
    backend_.set_dataset(rollout_);
    backend_.set_items(items_, options_.horizon);
  }

  Moments own_return_moments() const override { return merged(&PpoWorker::return_moments); }
  Moments own_target_moments() const override { return merged(&PpoWorker::target_moments); }

  std::vector<Moments> own_observation_moments() const override {
    std::vector<Moments> own(normalizer().moments().size());
    for (const auto& worker : collector_.workers()) {
      for (std::size_t slot = 0; slot < worker->rows().count; ++slot) {
        for (std::size_t i = 0; i < own.size(); ++i) own[i].merge(worker->observation_moments(slot, i));
      }
    }
    return own;
  }

  void save_envs(Archive& archive) const override {
    for_each_carried(options_,
                     [&](const char* name, const auto& array_of) { collector_.save_array(archive, name, array_of); });
    collector_.save(archive);
  }

  void load_envs(const Archive& archive) override {
    for_each_carried(options_,
                     [&](const char* name, const auto& array_of) { collector_.load_array(archive, name, array_of); });
    collector_.load(archive);
  }

  Backend& backend_;
  RolloutColumns columns_;
  Range slots_;
  Matrix rollout_;
  std::vector<ItemLists> items_;
  Collector<PpoWorker> collector_;
  std::vector<RolloutWorker::Group> groups_;
};

}  // namespace

std::unique_ptr<RolloutBuffer> make_host_rollouts(const PpoOptions& options, const LearnerContext& context,
                                                  Backend& backend, Collective& collective, Normalizer normalizer) {
  return std::make_unique<HostRollouts>(options, context, backend, collective, std::move(normalizer));
}

}  // namespace rollick
