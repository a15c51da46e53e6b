#include <gtest/gtest.h>

#include "envs/registry.h"
#include "learn/off_policy/algorithm.h"
#include "learn/replay/priorities.h"
#include "support/learning.h"

namespace rollick {
namespace {

/// An observation and an action of one number each: {observation, action, next observation, reward, discount}.
TransitionColumns tiny_columns() {
  return TransitionColumns({{}, {{Field::real("x", {0}, {9})}, ActionSpace::box({0}, {9})}});
}

void take_step(TransitionWriter& writer, float from, bool terminated, bool ended) {
  const float to = from + 1;
  writer.begin(0, &from, &from, nullptr);
  writer.add_reward(0, 8 * to);
  writer.end(0, {&to, nullptr, terminated, ended});
}

TEST(Transitions, SumsAreCutAtAnEpisodesEndAndGoOnOnlyThroughATimeLimit) {
  for (const bool terminated : {false, true}) {
    TransitionWriter writer(tiny_columns(), 1, 2, 0.5);
    for (const float from : {0.0F, 1.0F, 2.0F}) take_step(writer, from, terminated && from == 2, from == 2);
    take_step(writer, 5, false, false);
    const float on = terminated ? 0 : 1;
    EXPECT_EQ(writer.finished, (std::vector<float>{0, 0, 2, 16, 0.25F, 1, 1, 3, 28, on / 4, 2, 2, 3, 24, on / 2}));
  }
}

TEST(Transitions, ARowThatWaitsGathersItsRewardsAndEndsWithTheRealLastObservation) {
  const EnvInfo env{{}, {{Field::real("x", {0}, {9})}, ActionSpace::box({0}, {9})}};
  TransitionWriter writer(tiny_columns(), 1, 1, 0.5);
  EnvBuffers buffers(env, 1);
  const float start = 4;
  writer.begin(0, &start, &start, nullptr);
  buffers.acting[0] = 0;
  buffers.rewards[0] = 3;
  writer.record(0, buffers);
  EXPECT_TRUE(writer.finished.empty());
  buffers.truncated[0] = 1;
  buffers.final_observations[0][0] = 7;
  writer.record(0, buffers);
  EXPECT_EQ(writer.finished, (std::vector<float>{4, 4, 7, 6, 0.5F}));
}

TEST(Priorities, SlotsAreDrawnInProportion) {
  Priorities priorities(5);
  const std::vector<double> shares{0.1, 0, 0.6, 0.3, 0};
  priorities.set(2, 50);
  for (std::size_t slot = 0; slot < 4; ++slot) priorities.set(slot, 7 * shares[slot]);
  std::vector<double> drawn(8);
  Random random;
  for (int i = 0; i < 20'000; ++i) drawn[priorities.draw(random)] += 1 / 20'000.0;
  for (std::size_t slot = 0; slot < 5; ++slot) EXPECT_NEAR(drawn[slot], shares[slot], shares[slot] * 0.06);
  EXPECT_EQ(priorities.largest(), 50);
}

TEST(OffPolicy, NeitherThreadsNorAResumeChangeTheResult) {
  for (const auto& [make, name, env] :
       {std::tuple{&make_sac, "sac", "pendulum"}, {&make_td3, "td3", "pendulum"}, {&make_dqn, "dqn", "tic-tac-toe"}}) {
    SCOPED_TRACE(name);
    const std::string settings = fmt::format(
        "{0}.envs=34 {0}.updates_per_step=0.03 {0}.warmup=100 {0}.minibatch=128 {0}.n_step=3 {0}.replay=300 "
        "{0}.priority_exponent=0.6 {0}.normalize_rewards=true network.normalize_observations=true "
        "network.hidden=[32,32]",
        name);
    const std::array algorithms{make(), make(), make()};
    Learning whole(algorithms[0], find_env(env), settings, 1, 3);
    EXPECT_GT(whole.iterate(8)["train/n_updates"], 5);
    Learning first(algorithms[1], find_env(env), settings, 2, 3);
    first.iterate(5);
    Learning second(algorithms[2], find_env(env), settings, 3, 3);
    second.learner->load(first.saved());
    second.iterate(3);
    EXPECT_EQ(second.state(), whole.state());
  }
}

TEST(OffPolicy, Td3CountsItsDelayAcrossStepsAndAWarmUpLeavesTheActor) {
  for (const auto& [more, expected] : {std::pair{"", 33}, {" td3.critic_warmup=100", 0}}) {
    const std::unique_ptr<Algorithm> td3 = make_td3();
    Learning run(td3, find_env("pendulum"),
                 std::string("td3.warmup=1 td3.policy_delay=3 td3.minibatch=8 network.hidden=[8]") + more, 1, 1);
    const auto actor = [&run] {
      std::vector<float> parameters = run.learner->policy().parameters;
      parameters.resize(3 * 8 + 8 + 8 + 1);  // The critics come after it.
      return parameters;
    };
    const std::vector<float> before = actor();
    EXPECT_EQ(run.iterate(1)["train/n_updates"], 99);
    EXPECT_EQ(run.saved().value<std::int64_t>("replay.actor_updates"), expected);
    EXPECT_EQ(actor() == before, expected == 0);
  }
}

TEST(OffPolicy, TheTemperatureGoesOnLearningAfterAResume) {
  const char* settings = "sac.warmup=1 sac.minibatch=8 network.hidden=[8]";
  const std::array algorithms{make_sac(), make_sac()};
  Learning first(algorithms[0], find_env("pendulum"), settings, 1, 1);
  const double before = first.iterate(1)["train/ent_coef"];
  Learning second(algorithms[1], find_env("pendulum"), settings, 1, 1);
  second.learner->load(first.saved());
  const double resumed = second.iterate(1)["train/ent_coef"];
  EXPECT_LT(resumed, before);
  EXPECT_LT(second.iterate(1)["train/ent_coef"], resumed - 0.01);
}

TEST(OffPolicy, SacStaysFiniteWhereTanhRoundsToOne) {
  EXPECT_NEAR(operation_value<Operation::log_tanh_slope>(-50, 0, {}), std::log(4.0) - 100, 1e-4);
}

}  // namespace
}  // namespace rollick
