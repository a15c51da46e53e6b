#include "sweep/sweep.h"

#include <gtest/gtest.h>

#include <atomic>
#include <set>

#include "support/errors.h"
#include "support/test_envs.h"
#include "sweep/space.h"
#include "train/setup.h"

namespace rollick {
namespace {

using Points = std::vector<std::vector<std::string>>;

SweepSpace expand(const std::vector<std::string>& words, std::size_t samples = 0, std::uint64_t seed = 1) {
  return SweepSpace::expand(words, rollick::Setup("ppo", "cartpole").options(), samples, seed);
}

TEST(SweepSpace, AGridHasEveryCombinationAndKeepsListsAndPathsWhole) {
  const SweepSpace space =
      expand({"ppo.gamma=0.9, 1,0.9", "run.init='../a,b'", "network.hidden=[8,8],[4]", "ppo.clip=[0.2,0]"});
  EXPECT_EQ(space.fixed, (std::vector<std::string>{"run.init='../a,b'", "ppo.clip=[0.2,0]"}));
  EXPECT_EQ(space.points, (Points{{"ppo.gamma=0.9", "network.hidden=[8,8]"},
                                  {"ppo.gamma=0.9", "network.hidden=[4]"},
                                  {"ppo.gamma=1", "network.hidden=[8,8]"},
                                  {"ppo.gamma=1", "network.hidden=[4]"}}));
}

TEST(SweepSpace, ARandomSearchCoversItsRangesOnTheirScales) {
  const std::vector<std::string> words{"ppo.learning_rate=log:1e-5..1e-1", "ppo.epochs=2..4", "ppo.gamma=0.999..1"};
  const Points points = expand(words, 400).points;
  ASSERT_EQ(points.size(), 400U);
  int small_rates = 0;
  std::set<std::string> epochs;
  std::set<std::string> gammas;
  for (const std::vector<std::string>& point : points) {
    const double rate = parse_number(parse_assignment(point[0]).items[0]).value();
    EXPECT_TRUE(rate >= 1e-5 && rate <= 1e-1);
    small_rates += rate < 1e-3 ? 1 : 0;
    epochs.insert(point[1]);
    gammas.insert(point[2]);
  }
  EXPECT_NEAR(small_rates, 200, 40);
  EXPECT_EQ(epochs, (std::set<std::string>{"ppo.epochs=2", "ppo.epochs=3", "ppo.epochs=4"}));
  EXPECT_GT(gammas.size(), 200U);
  EXPECT_EQ(points, expand(words, 400).points);
  EXPECT_NE(points, expand(words, 400, 2).points);
  EXPECT_EQ(expand({"ppo.epochs=1,2,3"}, 10).points.size(), 3U);
}

TEST(Ranking, IsByMeanThenLearningWithFailuresLastAndAnIntervalByStudentsT) {
  const SweepPlan plan{"ppo", "cartpole", 3, 1, 1, std::vector<SweepPoint>(4)};
  const auto scored = [](double evaluation, double learning = 0) { return Trial{TrialScore{evaluation, learning}}; };
  const std::vector<PointSummary> ranking = rank(plan, {scored(9),
                                                        scored(9),
                                                        {.error = "no"},
                                                        scored(1),
                                                        scored(1),
                                                        scored(1),
                                                        scored(1),
                                                        scored(2),
                                                        scored(6),
                                                        scored(3, 1),
                                                        scored(3, 1),
                                                        scored(3, 1)});
  for (std::size_t place = 0; place < 4; ++place) EXPECT_EQ(ranking[place].point, 3 - place);
  EXPECT_NEAR(ranking[1].interval.value(), 6.5724, 1e-3);
  EXPECT_EQ(ranking[3].error, "no");
}

std::atomic<bool> broken = true;

TEST(Sweep, CarriesOnPastFailingTrialsOnManyThreadsAndTriesThemAgain) {
  struct Brittle : Counter {
    Outcome step(State& count, int action, Random& random) const {
      return broken && count == 5 ? Outcome{NAN} : Counter::step(count, action, random);
    }
  };
  register_env("brittle", Brittle{});
  const TemporaryFolder folder;
  const SweepRequest request{
      .algorithm = "ppo",
      .env = "brittle",
      .words = {"env.max_steps=8,3,4", "run.steps=1", "ppo.envs=2", "ppo.epochs=1", "network.hidden=[]"},
      .seeds = 2};
  const SweepResult first = sweep(request, folder / "s", 3);
  EXPECT_EQ(first.ranking[0].mean, 10);
  EXPECT_EQ(first.ranking[2].failed, 2U);
  EXPECT_TRUE(mentions(first.ranking[2].error, "a reward of nan"));
  broken = false;
  EXPECT_EQ(resume_sweep(folder / "s", 2).ranking[0].mean, 36);
}

}  // namespace
}  // namespace rollick
