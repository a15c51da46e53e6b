#include <gtest/gtest.h>

#include "envs/registry.h"
#include "envs/rollout_worker.h"
#include "rollick/error.h"
#include "support/errors.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

/// Envs 4 and 5 of a run, which always take action 0.
struct Batch {
  explicit Batch(const EnvSource& source) : envs(source.make({{4, 2}})), out(envs->info(), 2) {}

  void step(int times = 1) {
    for (int i = 0; i < times; ++i) envs->step(Matrix(2, 1, Matrix::Rows::tight), out);
  }

  std::unique_ptr<VecEnv> envs;
  EnvBuffers out;
};

TEST(VecEnv, ResetsInTheEndingStepAndKeepsTheFinalObservation) {
  Batch batch(source_of(Counter{.length = 3}));
  batch.step(2);
  EXPECT_FALSE(batch.out.ended(0));
  EXPECT_EQ(batch.out.observations[0][0], 2);
  batch.step();
  EXPECT_EQ(batch.out.observations[0][0], 0);
  EXPECT_EQ(batch.out.final_observations[0][0], 3);
  EXPECT_EQ(batch.out.rewards[0], 3);
}

TEST(VecEnv, TerminationAndTruncationAreIndependentFlags) {
  for (const int length : {2, 3, 4}) {
    Batch batch(source_of(Counter{.length = length, .max_steps = 3}));
    batch.step(std::min(length, 3));
    EXPECT_EQ(batch.out.terminated[1], length <= 3);
    EXPECT_EQ(batch.out.truncated[1], length >= 3);
  }
}

TEST(VecEnv, TheTimeLimitIsAnOption) {
  EnvSource source = source_of(Counter{.max_steps = 3});
  Options options;
  source.declare(options);
  options.set(parse_assignment("env.max_steps=5"), Origin::user);
  Batch batch(source);
  batch.step(5);
  EXPECT_EQ(batch.out.truncated[0], 1);
  EXPECT_EQ(batch.out.final_observations[0][0], 5);
}

TEST(VecEnv, NamesTheEnvAndFieldOfANumberThatIsNotFinite) {
  const auto message = [](const Counter& env) {
    return message_of<Error>([&] { Batch(source_of(env, "faulty")).step(2); });
  };
  EXPECT_EQ(message({.bad_observation_at = 2}), "env 4 of faulty gave an observation whose count is nan");
  EXPECT_EQ(message({.max_steps = 2, .bad_observation_at = 2}),
            "env 4 of faulty gave an observation whose count is nan");
  EXPECT_EQ(message({.bad_reward_at = 2}), "env 4 of faulty gave a reward of inf");
}

TEST(VecEnv, ADiscreteObservationMustBeOneOfItsValues) {
  struct Overrunning : Counter {
    static EnvSpec spec() { return {{Field::discrete("count", 2)}, ActionSpace::discrete(2)}; }
  };
  EXPECT_TRUE(
      mentions(message_of<Error>([] { Batch(source_of(Overrunning{})).step(2); }), "count is 2, not one of 0 to 1"));
}

TEST(VecEnv, AnEmptyMaskIsAnErrorThatNamesTheEnv) {
  Batch batch(source_of(TwoLocks{.jammed = true}, "locks"));
  EXPECT_TRUE(mentions(message_of<Error>([&] { batch.envs->observe(batch.out); }),
                       "env 4 of locks gave no legal action for part 1"));
}

struct EpisodeKeeper final : RolloutWorker {
  explicit EpisodeKeeper(const EnvSource& env) : RolloutWorker(env.make({{0, 2}}), 0, Purpose::training_actions) {}
  ConstMatrixView act(Zone& /*zone*/) override { return actions; }
  void end_episode(std::size_t /*row*/, const Episode& episode) override { episodes.push_back(episode); }

  Matrix actions{2, 1, Matrix::Rows::tight};
  std::vector<Episode> episodes;
};

TEST(RolloutWorker, CountsConsecutiveEpisodesHoweverTheyEnd) {
  for (const Counter& env : {Counter{.length = 4}, Counter{.max_steps = 4}, Counter{.length = 4, .max_steps = 4}}) {
    EpisodeKeeper worker(source_of(env));
    worker.run(7);
    worker.run(7);
    EXPECT_EQ(worker.episodes.size(), 6U);
    for (const Episode& episode : worker.episodes) {
      EXPECT_EQ(episode.length, 4);
      EXPECT_EQ(episode.total_reward, 1 + 2 + 3 + 4);
    }
  }
}

TEST(Registry, RefusesWhatCannotBeTrained) {
  struct Mismatched : Counter {
    static EnvSpec spec() { return Aim{}.spec(); }
  };
  const auto message = [](const std::string& name, const auto& env) {
    return message_of<InputError>([&] { register_env(name, env); });
  };
  EXPECT_TRUE(mentions(message("cartpole", Counter{}), "already registered"));
  EXPECT_TRUE(mentions(message("a/b", Counter{}), "a name is"));
  EXPECT_TRUE(mentions(message("negative", Counter{.max_steps = -1}), "max_steps"));
  EXPECT_TRUE(mentions(message("mismatched", Mismatched{}), "does not fit box"));
}

TEST(Registry, SuggestsTheNearestName) {
  EXPECT_TRUE(mentions(message_of<InputError>([] { find_env("CartPole-v1"); }), "did you mean 'cartpole'?"));
}

}  // namespace
}  // namespace rollick
