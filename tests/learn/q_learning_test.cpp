#include "learn/q/q_learning.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "evaluate/grid_values.h"
#include "support/errors.h"
#include "support/learning.h"
#include "support/targets.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

struct TableTraining : Learning {
  TableTraining(EnvSource env, const std::string& settings, std::size_t threads = 1, std::uint64_t seed = 1)
      : Learning(make_q_learning(), std::move(env), settings, threads, seed) {}

  std::vector<float> table() const { return learner->policy().parameters; }
};

/// The same grid as any other env, so that it is stepped through a VecEnv.
EnvSource disguised(const EnvSource& env) { return source_of(*env.grid()); }

/// One state, in which each action pays 1 and `ends` or not. Action 0 is illegal, and would pay NaN.
struct Bandit {
  using State = int;

  bool ends = true;
  int max_steps = 0;

  EnvSpec spec() const { return {{Field::discrete("nothing", 1)}, ActionSpace::discrete(6), max_steps}; }
  static State reset(Random& /*random*/) { return 0; }
  Outcome step(State& /*state*/, int action, Random& /*random*/) const { return {action == 0 ? NAN : 1, ends}; }
  static void observe(State /*state*/, std::span<float> /*observation*/) {}
  static void legal_actions(State /*state*/, std::span<bool> legal) { std::fill(legal.begin() + 1, legal.end(), true); }
};

/// How many updates towards 1 took a value from 0 to `value`.
long updates_in(float value, double rate) { return std::lround(std::log1p(-value) / std::log1p(-rate)); }

TEST(QLearning, TheFusedGridLoopEqualsTheGeneralOneToTheBit) {
  for (const EnvSource& env :
       {find_env("lake"), find_env("frozen-lake"), built_in("grid", {"env.slip=0.2", "env.random_starts=true"})}) {
    TableTraining fused(env, "q.learning_rate=0.5");
    TableTraining general(disguised(env), "q.learning_rate=0.5");
    EXPECT_EQ(fused.iterate(110), general.iterate(110));
    EXPECT_EQ(fused.table(), general.table());
    EXPECT_EQ(fused.learner->episodes().mean_return, general.learner->episodes().mean_return);
  }
}

ROLLICK_SUITE_ON_EACH_TARGET(AgentsInLanes);

// With so many threads, each agent runs alone.
TEST_P(AgentsInLanes, EqualAgentsThatRunAloneToTheBit) {
  for (const EnvSource& env :
       {find_env("lake"), find_env("frozen-lake"), built_in("lake", {"env.random_starts=true"}),
        built_in("grid", {"env.slip=0.2", "env.random_starts=true", "env.max_steps=7", "env.step_reward=-0.1"}),
        built_in("grid", {"env.max_steps=5", "env.hole_reward=-2", "env.pay_on_exit=false"})}) {
    const std::string settings = "q.agents=6 q.epsilons=[0,0.3,1] q.learning_rate=0.5 q.horizon=1100";
    TableTraining in_lanes(env, settings, 1);
    TableTraining alone(env, settings, 3);
    EXPECT_EQ(in_lanes.iterate(2), alone.iterate(2));
    EXPECT_TRUE(in_lanes.state() == alone.state());
  }
}

TEST(QLearning, ManyVectorsOfAgentsDoNotDependOnThreadsOrOnAResume) {
  const std::string settings = "q.agents=100 q.horizon=17000";
  TableTraining one(find_env("lake"), settings, 1);
  TableTraining alone(find_env("lake"), settings, 13);
  TableTraining resumed(find_env("lake"), settings, 2);
  one.iterate(2);
  alone.iterate(1);
  resumed.learner->load(alone.saved());
  resumed.iterate(1);
  EXPECT_TRUE(resumed.state() == one.state());
}

TEST(QLearning, EveryCellOfTheLakeConvergesInEachMode) {
  const EnvSource lake = built_in("lake", {"env.random_starts=true"});
  const std::vector<double> optimum = optimal_values(*lake.grid(), 0.9).value();
  for (const EnvSource& env : {lake, disguised(lake)}) {
    for (const std::string mode : {"", "q.agents=5", "q.envs=64"}) {
      TableTraining training(env, "q.gamma=0.9 q.learning_rate=0.5 " + mode);
      while (training.learner->episodes().count < 10'000) training.iterate(1);
      for (std::size_t cell = 0; cell < optimum.size(); ++cell)
        EXPECT_NEAR(greedy_value(training.table(), cell), optimum[cell], 1e-3) << mode;
    }
  }
}

TEST(QLearning, ManyEnvsInOneStateLoseNoUpdate) {
  const auto updates = [](EnvSource env) {
    TableTraining training(std::move(env), "q.envs=300 q.horizon=2 q.epsilon=1 q.learning_rate=0.005 q.gamma=0");
    training.iterate(1);
    long count = 0;
    for (const float value : training.table()) count += updates_in(value, 0.005);
    return count;
  };
  EXPECT_EQ(updates(source_of(Bandit{})), 600);
  EXPECT_EQ(updates(built_in("grid", {"env.step_reward=1", "env.hole_reward=0"})), 600);
}

TEST(QLearning, TiesAreBrokenFairlyAmongLegalActions) {
  // Every env chooses before any updates, so in the first step all five legal actions tie for each of them.
  TableTraining training(source_of(Bandit{}), "q.envs=5000 q.horizon=1 q.epsilon=0 q.learning_rate=0.001");
  training.iterate(1);
  const std::vector<float> table = training.table();
  EXPECT_EQ(table[0], 0);
  for (std::size_t action = 1; action < 6; ++action)
    EXPECT_NEAR(static_cast<double>(updates_in(table[action], 0.001)), 1000, 110);
}

TEST(QLearning, ATimeLimitBootstrapsFromLegalActionsAndTerminationDoesNot) {
  const auto value = [](const Bandit& env) {
    TableTraining training(source_of(env), "q.gamma=0.5 q.learning_rate=0.5 q.initial_value=100 q.horizon=1000");
    training.iterate(1);
    EXPECT_NO_THROW(training.score());
    return training.table()[1];
  };
  EXPECT_NEAR(value({.ends = false, .max_steps = 1}), 2, 1e-5);
  EXPECT_NEAR(value({.ends = true, .max_steps = 1}), 1, 1e-5);
}

TEST(QLearning, SeveralFieldsIndexOneTable) {
  struct Pair {
    using State = std::array<int, 2>;
    static EnvSpec spec() { return {{Field::discrete("a", 2), Field::discrete("b", 3)}, ActionSpace::discrete(6)}; }
    static State reset(Random& random) { return {random.below(2), random.below(3)}; }
    static Outcome step(State& state, int action, Random& /*random*/) {
      return {action == state[0] + 2 * state[1] ? 1e-12F : 0, true};
    }
    static void observe(const State& state, std::span<float> observation) {
      std::copy(state.begin(), state.end(), observation.begin());
    }
  };
  TableTraining training(source_of(Pair{}), "q.horizon=2000");
  training.iterate(1);
  EXPECT_NEAR(training.score(), 1e-12, 1e-18);
}

TEST(QLearning, IsTheSameOnAnyThreadsAndGoesOnExactlyFromASave) {
  const std::string settings = "q.agents=2 q.envs=3 q.epsilons=[0.1,0.5] q.learning_rate=[0.5,0.1]";
  const EnvSource lake = find_env("frozen-lake");
  for (const EnvSource& env : {lake, disguised(lake)}) {
    TableTraining whole(env, settings);
    TableTraining first(env, settings, 2);
    EXPECT_EQ(whole.iterate(95), first.iterate(95));
    TableTraining second(env, settings, 3, 99);
    second.learner->load(first.saved());
    EXPECT_EQ(whole.iterate(10), second.iterate(10));
    EXPECT_TRUE(whole.state() == second.state());
    EXPECT_EQ(whole.table(), second.table());
  }
}

TEST(QLearning, AnAgentLearnsTheSameAloneAsAmongOthersAndEachDiffers) {
  TableTraining alone(find_env("frozen-lake"), "q.initial_value=1");
  TableTraining many(find_env("frozen-lake"), "q.initial_value=1 q.agents=3");
  alone.iterate(20);
  many.iterate(20);
  const Archive archive = many.saved();
  const std::string_view tables = archive.bytes("q.tables");
  EXPECT_TRUE(tables.substr(0, 256) == alone.saved().bytes("q.tables"));
  EXPECT_FALSE(tables.substr(0, 256) == tables.substr(256, 256));
}

TEST(QLearning, SchedulesFollowProgress) {
  TableTraining frozen(find_env("lake"), "q.learning_rate=[0.5,0] q.epsilon=[1,0.5]");
  EXPECT_EQ(frozen.iterate(1, 1)["rollout/exploration_rate"], 0.5);
  EXPECT_EQ(frozen.table(), std::vector(100, 0.0F));
  EXPECT_EQ(frozen.iterate(1, 0.5)["train/learning_rate"], 0.25);
  EXPECT_NE(frozen.table(), std::vector(100, 0.0F));
}

TEST(QLearning, RefusesActionsThatAreNotOneChoice) {
  struct Dials : Aim {
    static EnvSpec spec() { return {{Field::discrete("a", 2), Field::discrete("b", 8)}, Aim{}.spec().actions}; }
  };
  EXPECT_TRUE(
      mentions(message_of<InputError>([] { TableTraining(source_of(Dials{}), ""); }), "needs one discrete action"));
}

}  // namespace
}  // namespace rollick
