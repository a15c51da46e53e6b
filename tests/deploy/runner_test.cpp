#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "deploy/batch_limit.h"
#include "policy/actor.h"
#include "rollick/c_runner.h"
#include "support/errors.h"
#include "support/policies.h"

// The sanitizers replace these themselves. On Windows, a program cannot replace them for a DLL.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(_WIN32)
#define ROLLICK_COUNTS_ALLOCATIONS
namespace {
std::atomic<long> allocations = 0;
}

// NOLINTBEGIN(misc-new-delete-overloads): the library's own delete is free.
void* operator new(std::size_t size) { return ::operator new (size, std::align_val_t{16}); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, rollick::round_up(size + 1, unit));
}
// NOLINTEND(misc-new-delete-overloads)
#endif

namespace rollick {
namespace {

Policy wide_policy(std::uint64_t seed) {
  Random random(seed);
  return random_policy({.hidden = {200, 200}, .activation = "relu"}, random, 40);
}

void expect_near(std::span<const float> actual, std::span<const float> expected) {
  for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-4);
}

TEST(Runner, ActsAsTrainingDoesWithEveryBodyAndPrecision) {
  Random random(3);
  for (const std::string& kind : body_kinds) {
    for (const Precision precision : {Precision::fp32, Precision::fp16, Precision::int8}) {
      SCOPED_TRACE(kind + " " + name_of(precision));
      const Policy policy = rounded(random_policy(random_network(kind, random), random), precision);
      const Runner runner = runner_of(serialize(policy));
      Actor actor(policy, policy.spaces, 1);
      std::vector<float> state(runner.state_size());
      for (int step = 0; step < 10; ++step) {
        ActRequest request(runner, random);
        std::fill_n(request.observation.begin(), request.observation.size() * static_cast<std::size_t>(step) / 9, 0.0F);
        request.state = state;
        request.send_to(runner);
        const std::vector<float> mask(request.mask.begin(), request.mask.end());
        Matrix observation(1, request.observation.size());
        std::ranges::copy(request.observation, observation[0]);
        actor.act(observation, {mask.data(), 1, mask.size(), mask.size()}, {});
        actor.commit_states();
        std::ranges::copy(actor.states(), state.begin());
        expect_near(request.action, actor.actions().row(0));
        expect_near(request.state, state);
      }
      EXPECT_EQ(runner.latency().calls, 10);
    }
  }
}

TEST(Runner, AllocatesNothingFromItsFirstCall) {
#ifdef ROLLICK_COUNTS_ALLOCATIONS
  Random random(4);
  for (const std::string& kind : body_kinds) {
    const long at_first = allocations;
    const Runner runner =
        runner_of(serialize(rounded(random_policy(random_network(kind, random), random), Precision::int8)));
    const Batcher batcher(runner);
    ActRequest request(runner, random);
    const long before = allocations;
    request.send_to(runner);
    request.send_to(batcher);
    EXPECT_EQ(allocations, before) << kind;
    EXPECT_GT(before, at_first);
  }
#else
  GTEST_SKIP() << "this build cannot replace the allocator";
#endif
}

TEST(Runner, TakesBytesAsBytesOrAmongItsFloats) {
  Random random(5);
  const EnvSpec spaces{{Field::bytes("screen", {2, 7, 7}), Field::real("speed", {-1}, {1})},
                       ActionSpace::box({-99}, {99})};
  Sample sample{actor_critic({.body = {.architecture = "conv"}}, spaces)};
  sample.draw_parameters(random);
  const std::string file =
      serialize({.network = sample.spec, .parameters = sample.parameters, .spaces = spaces, .algorithm = "ppo"});
  const Runner runner = runner_of(file);
  std::vector<std::uint8_t> bytes(runner.observed_bytes());
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
  const std::array speed{0.5F};
  std::vector<float> all(bytes.begin(), bytes.end());
  all.push_back(speed[0]);
  ASSERT_EQ(all.size(), runner.observation_size());
  std::array<std::array<float, 1>, 4> actions{};
  runner.act(all, actions[0]);
  runner.act_on_bytes(bytes, speed, actions[1]);
  Batcher(runner).act_on_bytes(bytes, speed, actions[2]);
  RollickRunner* in_c = rollick_runner_from_bytes(file.data(), file.size());
  EXPECT_TRUE(rollick_runner_act_on_bytes(in_c, bytes.data(), rollick_runner_observed_bytes(in_c), speed.data(), 1,
                                          actions[3].data(), 1, nullptr, 0, nullptr, 0));
  rollick_runner_close(in_c);
  for (const auto& action : actions) expect_near(action, actions[0]);
  std::ranges::reverse(bytes);
  runner.act_on_bytes(bytes, speed, actions[1]);
  EXPECT_NE(actions[1], actions[0]);
  EXPECT_THROW(runner.act_on_bytes(bytes, {}, actions[1]), InputError);
  EXPECT_THROW(runner.act_on_bytes(std::span(bytes).first(9), speed, actions[1]), InputError);
}

TEST(Runner, RefusesBadCallsAndWritesNothing) {
  Random random(1);
  Policy policy = random_policy(random_network("gru", random), random);
  while (!policy.masked) policy = random_policy(random_network("gru", random), random);
  const Runner runner = runner_of(serialize(policy));
  const auto refusal = [&](const auto& spoil) {
    ActRequest request(runner, random);
    spoil(request);
    request.action.assign(request.action.size(), -5);
    std::string message = message_of<InputError>([&] { request.send_to(runner); });
    EXPECT_EQ(request.action[0], -5);
    return message;
  };
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.observation.push_back(0); }),
                       "an observation of size 2, but got one of size 3"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.observation[1] = NAN; }), "x[1] is nan"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.action.pop_back(); }), "an action of size 2"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.mask.clear(); }), "needs one"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.mask.pop_back(); }), "a mask of size 9"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.mask[7] = q.mask[8] = 0; }), "no legal action for part 1"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.state.clear(); }), "a state of size"));
  EXPECT_TRUE(mentions(refusal([](ActRequest& q) { q.state[0] = INFINITY; }), "not finite"));
  EXPECT_EQ(runner.latency().calls, 0);
}

/// Each of 8 threads checks 300 answers against a lone runner's, and makes some bad calls between.
template <typename Server>
void ask_from_threads(const Server& server, const Runner& lone) {
  std::vector<std::thread> threads;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, seed] {
      Random random(seed);
      for (int i = 0; i < 300; ++i) {
        ActRequest request(lone, random);
        ActRequest expected = request;
        expected.send_to(lone);
        request.send_to(server);
        expect_near(request.action, expected.action);
        request.observation[0] = NAN;
        if (i % 10 == 0) message_of<InputError>([&] { request.send_to(server); });
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Runner, ServesMoreThreadsThanItHasSeats) {
  const std::string file = serialize(wide_policy(1));
  const Runner runner = runner_of(file, 2);
  ask_from_threads(runner, runner_of(file));
  const Latency latency = runner.latency();
  EXPECT_EQ(latency.calls, 2400);
  EXPECT_TRUE(latency.mean > 0 && latency.p50 <= latency.p95 && latency.p95 <= latency.p99);
  runner.reset_latency();
  EXPECT_EQ(runner.latency().calls, 0);
}

TEST(Batcher, MergesTheCallsOfThreadsAndGivesEachItsOwnAnswer) {
  const Runner runner = runner_of(serialize(wide_policy(2)), 8);
  BatcherStatistics statistics{};
  // On a busy machine, each thread may make all its calls before the next gets a turn.
  for (int attempt = 0; attempt < 200; ++attempt) {
    const Batcher batcher(runner, {.target = 0.2, .max_batch = 5});
    ask_from_threads(batcher, runner);
    statistics = batcher.statistics();
    if (statistics.batches < 2400) break;
  }
  EXPECT_EQ(statistics.latency.calls, 2400);
  EXPECT_LT(statistics.batches, 2400);
  EXPECT_LE(statistics.limit, 5);
  EXPECT_THROW(Batcher(runner, {.target = 0}), InputError);
}

TEST(BatchLimit, SettlesWhereABatchTakesHalfTheTargetAndFollowsAChange) {
  BatchLimit limit(500e-6, 64);
  const auto settled = [&limit](double each) {
    for (int i = 0; i < 50; ++i) limit.record(limit.rows(), 20e-6 + each * static_cast<double>(limit.rows()));
    return static_cast<double>(limit.rows());
  };
  EXPECT_NEAR(settled(10e-6), 23, 1);
  EXPECT_NEAR(settled(40e-6), 5, 1);
  EXPECT_EQ(settled(1e-6), 64);
  EXPECT_EQ(settled(1e-3), 1);
}

TEST(PolicyCache, DropsTheLeastRecentlyUsedAndReloadsAChangedFile) {
  const TemporaryFolder folder;
  const Policy policy = wide_policy(1);
  for (const char* name : {"a", "b", "c"}) write_policy(folder / name, policy);
  const std::size_t each = Runner(folder / "a").bytes();
  EXPECT_GT(each, sizeof(float) * 200 * 200);
  const PolicyCache cache(2 * each + each / 2);
  for (const char* name : {"a", "b", "./a", "c", "a", "b"}) cache.get(folder / name);
  const CacheStatistics counts = cache.statistics();
  EXPECT_EQ(std::tuple(counts.hits, counts.misses, counts.evictions, counts.policies, counts.bytes),
            std::tuple(2, 4, 2, 2U, 2 * each));
  EXPECT_DOUBLE_EQ(counts.hit_rate(), 1.0 / 3);

  Random random;
  write_policy(folder / "a", random_policy({}, random));
  EXPECT_EQ(cache.get(folder / "a").observation_size(), 2U);
  EXPECT_THROW(cache.get(folder / "absent"), InputError);
  const PolicyCache tiny(100);
  EXPECT_EQ(tiny.get(folder / "b").observation_size(), 41U);
  EXPECT_EQ(tiny.statistics().bytes, 0U);
}

TEST(PolicyCache, KeepsItsBoundUnderThreads) {
  const TemporaryFolder folder;
  Random random;
  const Policy policy = random_policy({.hidden = {8}}, random);
  for (int i = 0; i < 5; ++i) write_policy(folder / std::to_string(i), policy);
  const std::size_t bound = 3 * Runner(folder / "0").bytes();
  const PolicyCache cache(bound);
  std::vector<std::thread> threads;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      Random own(seed);
      for (int i = 0; i < 50; ++i) {
        const Runner runner = cache.get(folder / std::to_string(own.below(5)));
        ActRequest(runner, own).send_to(runner);
        EXPECT_LE(cache.statistics().bytes, bound);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(cache.statistics().hits + cache.statistics().misses, 200);
}

TEST(CRunner, TurnsErrorsIntoMessages) {
  EXPECT_EQ(rollick_runner_open("absent.safetensors"), nullptr);
  EXPECT_TRUE(mentions(rollick_last_error(), "absent.safetensors"));
  EXPECT_EQ(rollick_runner_from_bytes(nullptr, 100), nullptr);
  RollickRunner* runner = rollick_runner_open(ROLLICK_FIXTURES "/run-v1");
  EXPECT_EQ(rollick_runner_sizes(runner).observation, 4U);
  const std::array<float, 4> falling_right{0, 0, 0.1F, 1};
  float action = -1;
  EXPECT_FALSE(rollick_runner_act(runner, nullptr, 4, &action, 1, nullptr, 0, nullptr, 0));
  EXPECT_TRUE(rollick_runner_act(runner, falling_right.data(), 4, &action, 1, nullptr, 0, nullptr, 0));
  EXPECT_EQ(action, 1);
  EXPECT_EQ(rollick_runner_latency(runner).calls, 1);
  rollick_runner_close(runner);
}

}  // namespace
}  // namespace rollick
