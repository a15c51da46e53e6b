#include <gtest/gtest.h>

#include <set>

#include "sweep/solve/importance.h"
#include "sweep/solve/state.h"
#include "sweep/trials.h"

namespace rollick {
namespace {

TEST(Halving, KeepsAThirdAndFillsTheCores) {
  using Sizes = std::vector<std::size_t>;
  EXPECT_EQ(round_sizes(27, 1, 1), (Sizes{27, 9, 3, 1}));
  EXPECT_EQ(round_sizes(22, 2, 2), (Sizes{22, 8, 4, 2}));
  EXPECT_EQ(round_sizes(64, 2, 16), (Sizes{64, 32, 16, 6, 2}));
  EXPECT_EQ(round_sizes(2, 2, 2), (Sizes{2}));
}

TEST(Importance, FindsTheOptionThatDecidesTheOrder) {
  Random random(1);
  std::vector<SolveTrial> trials;
  for (int i = 0; i < 60; ++i) {
    const double rate = random.uniform(0, 1);
    trials.push_back({"ppo",
                      {"ppo.rate=" + std::to_string(rate), "ppo.idle=" + std::to_string(random.below(3))},
                      {{.evaluation = rate + 0.05 * random.normal()}}});
  }
  const std::vector<Importance> found = importance_of_options(trials);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].option, "ppo.rate");
  EXPECT_GT(found[0].share, 0.7);
  EXPECT_TRUE(found[0].is_clear());
  EXPECT_GT(std::stod(found[0].best), 0.55);
  EXPECT_FALSE(found[1].is_clear());
}

SolvePlan plan_for(const SolveRequest& request) {
  Cost spent;
  return SolvePlan::make(request, 2, 1, spent);
}

std::set<std::string> algorithms_of(const SolvePlan& plan) {
  std::set<std::string> names;
  for (const SolveTrial& trial : plan.trials) names.insert(trial.algorithm);
  return names;
}

TEST(SolvePlan, PicksAlgorithmsByTheEnvAndTheBudget) {
  using Names = std::set<std::string>;
  EXPECT_EQ(algorithms_of(plan_for({.env = "cartpole", .seconds = 1e4})), (Names{"dqn", "ppo"}));
  EXPECT_EQ(algorithms_of(plan_for({.env = "lake", .seconds = 1e4})), (Names{"dqn", "ppo", "q-learning"}));
  EXPECT_EQ(algorithms_of(plan_for({.env = "pendulum", .seconds = 1e4})), (Names{"ppo", "sac"}));
  EXPECT_EQ(algorithms_of(plan_for({.env = "connect-four", .seconds = 1e4})), Names{"alphazero"});
  EXPECT_EQ(algorithms_of(plan_for({.env = "maze", .seconds = 1e4})), Names{"ppo"});  // Only its preset has the stages.
  const SolvePlan dear = plan_for({.env = "pendulum", .steps = 100'000});
  EXPECT_EQ(algorithms_of(dear), (Names{"ppo", "sac", "td3"}));
  EXPECT_EQ(dear.trials[0].algorithm, "sac");
}

TEST(SolvePlan, StartsFromTheDefaultsAndEveryTrialThatItDrawsCanRun) {
  for (const char* env : {"cartpole", "pendulum", "lake", "tic-tac-toe"}) {
    const SolvePlan plan = plan_for({.env = env, .seconds = 1e5});
    EXPECT_TRUE(plan.trials[0].settings.empty()) << env;
    ASSERT_GE(plan.trials.size(), 40U);
    for (std::size_t trial = 0; trial < 40; ++trial) EXPECT_NO_THROW(finalized_setup(plan.request_for(trial))) << env;
    double shares = plan.reserve;
    for (const SolveRound& round : plan.rounds) shares += round.share;
    EXPECT_NEAR(shares, 1, 1e-9);
  }
}

TEST(SolvePlan, TheUsersOptionsTakeThePlaceOfBuiltInRanges) {
  const SolvePlan plan = plan_for({.env = "cartpole", .words = {"gamma=0.5", "ppo.epochs=2..3"}, .seconds = 1e4});
  for (std::size_t trial = 0; trial < 20; ++trial) {
    const std::unique_ptr<rollick::Setup> setup = finalized_setup(plan.request_for(trial));
    const std::string& algorithm = plan.trials[trial].algorithm;
    EXPECT_EQ(setup->options().named(algorithm + ".gamma").write(), "0.5");
    if (algorithm != "ppo") continue;
    const std::optional<std::string> epochs = setup->options().named("ppo.epochs").write();
    EXPECT_TRUE(epochs == "2" || epochs == "3");
  }
}

}  // namespace
}  // namespace rollick
