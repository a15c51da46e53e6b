// PPO with its envs on a device, beside the same with them on the host.

#include <gtest/gtest.h>

#include "learn/ppo/rollout_buffer.h"
#include "support/errors.h"
#include "support/matrices.h"
#include "support/test_envs.h"
#include "torch/on_each_device.h"
#include "torch/small_ppo.h"

namespace rollick {
namespace {

class EnvsOnDevice : public OnEachDevice {
 protected:
  Devices with_envs(const ComputeOptions& options = {"fp32"}) {
    const Device* there = &device(options);
    return {there, there, there, true};
  }
};

class BuiltInEnvsOnDevice : public EnvsOnDevice {};
class TestEnvsOnDevice : public EnvsOnDevice {};  ///< Not on CUDA, since nvcc does not compile this file.

template <typename E>
struct OnDevice : E {
  static constexpr bool on_device = true;
};

/// Pays more for a large number after the choice 1, and for a small one after 0.
struct Lever {
  using State = int;

  static EnvSpec spec() { return {{Field::discrete("pulls", 4)}, ActionSpace::mixed({2}, {10}, {20}), 3}; }
  static State reset(Random& /*random*/) { return 0; }
  static void observe(State pulls, std::span<float> observation) { observation[0] = static_cast<float>(pulls); }

  static Outcome step(State& pulls, MixedAction action, Random& random) {
    ++pulls;
    return {action.choices[0] == 1 ? action.values[0] : -action.values[0], random.below(5) == 0};
  }
};

/// The rollouts of an untrained network.
struct Rollouts {
  Rollouts(const EnvSource& env, PpoOptions given, const Devices& devices)
      : options(std::move(given)),
        network(actor_critic(options.network, env.info().spec)),
        backend(devices.learning->make_backend({network, initial_parameters(network, 3), threads, collective})),
        buffer(make_rollout_buffer(options, {env, threads, 5, nullptr, devices}, *backend, collective,
                                   fresh_normalizer(options, env.info().spec))) {}

  PpoOptions options;
  NetworkSpec network;
  ThreadPool threads{1};
  Collective collective{threads};
  std::unique_ptr<Backend> backend;
  std::unique_ptr<RolloutBuffer> buffer;
};

/// Each row has a step's observation, action, mask, log-probability, value and advantage.
void expect_the_same_steps(const EnvSource& env, const Devices& devices) {
  for (const bool centered : {false, true}) {
    const PpoOptions options{.envs = 30,
                             .horizon = 25,
                             .normalize_rewards = true,
                             .center_rewards = centered,
                             .network = {.hidden = {8}, .normalize_observations = centered},
                             .action_map = centered ? ActionMap::to_bounds(env.info().spec.actions) : ActionMap()};
    const Rollouts host(env, options, {});
    const Rollouts device(env, options, devices);
    for (int rollout = 0; rollout < 3; ++rollout) {
      for (RolloutBuffer* buffer : {host.buffer.get(), device.buffer.get()}) {
        buffer->collect();
        buffer->update_normalizer();
      }
      SCOPED_TRACE(env.info().name + (centered ? ", centred" : ""));
      EXPECT_TRUE(all_close(device.buffer->rows(), host.buffer->rows(), 2e-3));
      const EpisodeSummary actual = device.buffer->episodes().summary();
      const EpisodeSummary expected = host.buffer->episodes().summary();
      EXPECT_EQ(actual.count, expected.count);
      EXPECT_EQ(actual.mean_length, expected.mean_length);
      EXPECT_NEAR(actual.mean_return.value(), expected.mean_return.value(), 1e-3);
      EXPECT_EQ(device.buffer->success_counts().successes, host.buffer->success_counts().successes);
    }
  }
}

TEST_P(BuiltInEnvsOnDevice, StepAsTheCpuDoes) {
  const Devices devices = with_envs({.precision = "fp32", .graphs = false});  // compute-sanitizer runs this one.
  for (const char* name : {"cartpole", "cartpole-hidden", "pendulum", "acrobot", "mountain-car",
                           "mountain-car-continuous", "frozen-lake", "lake", "grid"})
    expect_the_same_steps(built_in(name, {"env.max_steps=12"}), devices);
}

TEST_P(TestEnvsOnDevice, MasksAndMixedActionsStepAsTheCpuDoes) {
  expect_the_same_steps(source_of(OnDevice<TwoLocks>{}), with_envs());
  expect_the_same_steps(source_of(OnDevice<Aim>{{0.5F}}), with_envs());
  expect_the_same_steps(source_of(OnDevice<Lever>{}), with_envs());
}

TEST_P(BuiltInEnvsOnDevice, PpoLearnsWhatItDoesNatively) {
  const std::string more = "ppo.accumulation=2 ppo.normalize_rewards=true network.normalize_observations=true";
  const EnvSource env = built_in("pendulum", {"env.max_steps=20"});
  const auto expected = small_ppo(env, {}, more).iterate(4);
  for (const auto& [name, value] : small_ppo(env, with_envs(), more, 2).iterate(4))
    EXPECT_NEAR(value, expected.at(name), 0.002 * (1 + std::abs(value))) << name;
}

TEST_P(BuiltInEnvsOnDevice, ACheckpointResumesThereOrOnTheHost) {
  const std::string more = "ppo.normalize_rewards=true ppo.center_rewards=true network.normalize_observations=true";
  const EnvSource env = built_in("cartpole", {"env.max_steps=20"});
  Learning whole = small_ppo(env, with_envs(), more);
  whole.iterate(3);
  Learning resumed = small_ppo(env, with_envs(), more);
  Learning on_host = small_ppo(env, {}, more);
  resumed.learner->load(whole.saved());
  on_host.learner->load(whole.saved());
  const auto expected = whole.iterate(2);
  resumed.iterate(2);
  EXPECT_TRUE(resumed.state() == whole.state());
  for (const auto& [name, value] : on_host.iterate(2))
    EXPECT_NEAR(value, expected.at(name), 0.002 * (1 + std::abs(value))) << name;
}

TEST_P(TestEnvsOnDevice, AFaultIsNamedAsOnTheHost) {
  for (const EnvSource& env :
       {source_of(OnDevice<Counter>{{.bad_observation_at = 3}}), source_of(OnDevice<Counter>{{.bad_reward_at = 3}}),
        source_of(OnDevice<Counter>{{.max_steps = 3, .bad_observation_at = 3}}),
        source_of(OnDevice<TwoLocks>{{true}})}) {
    const auto message = [&env](const Devices& devices) {
      return message_of<Error>([&] { small_ppo(env, devices).iterate(1); });
    };
    EXPECT_TRUE(mentions(message(with_envs()), "env 0 of test gave"));
    EXPECT_EQ(message(with_envs()), message({}));
  }
}

INSTANTIATE_TEST_SUITE_P(On, BuiltInEnvsOnDevice, testing::Values("torch-cpu", "mock", "cuda"), target_label);
INSTANTIATE_TEST_SUITE_P(On, TestEnvsOnDevice, testing::Values("torch-cpu", "mock"), target_label);

}  // namespace
}  // namespace rollick
