#include "evaluate/episodes.h"

#include <gtest/gtest.h>

#include <tuple>

#include "envs/registry.h"
#include "nn/actor_critic.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

Evaluation play(const EnvSource& env, const EpisodePlan& plan, std::size_t threads = 1) {
  Policy policy{.network = actor_critic({}, env.info().spec), .spaces = env.info().spec};
  policy.parameters = initial_parameters(policy.network, 1);
  ThreadPool pool(threads);
  return play_episodes(policy, env, plan, pool);
}

/// Half its episodes last one step and half a hundred, at a reward of 1 a step.
struct ShortOrLong {
  using State = int;
  static EnvSpec spec() { return Counter{}.spec(); }
  static State reset(Random& random) { return random.below(2) == 0 ? 1 : 100; }
  static Outcome step(State& left, int /*action*/, Random& /*random*/) { return {1, --left == 0}; }
  static void observe(State left, std::span<float> observation) { observation[0] = static_cast<float>(left); }
};

TEST(Evaluation, DoesNotFavourShortEpisodes) {
  const Evaluation result = play(source_of(ShortOrLong{}), {.episodes = 1001});
  EXPECT_EQ(result.episodes, 1001);
  EXPECT_NEAR(result.mean_return, 50.5, 5);
  EXPECT_NEAR(result.std_return, 49.5, 0.5);
  EXPECT_EQ(result.mean_length, result.mean_return);
  EXPECT_EQ(result.min_return, 1);
  EXPECT_EQ(result.max_return, 100);
}

TEST(Evaluation, CutsShortAnEpisodeThatNeverEnds) {
  const Evaluation endless = play(source_of(Counter{}), {.episodes = 3, .max_steps = 10});
  EXPECT_EQ(endless.cut_short, 3);
  EXPECT_EQ(endless.mean_return, 55);
  const Evaluation limited = play(source_of(Counter{.max_steps = 20}), {.episodes = 3, .max_steps = 20});
  EXPECT_EQ(limited.cut_short, 0);
  EXPECT_EQ(limited.mean_length, 20);
}

TEST(Evaluation, IsTheSameAtAnyThreadCount) {
  const auto result = [](std::size_t episodes, std::size_t threads) {
    const Evaluation all = play(find_env("pendulum"), {.episodes = episodes, .stochastic = true}, threads);
    return std::tuple(all.mean_return, all.std_return, all.min_return);
  };
  for (const std::size_t episodes : {1U, 2U, 37U}) {
    EXPECT_EQ(result(episodes, 1), result(episodes, 2));
    EXPECT_EQ(result(episodes, 1), result(episodes, 3));
  }
}

TEST(Evaluation, SeedPurposeAndActionModeEachMatter) {
  const auto mean = [](const EpisodePlan& plan) { return play(find_env("pendulum"), plan).mean_return; };
  EXPECT_NE(mean({.episodes = 2}), mean({.episodes = 2, .seed = 1}));
  EXPECT_NE(mean({.episodes = 2}), mean({.episodes = 2, .purpose = Purpose::validation_envs}));
  EXPECT_NE(mean({.episodes = 2}), mean({.episodes = 2, .stochastic = true}));
}

}  // namespace
}  // namespace rollick
