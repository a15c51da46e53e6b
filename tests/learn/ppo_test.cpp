#include <gtest/gtest.h>

#include "envs/registry.h"
#include "learn/ppo/algorithm.h"
#include "support/learning.h"
#include "support/matrices.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

/// `settings` are laid over a small rollout and network.
struct Training : Learning {
  Training(EnvSource env, const std::string& settings, std::size_t threads = 1, std::uint64_t seed = 1)
      : Learning(make_ppo(), std::move(env),
                 "ppo.envs=8 ppo.horizon=32 ppo.minibatch=64 ppo.epochs=2 network.hidden=[16] " + settings, threads,
                 seed) {}
};

constexpr const char* everything_on =
    "network.normalize_observations=true ppo.normalize_rewards=true ppo.entropy_bonus=0.01 ppo.value_clip=0.2 "
    "ppo.accumulation=2 ppo.target_kl=0.05 ppo.envs=7 ppo.minibatch=56 ppo.shards=3 network.layer_norm=true "
    "network.residual_blocks=1 ";
constexpr const char* centred = "ppo.normalize_rewards=true ppo.center_rewards=true network.scale_actions=true";

/// Pays its choice, of which the best is illegal, less the distance of its amount from the one shown.
struct Dose {
  struct State {
    float wanted;
  };
  static EnvSpec spec() { return {{Field::real("wanted", {-1}, {1})}, ActionSpace::mixed({3}, {100}, {300})}; }
  static State reset(Random& random) { return {random.below(2) == 0 ? -0.5F : 0.5F}; }
  static Outcome step(State& state, MixedAction action, Random& /*random*/) {
    return {static_cast<float>(action.choices[0]) - std::abs((action.values[0] - 200) / 100 - state.wanted), true};
  }
  static void observe(const State& state, std::span<float> observation) { observation[0] = state.wanted; }
  static void legal_actions(const State& /*state*/, std::span<bool> legal) { legal[0] = legal[1] = true; }
};

std::vector<EnvSource> each_kind_of_env() {
  return {find_env("cartpole"), find_env("pendulum"), source_of(TwoLocks{}), source_of(Dose{})};
}

TEST(Ppo, LearnsMaskedMultiDiscreteActionsAndNeverTakesAnIllegalOne) {
  Training training(source_of(TwoLocks{}), "ppo.learning_rate=1e-2 ppo.entropy_bonus=0.01");
  EXPECT_LT(training.score(), 1.7);
  training.iterate(20);
  EXPECT_EQ(training.score(), 2);
}

TEST(Ppo, LearnsAMaskedChoiceAndAnAmountTogether) {
  Training training(
      source_of(Dose{}),
      "ppo.learning_rate=5e-3 network.scale_actions=true ppo.normalize_rewards=true ppo.center_rewards=true");
  EXPECT_LT(training.score(), 0.8);
  training.iterate(80);
  EXPECT_NEAR(training.score(), 1, 0.05);
}

TEST(Ppo, LearnsAnUnboundedBoxWithEachKindOfNetwork) {
  for (const std::string network : {"network.hidden=[]", "network.shared=true", "network.activation=relu",
                                    "network.layer_norm=true network.residual_blocks=1"}) {
    Training training(source_of(Aim{}), "ppo.learning_rate=5e-3 network.normalize_observations=true " + network);
    EXPECT_LT(training.score(), -0.4);
    EXPECT_LT(training.iterate(60)["train/std"], 0.6) << network;
    EXPECT_GT(training.score(), -0.05) << network;
  }
}

TEST(Ppo, LearnsFromDiscreteAndRealFieldsTogether) {
  /// Pays for naming the door, or the one after it if the sign is negative.
  struct Doors {
    struct State {
      int door;
      float sign;
    };
    static EnvSpec spec() {
      return {{Field::real("sign", {-1}, {1}), Field::discrete("door", 3)}, ActionSpace::discrete(3)};
    }
    static State reset(Random& random) { return {random.below(3), random.below(2) == 0 ? -1.0F : 1.0F}; }
    static Outcome step(State& state, int action, Random& /*random*/) {
      return {action == (state.door + (state.sign < 0 ? 1 : 0)) % 3 ? 1.0F : 0.0F, true};
    }
    static void observe(const State& state, std::span<float> observation) {
      observation[0] = state.sign;
      observation[1] = static_cast<float>(state.door);
    }
  };
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    Training training(source_of(Doors{}),
                      "ppo.learning_rate=3e-3 ppo.entropy_bonus=0.5 network.hidden=[64] network.activation=relu", 1,
                      seed);
    training.iterate(60);
    EXPECT_EQ(training.score(), 1);
  }
}

TEST(Ppo, IsTheSameBitForBitOnOneTwoAndThreeThreads) {
  for (const EnvSource& env : each_kind_of_env()) {
    for (const char* settings :
         {everything_on, centred, "network.shared=true ppo.envs=2", "network.hidden=[128,128] ppo.shards=4"}) {
      Training one(env, settings);
      const auto metrics = one.iterate(8);
      for (const std::size_t threads : {2U, 3U}) {
        Training many(env, settings, threads);
        EXPECT_EQ(many.iterate(8), metrics);
        EXPECT_TRUE(many.state() == one.state()) << env.info().name << " " << settings;
      }
    }
  }
}

TEST(Ppo, GoesOnExactlyFromASaveOnAnotherThreadCount) {
  for (const EnvSource& env : each_kind_of_env()) {
    Training whole(env, everything_on, 2);
    whole.iterate(3);
    Training resumed(env, everything_on, 3, 99);
    resumed.learner->load(whole.saved());
    EXPECT_EQ(resumed.iterate(6), whole.iterate(6));
    EXPECT_TRUE(resumed.state() == whole.state()) << env.info().name;
  }
}

/// Shows a sign, and 1 to 3 steps later pays for the action that names it. Each step, one action that is never the
/// right one is illegal, and pays NaN.
struct Recall {
  struct State {
    int sign;
    int wait;
    int barred;
    bool first;
  };
  static EnvSpec spec() { return {{Field::real("x", {-1, 0}, {1, 1})}, ActionSpace::discrete(4)}; }
  static State reset(Random& random) { return {random.below(2), 1 + random.below(3), 2 + random.below(2), true}; }
  static Outcome step(State& state, int action, Random& random) {
    if (action == state.barred) return {NAN};
    if (state.wait == 0) return {action == state.sign ? 1.0F : 0.0F, true};
    state = {state.sign, state.wait - 1, 2 + random.below(2), false};
    return {};
  }
  static void observe(const State& state, std::span<float> observation) {
    observation[0] = state.first ? static_cast<float>(2 * state.sign - 1) : 0;
    observation[1] = state.wait == 0 ? 1 : 0;
  }
  static void legal_actions(const State& state, std::span<bool> legal) {
    for (std::size_t i = 0; i < legal.size(); ++i) legal[i] = static_cast<int>(i) != state.barred;
  }
};

constexpr const char* recurrent = "network.architecture=gru network.width=8 ";

TEST(RecurrentPpo, RemembersUnderMasksWhereADenseNetworkGuesses) {
  const std::string quick = "ppo.learning_rate=1e-2 ";
  Training dense(source_of(Recall{}), quick);
  dense.iterate(30);
  EXPECT_LT(dense.score(), 0.65);
  for (const char* variant : {"", "network.shared=true ppo.sequence=5"}) {
    Training remembering(source_of(Recall{}), quick + recurrent + variant);
    remembering.iterate(30);
    EXPECT_EQ(remembering.score(), 1) << variant;
  }
}

TEST(RecurrentPpo, LearningSeesTheStatesThatActingSaw) {
  for (const EnvSource& env : {source_of(Recall{}), find_env("pendulum")}) {
    auto metrics =
        Training(env, std::string(recurrent) + "ppo.learning_rate=0 ppo.clip=1e-5 ppo.sequence=7").iterate(8);
    EXPECT_EQ(metrics["train/clip_fraction"], 0);
  }
}

TEST(RecurrentPpo, StartsEachEpisodeWithNoMemory) {
  // Every episode is alike, so a state that leaked would give the later iterations other values.
  Training training(source_of(Counter{.length = 4}),
                    std::string(recurrent) + "ppo.learning_rate=0 ppo.horizon=4 ppo.minibatch=32");
  const double first = training.iterate(1)["train/value_loss"];
  EXPECT_NEAR(training.iterate(1)["train/value_loss"], first, 1e-5);
}

TEST(RecurrentPpo, GoesOnExactlyFromASaveOnAnotherThreadCount) {
  for (const EnvSource& env : {source_of(Recall{}), find_env("pendulum")}) {
    const std::string settings = std::string(everything_on) + recurrent;
    Training whole(env, settings);
    whole.iterate(3);
    Training resumed(env, settings, 3, 99);
    resumed.learner->load(whole.saved());
    EXPECT_EQ(resumed.iterate(5), whole.iterate(5));
    EXPECT_TRUE(resumed.state() == whole.state());
  }
}

TEST(Ppo, EachOptionAndTheSeedChangeWhatIsLearnt) {
  const auto weights = [](const std::string& setting, std::uint64_t seed = 1) {
    Training training(find_env("cartpole"), setting, 1, seed);
    training.iterate(2);
    return training.learner->policy().parameters;
  };
  const std::vector<float> plain = weights("");
  EXPECT_NE(weights("", 2), plain);
  for (const char* setting :
       {"ppo.gamma=0.5", "ppo.lambda=0.5", "ppo.clip=0.001", "ppo.entropy_bonus=1", "ppo.value_weight=0.1",
        "ppo.value_clip=0.001", "ppo.max_gradient_norm=0", "ppo.adam_epsilon=0.1", "ppo.normalize_advantages=false",
        "ppo.normalize_rewards=true", "network.normalize_observations=true", "ppo.epochs=3"}) {
    EXPECT_NE(weights(setting), plain) << setting;
  }
}

TEST(Ppo, BeforeAnyStepTheRatioIsOne) {
  for (const EnvSource& env : each_kind_of_env()) {
    auto metrics = Training(env, "ppo.learning_rate=0 ppo.clip=1e-4 network.normalize_observations=true").iterate(2);
    EXPECT_NEAR(metrics["train/approx_kl"], 0, 1e-6);
    EXPECT_EQ(metrics["train/clip_fraction"], 0);
    EXPECT_NEAR(metrics["train/policy_gradient_loss"], 0, 1e-5);
  }
}

TEST(Ppo, EntropyCountsOnlyLegalChoices) {
  EXPECT_NEAR(Training(source_of(TwoLocks{}), "ppo.learning_rate=0").iterate(1)["train/entropy_loss"], -std::log(2 * 3),
              1e-3);
}

TEST(Ppo, AccumulatedMinibatchesEqualOneLargeOne) {
  Training large(find_env("pendulum"), "ppo.minibatch=128 ppo.shards=2");
  Training accumulated(find_env("pendulum"), "ppo.minibatch=32 ppo.accumulation=4 ppo.shards=2");
  large.iterate(1);
  accumulated.iterate(1);
  EXPECT_TRUE(
      all_close(as_row(accumulated.learner->policy().parameters), as_row(large.learner->policy().parameters), 1e-5));
}

TEST(Ppo, ATargetKlEndsLearningFromARolloutEarly) {
  const std::string bold = "ppo.learning_rate=0.02 ppo.epochs=20 ppo.minibatch=256 ";
  EXPECT_EQ(Training(find_env("cartpole"), bold).iterate(1)["train/n_updates"], 20);
  Training stopped(find_env("cartpole"), bold + "ppo.target_kl=1e-6");
  EXPECT_EQ(stopped.iterate(1)["train/n_updates"], 2);
  Training one_step(find_env("cartpole"), bold + "ppo.epochs=1");
  one_step.iterate(1);
  EXPECT_EQ(stopped.learner->policy().parameters, one_step.learner->policy().parameters);
}

TEST(Ppo, SchedulesFollowProgress) {
  auto metrics = Training(find_env("cartpole"), "ppo.learning_rate=[0.5,0] ppo.clip=[0.25,0.5,0]").iterate(1, 0.75);
  EXPECT_EQ(metrics["train/learning_rate"], 0.125);
  EXPECT_EQ(metrics["train/clip_range"], 0.25);
}

TEST(Ppo, SurvivesZeroVarianceEverywhere) {
  for (const char* sizes : {"", "ppo.envs=1 ppo.horizon=1 ppo.minibatch=1"}) {
    Training training(source_of(Counter{.length = 1}),
                      std::string("network.normalize_observations=true ppo.normalize_rewards=true ") + sizes);
    for (const auto& [name, value] : training.iterate(3)) EXPECT_TRUE(std::isfinite(value)) << name;
    EXPECT_EQ(training.score(), 1);
  }
}

TEST(Ppo, CountsTheArithmeticOfTheBenchmark) {
  Training training(find_env("cartpole"), "network.hidden=[64,64] ppo.epochs=4");
  training.iterate(1);
  EXPECT_NEAR(training.learner->arithmetic() / static_cast<double>(training.learner->steps()), 227e3, 500);
}

}  // namespace
}  // namespace rollick
