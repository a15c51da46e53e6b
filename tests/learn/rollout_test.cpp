#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "learn/ppo/rollout_buffer.h"
#include "learn/ppo/shuffler.h"
#include "nn/native/native.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

/// A rollout buffer with an untrained network.
struct Rig {
  Rig(EnvSource source, PpoOptions given, const Normalizer& normalizer = {})
      : env(std::move(source)),
        options(std::move(given)),
        columns(env.info()),
        network(actor_critic(options.network, env.info().spec)),
        backend(native::make_backend(network, initial_parameters(network, 3), threads, collective)),
        rollouts(make_rollout_buffer(options, {env, threads}, *backend, collective, normalizer)) {}

  Dataset collect() const {
    rollouts->collect();
    return rollouts->rows();
  }

  /// The network's first `output` for this input.
  float output(const std::string& name, std::vector<float> input) const {
    std::vector<float> values(16);
    backend->inference({name})->run({input.data(), 1, input.size(), input.size()},
                                    {values.data(), values.size(), 1, 1});
    return values[0];
  }

  EnvSource env;
  PpoOptions options;
  RolloutColumns columns;
  NetworkSpec network;
  ThreadPool threads{1};
  Collective collective{threads};
  std::unique_ptr<Backend> backend;
  std::unique_ptr<RolloutBuffer> rollouts;
};

/// With lambda 0, a value target is the reward plus the discounted value of what follows.
PpoOptions one_step_targets(std::size_t horizon, bool shared = false) {
  return {.envs = 2, .horizon = horizon, .gamma = 0.5, .lambda = 0, .network = {.shared = shared}};
}

TEST(Rollout, ATimeLimitBootstrapsFromTheNormalisedFinalObservation) {
  for (const bool shared : {false, true}) {
    Rig rig(source_of(Counter{.max_steps = 3}), one_step_targets(4, shared), Normalizer({{10, 1, 160}}));
    const Dataset rollout = rig.collect();
    const auto value = [&](float count) { return rig.output("value", {(count - 1) / 4}); };
    ASSERT_GT(std::abs(value(3) - rig.output("value", {3})), 0.01);
    ASSERT_GT(std::abs(value(3) - value(0)), 0.01);
    EXPECT_NEAR(rollout[4 + 1][rig.columns.value], value(1), 1e-6);
    EXPECT_NEAR(rollout[4 + 1][rig.columns.value_target], 2 + 0.5 * value(2), 1e-6);
    EXPECT_NEAR(rollout[4 + 2][rig.columns.value_target], 3 + 0.5 * value(3), 1e-6);
  }
}

/// A Counter that sits out every other step, and is paid in that one.
struct Turns final : BatchedEnv {
  struct Batch final : VecEnv {
    using VecEnv::VecEnv;
    std::string save() const override { return {}; }
    void load(std::string_view /*records*/) override {}
    void write_observations(EnvBuffers& out) override {
      for (std::size_t row = 0; row < rows(); ++row) {
        out.observations[row][0] = static_cast<float>(calls >> 1);
        out.acting[row] = calls % 2 == 0 ? 1 : 0;
      }
    }
    void advance(ConstMatrixView /*actions*/, EnvBuffers& out) override {
      std::fill(out.rewards.begin(), out.rewards.end(), ++calls % 2 == 0 ? 10.0F : 1.0F);
      write_observations(out);
    }
    int calls = 0;
  };

  EnvInfo info() const override { return {.name = {}, .spec = Counter{}.spec(), .may_idle = true}; }
  std::size_t state_size() const override { return 0; }
  std::unique_ptr<VecEnv> make(EnvInfo given, const EnvBatch& batch) const override {
    return std::make_unique<Batch>(std::move(given), batch.indices);
  }
};

TEST(Rollout, IdleStepsAreLeftOutAndTheirRewardsGoToTheLastAction) {
  for (const std::size_t horizon : {4U, 5U}) {  // In the second, the last action's outcome is not known yet.
    EnvSource turns({"turns", make_fixed_builder({.batched = std::make_shared<Turns>()})});
    turns.finalize();
    Rig rig(std::move(turns), one_step_targets(horizon));
    const Dataset rollout = rig.collect();
    EXPECT_EQ(rig.rollouts->lengths()[1], 2U);
    for (std::size_t index = 0; index < 2; ++index) {
      const double next_value = rig.output("value", {static_cast<float>(index + 1)});
      EXPECT_NEAR(rollout[horizon + index][rig.columns.value_target], 11 + 0.5 * next_value, 1e-5);
    }
  }
}

TEST(Rollout, TerminationNeverBootstrapsEvenAtTheTimeLimit) {
  for (const int max_steps : {0, 3}) {
    Rig rig(source_of(Counter{.length = 3, .max_steps = max_steps}), one_step_targets(4));
    EXPECT_NEAR(rig.collect()[2][rig.columns.value_target], 3, 1e-6);
  }
}

TEST(Rollout, TheLastStepBootstrapsEvenWhenItIsTheOnlyOne) {
  Rig rig(source_of(Counter{}), one_step_targets(1));
  for (const float count : {1.0F, 2.0F}) {
    EXPECT_NEAR(rig.collect()[1][rig.columns.value_target], count + 0.5 * rig.output("value", {count}), 1e-6);
  }
}

TEST(Rollout, KeepsTheUnclippedSampleWhileTheEnvGetsAClippedOne) {
  Rig rig(source_of(Aim{.bound = 0.1F}), {.envs = 1, .horizon = 200});
  const Dataset rollout = rig.collect();
  Moments samples;
  for (std::size_t row = 0; row < rollout.rows; ++row) samples.add(rollout[row][rig.columns.action.first]);
  EXPECT_NEAR(samples.variance(), 1, 0.3);
}

TEST(Rollout, RewardsAreScaledForLearningButCountedRaw) {
  PpoOptions options = one_step_targets(6);
  options.normalize_rewards = true;
  Rig rig(source_of(Counter{.length = 3}), options);
  const Dataset rollout = rig.collect();
  Moments discounted;
  for (const double value : {1.0, 2.5, 4.25}) discounted.add(value);
  EXPECT_NEAR(rollout[2][rig.columns.value_target], 3 / std::sqrt(discounted.variance()), 1e-5);
  EXPECT_EQ(rig.rollouts->episodes().summary().mean_return, 6);
  EXPECT_EQ(rig.rollouts->episodes().summary().mean_length, 3);
}

TEST(Rollout, TheNormaliserLearnsFromRawObservationsOnlyWhenAsked) {
  Rig rig(source_of(Counter{}), one_step_targets(5), Normalizer(std::vector<Moments>(1)));
  for (const double seen : {0, 10}) {
    rig.collect();
    EXPECT_EQ(rig.rollouts->normalizer().moments()[0].count, seen);
    rig.rollouts->update_normalizer();
  }
  EXPECT_NEAR(rig.rollouts->normalizer().moments()[0].mean, 4.5, 1e-12);
  EXPECT_NEAR(rig.rollouts->normalizer().moments()[0].variance(), 8.25, 1e-12);
}

TEST(RecentEpisodes, AveragesTheLastHundred) {
  RecentEpisodes episodes;
  EXPECT_FALSE(episodes.summary().mean_return);
  for (int i = 1; i <= 250; ++i) {
    episodes.add({static_cast<double>(i), 1});
    EXPECT_EQ(episodes.summary().count, i);
    EXPECT_EQ(episodes.summary().mean_return, (std::max(1, i - 99) + i) / 2.0);
  }
}

TEST(Shuffler, DealsEveryRowOnceAnEpochWithAShareOfEachShard) {
  Rig rig(source_of(Counter{}), {.envs = 5, .horizon = 7, .minibatch = 9, .shards = 2});
  Shuffler shuffler(rig.options, {rig.env, rig.threads}, rig.collective);
  const Dataset rollout = rig.collect();
  std::set<std::vector<std::uint32_t>> orders;
  for (int epoch = 0; epoch < 3; ++epoch) {
    shuffler.shuffle(rig.rollouts->lengths(), rollout.column_range({rig.columns.advantage, 1}));
    std::vector<std::uint32_t> order;
    for (std::size_t index = 0; index < 4; ++index) {
      const Minibatch shares = shuffler.minibatch(index);
      Moments advantages;
      for (std::size_t shard = 0; shard < 2; ++shard) {
        EXPECT_NEAR(static_cast<double>(shares[shard].size()), shard == 0 ? 3.5 : 5.25, 0.9);
        for (const std::uint32_t row : shares[shard]) {
          EXPECT_EQ(row < 14, shard == 0);
          advantages.add(rollout[row][rig.columns.advantage]);
          order.push_back(row);
        }
      }
      EXPECT_NEAR(shuffler.moments({index, 1}).mean, advantages.mean, 1e-4);
      EXPECT_NEAR(shuffler.moments({index, 1}).variance(), advantages.variance(), 1e-3);
    }
    EXPECT_EQ(order.size(), 35U);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), 35U);
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 3U);
}

}  // namespace
}  // namespace rollick
