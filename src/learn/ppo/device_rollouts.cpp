#include "learn/ppo/device_rollouts.h"

#include <algorithm>
#include <utility>

#include "core/zones.h"
#include "learn/collect/collector.h"
#include "learn/ppo/device_envs.h"
#include "policy/actor.h"

namespace rollick {
namespace {

/// A Collector's one worker. Its arrays are a copy of the device's, which is brought up to date for a checkpoint.
class DeviceWorker {
 public:
  DeviceWorker(const PpoOptions& options, EnvBackend& backend, const EnvSource& env, const EnvBatch& batch)
      : options_(options), backend_(backend), indices_(batch.indices) {
    for (std::size_t row = indices_.first; row < indices_.end(); ++row)
      state_.action_randoms.push_back(generator(batch.seed, row, Purpose::training_actions));
    replace_envs(env, batch.seed);
  }

  /// The host resets the new envs, once. Only the generators of the actions go on.
  void replace_envs(const EnvSource& env, std::uint64_t seed) {
    if (envs_) download();
    envs_.reset();
    const EnvInfo info = env.info();
    std::vector<std::string> outputs = Actor::outputs_for(info.spec.actions);
    outputs.emplace_back("value");
    envs_ = backend_.make_envs({*env.native(), info, indices_, options_.horizon, outputs, options_.action_map,
                                options_.gamma, options_.lambda});
    state_.episode_returns.assign(indices_.count, 0);
    state_.episode_lengths.assign(indices_.count, 0);
    state_.discounted_returns.assign(indices_.count, 0);
    load_envs(env.make({indices_, seed, Purpose::training_envs})->save());
  }

  DeviceEnvs::Statistics collect(const Normalizer& normalizer) {
    const Zone zone(Activity::inference, "rollout on the device");
    DeviceEnvs::Statistics seen = envs_->collect(normalizer, log.least_success);
    for (const auto& [step, env, episode] : seen.last_episodes) log.add(step + 1, indices_.first + env, episode);
    log.set_counts(seen.counts);
    add_to_counter(counters::inference_batches, static_cast<double>(options_.horizon));
    add_to_counter(counters::inference_rows, static_cast<double>(options_.horizon * indices_.count));
    return seen;
  }

  DeviceEnvs& envs() { return *envs_; }
  void download() { state_ = envs_->state(); }

  std::string save_envs() const { return state_.records; }
  void load_envs(std::string_view records) {
    state_.records = records;
    envs_->restore(state_);
  }

  std::span<Random> randoms() { return state_.action_randoms; }
  std::span<double> episode_returns() { return state_.episode_returns; }
  std::span<std::int64_t> episode_lengths() { return state_.episode_lengths; }
  std::span<double> discounted_returns() { return state_.discounted_returns; }

  EpisodeLog log;

 private:
  const PpoOptions& options_;
  EnvBackend& backend_;
  Range indices_;
  std::unique_ptr<DeviceEnvs> envs_;
  DeviceEnvs::State state_;
};

class DeviceRollouts final : public RolloutBuffer {
 public:
  DeviceRollouts(const PpoOptions& options, const LearnerContext& context, Backend& backend, Collective& collective,
                 Normalizer first_normalizer)
      : RolloutBuffer(options, context, collective, std::move(first_normalizer)),
        collector_(context, options.envs, 1,
                   [&](const EnvBatch& batch) {
                     return std::make_unique<DeviceWorker>(options, dynamic_cast<EnvBackend&>(backend), context.env,
                                                           batch);
                   }),
        worker_(*collector_.workers()[0]) {
    lengths_.assign(context.ranks.share_of(options.envs).count, static_cast<std::uint32_t>(options.horizon));
  }

  void shuffle(Shuffler& shuffler) override {
    shuffler.shuffle(lengths_, {});
    const Zone zone(Activity::learning, "measure advantages");
    shuffler.set_moments(worker_.envs().measure_advantages(
        options_.minibatches(), [&shuffler](std::size_t index) { return shuffler.minibatch(index); }));
  }

  Dataset rows() const override { return worker_.envs().rows(); }

  bool observations_differ() const override {
    return std::ranges::any_of(seen_.observations, [](const Moments& each) { return each.squares > 0; });
  }

  RewardStatistics own_reward_statistics() const override { return seen_.rewards; }

  void enter_stage(const Stage& stage) override {
    if (const std::optional<std::uint64_t> seed = new_seed_for(stage)) worker_.replace_envs(*stage.env, *seed);
    worker_.log.least_success = stage.success;
  }

  SuccessCounts success_counts() const override { return collector_.success_counts(); }
  const RecentEpisodes& episodes() const override { return collector_.episodes(); }

 private:
  std::size_t step_envs() override {
    collector_.collect_with([this](DeviceWorker& worker, std::size_t) { seen_ = worker.collect(normalizer()); });
    return lengths_.size() * options_.horizon;
  }

  void center_rewards(RewardBaseline baseline) override { seen_.returns = worker_.envs().center_rewards(baseline); }

  void finish_rows(float reward_scale) override {
    targets_ = worker_.envs().estimate_advantages(reward_scale,
                                                  options_.normalize_rewards ? options_.reward_limit() : INFINITY);
  }

  Moments own_return_moments() const override { return seen_.returns; }
  Moments own_target_moments() const override { return targets_; }
  std::vector<Moments> own_observation_moments() const override { return seen_.observations; }

  void save_envs(Archive& archive) const override {
    worker_.download();
    collector_.save_array(archive, "envs.discounted_returns", std::mem_fn(&DeviceWorker::discounted_returns));
    collector_.save(archive);
  }

  void load_envs(const Archive& archive) override {
    collector_.load_array(archive, "envs.discounted_returns", std::mem_fn(&DeviceWorker::discounted_returns));
    collector_.load(archive);
  }

  Collector<DeviceWorker> collector_;
  DeviceWorker& worker_;
  DeviceEnvs::Statistics seen_;
  Moments targets_;
};

}  // namespace

std::string device_obstacle(const PpoOptions& options, const EnvSource& env) {
  if (options.teacher) return "distillation steps its envs on the CPU";
  if (!env.for_device()) return env.info().name + " has no step for a device; docs/gpus.md lists the envs that have";
  if (options.action_map.squash) return "squashed actions need their envs on the CPU";
  if (options.state_size > 0) return "a network with a GRU needs its envs on the CPU";
  return {};
}

std::unique_ptr<RolloutBuffer> make_device_rollouts(const PpoOptions& options, const LearnerContext& context,
                                                    Backend& backend, Collective& collective, Normalizer normalizer) {
  return std::make_unique<DeviceRollouts>(options, context, backend, collective, std::move(normalizer));
}

}  // namespace rollick
