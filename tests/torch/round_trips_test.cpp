// How often the host and a GPU deal with each other, counted on the mock.

#include <gtest/gtest.h>

#include "core/profiler.h"
#include "learn/muzero/muzero.h"
#include "support/targets.h"
#include "support/test_envs.h"
#include "torch/mock_gpu.h"
#include "torch/small_ppo.h"

namespace rollick {
namespace {

constexpr const char* with_a_pool = "selfplay.share=0.5 selfplay.every=1";

using Calls = std::map<std::string, int>;

/// The calls in one iteration, once all graphs are captured.
Calls calls_of(Learning& learning) {
  learning.iterate(3);
  MockGpuCounts& counts = mock_gpu_counts();
  const std::map<std::string, std::atomic<int>*> counters{
      {"uploads", &counts.uploads},     {"downloads", &counts.downloads}, {"replays", &counts.replays},
      {"operators", &counts.operators}, {"waits", &counts.waits},         {"marks", &counts.marks},
      {"queues", &counts.queues},       {"captures", &counts.captures},   {"blocking", &counts.blocking_transfers}};
  for (const auto& [name, counter] : counters) *counter = 0;
  learning.iterate(1);
  Calls calls;
  for (const auto& [name, counter] : counters) calls[name] = *counter;
  return calls;
}

/// What 16 more steps add to an iteration that has one minibatch.
Calls calls_for_16_steps(const std::function<EnvSource()>& env, const Devices& devices, std::size_t envs,
                         std::size_t threads, const std::string& more = "") {
  Calls added;
  for (const std::size_t horizon : {16U, 32U}) {
    Learning ppo = small_ppo(env(), devices,
                             "ppo.envs=" + std::to_string(envs) + " ppo.horizon=" + std::to_string(horizon) +
                                 " ppo.minibatch=" + std::to_string(envs * horizon) + " " + more,
                             threads);
    for (const auto& [name, count] : calls_of(ppo)) added[name] = count - added[name];
  }
  std::erase_if(added, [](const auto& each) { return each.second == 0; });
  return added;
}

const Calls two_trips_a_step{{"uploads", 32}, {"replays", 32}, {"downloads", 32}, {"waits", 32}};

TEST(RoundTrips, AStepIsTwoBatchesHoweverManyEnvsAndThreads) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const auto env = [] { return source_of(Counter{.length = 5}); };
  for (const auto& [envs, threads] : {std::pair{4U, 1U}, {64U, 1U}, {64U, 8U}})
    EXPECT_EQ(calls_for_16_steps(env, {.acting = gpu.get()}, envs, threads), two_trips_a_step)
        << envs << " " << threads;
}

TEST(RoundTrips, TimeLimitsAddOneBatchForEachStretchOfThatLength) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const auto env = [] { return source_of(Counter{.max_steps = 16}); };
  for (const auto& [envs, threads] : {std::pair{4U, 1U}, {64U, 8U}}) {
    EXPECT_EQ(calls_for_16_steps(env, {.acting = gpu.get()}, envs, threads),
              (Calls{{"uploads", 34}, {"replays", 34}, {"downloads", 34}, {"waits", 34}}));
  }
}

TEST(RoundTrips, OpponentsGoInTheSameBatches) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const auto env = [] { return built_in("tic-tac-toe", {}); };
  for (const std::size_t threads : {1U, 4U})
    EXPECT_EQ(calls_for_16_steps(env, {.acting = gpu.get()}, 16, threads, with_a_pool), two_trips_a_step);
}

TEST(RoundTrips, AnIterationOfSelfPlayMakesNoStreamAndNoGraph) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  Learning ppo = small_ppo(built_in("tic-tac-toe", {}), {.acting = gpu.get()}, with_a_pool, 2);
  Learning muzero(
      make_muzero(), built_in("tic-tac-toe", {}),
      "muzero.envs=1 muzero.horizon=4 muzero.minibatch=8 search.simulations=2 network.hidden=[8] network.latent=8", 1,
      1, {.acting = gpu.get()});
  for (Learning* learning : {&ppo, &muzero}) {
    learning->iterate(8);
    const Calls calls = calls_of(*learning);
    EXPECT_GT(calls.at("replays"), 0);
    EXPECT_EQ(calls.at("queues"), 0);
    EXPECT_EQ(calls.at("captures"), 0);
  }
}

TEST(RoundTrips, TheProfilerTimesOneBatchInSixteen) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  Profiler profiler(1);
  const auto env = [] { return source_of(Counter{.length = 5}); };
  // One trip of each group has two marks for its upload, its pass and its download.
  EXPECT_EQ(calls_for_16_steps(env, {.acting = gpu.get()}, 4, 1)["marks"], 2 * 2 * 3);
}

TEST(RoundTrips, OneGroupsEnvsStepWhileTheOthersBatchIsUnderWay) {
  struct Watching : Counter {
    Outcome step(State& state, int action, Random& random) const {
      ++(*seen)[mock_gpu_counts().downloads_under_way > 0 ? 1 : 0];
      return Counter::step(state, action, random);
    }
    std::shared_ptr<std::array<int, 2>> seen = std::make_shared<std::array<int, 2>>();
  };
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const Watching env{{.length = 5}};
  small_ppo(source_of(env), {.acting = gpu.get()}).iterate(1);
  EXPECT_EQ(*env.seen, (std::array{3, 6 * 16 - 3}));  // Nothing is left to overlap with the second group's last step.
}

TEST(RoundTrips, SharedBatchesGiveWhatEachThreadWouldOnTheCpu) {
  const std::unique_ptr<Device> gpu = make_mock_gpu({"fp32"});
  const std::vector<std::pair<EnvSource, std::string>> tasks{
      {built_in("tic-tac-toe", {}), with_a_pool},
      {built_in("cartpole", {"env.max_steps=7"}), "network.normalize_observations=true"},
      {built_in("cartpole", {"env.max_steps=7"}), "network.architecture=gru network.width=4"}};
  for (const auto& [env, more] : tasks) {
    Learning native = small_ppo(env, {}, more);
    Learning shared = small_ppo(env, {.acting = gpu.get()}, more, 2);
    const auto expected = native.iterate(4);
    for (const auto& [name, value] : shared.iterate(4))
      EXPECT_NEAR(value, expected.at(name), 1e-3) << name << " with " << more;
  }
}

TEST(RoundTrips, ARolloutOnTheDeviceIsOneGraphAndSendsBackOnlyStatistics) {
  const std::unique_ptr<Device> gpu = make_mock_gpu();
  const Devices all{gpu.get(), gpu.get(), gpu.get(), true};
  const auto env = [] { return built_in("cartpole", {"env.max_steps=5"}); };
  for (const std::size_t envs : {4U, 64U}) EXPECT_EQ(calls_for_16_steps(env, all, envs, 2), Calls());

  Learning ppo = small_ppo(env(), all, "ppo.envs=256 ppo.minibatch=4096 ppo.epochs=1");
  const Calls calls = calls_of(ppo);
  EXPECT_EQ(calls.at("replays"), 3);  // The rollout, the gradient and Adam.
  EXPECT_EQ(calls.at("blocking"), 0);
  Profiler profiler(1);
  ppo.iterate(1);
  EXPECT_LT(profiler.profile().counters.at(downloaded_bytes), 4096);
}

}  // namespace
}  // namespace rollick
