// The public API, and the faults that need an env of the test's own. tests/cli covers the rest through the program.

#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "core/os/files.h"
#include "policy/policy.h"
#include "rollick/rollick.h"
#include "support/errors.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

TrainOptions small_run(const std::string& env, const Path& out, const std::vector<std::string>& more) {
  TrainOptions options{.env = env, .out = out, .quiet = true};
  options.settings = {"ppo.envs=4",   "ppo.horizon=16",     "ppo.minibatch=32", "ppo.shards=2",
                      "ppo.epochs=2", "network.hidden=[8]", "eval.every=128",   "eval.episodes=3"};
  options.settings.insert(options.settings.end(), more.begin(), more.end());
  return options;
}

std::string bytes_of(const Path& path) { return read_file(path, 1'000'000); }

TEST(Train, ResumingOnOtherThreadsEqualsOneRun) {
  const TemporaryFolder folder;
  const TrainResult whole = train(small_run("pendulum", folder / "whole", {"run.steps=1280", "run.threads=1"}));
  train(small_run("pendulum", folder / "parts", {"run.steps=400", "run.threads=2"}));
  const TrainResult parts = resume({folder / "parts", {"run.steps=1280", "run.threads=3"}, true});
  EXPECT_EQ(parts.steps, 1280);
  EXPECT_EQ(parts.mean_return, whole.mean_return);
  EXPECT_EQ(parts.best_return, whole.best_return);
  for (const char* name : {"policy.safetensors", "best.safetensors"}) {
    EXPECT_TRUE(bytes_of(parts.run / name) == bytes_of(whole.run / name)) << name;
  }
}

TEST(Train, RunsOnTwoThreadsOfOneProgramDoNotDisturbEachOther) {
  const TemporaryFolder folder;
  const auto run = [&](const char* name) { train(small_run("cartpole", folder / name, {"run.steps=2000"})); };
  std::thread other(run, "a");
  run("b");
  other.join();
  EXPECT_TRUE(bytes_of(folder / "a/policy.safetensors") == bytes_of(folder / "b/policy.safetensors"));
}

TEST(Train, ANanStopsWithItsCauseAndKeepsTheLastGoodCheckpoint) {
  register_env("late-nan", Counter{.bad_observation_at = 40});
  const TemporaryFolder folder;
  const TrainOptions options = small_run("late-nan", folder / "run", {"eval.episodes=0", "run.checkpoint_seconds=0"});
  EXPECT_EQ(message_of<Error>([&] { train(options); }), "env 0 of late-nan gave an observation whose count is nan");
  EXPECT_EQ(read_policy(folder / "run/policy.safetensors").steps, 128);
  EXPECT_EQ(resume({folder / "run", {"run.steps=128"}, true}).steps, 128);
}

TEST(Train, AnEnvThatNeverEndsHasNoMeanReturnAndItsEvaluationStops) {
  register_env("endless", Counter{});
  const TemporaryFolder folder;
  const TrainResult result = train(small_run("endless", folder / "run", {"run.steps=64", "eval.max_steps=4"}));
  EXPECT_FALSE(result.mean_return);
  EXPECT_EQ(result.best_return, 10);
  EXPECT_EQ(evaluate({.run = result.run, .episodes = 5}).cut_short, 5);
}

TEST(Train, ResumeNoticesAChangedEnv) {
  static std::string setting = "gentle";
  struct Changing : Counter {
    EnvSpec spec() const {
      EnvSpec spec = Counter::spec();
      spec.identity = setting;
      return spec;
    }
  };
  register_env("changing", Changing{{.length = 3}});
  const TemporaryFolder folder;
  train(small_run("changing", folder / "run", {"run.steps=64"}));
  setting = "fierce";
  EXPECT_TRUE(mentions(message_of<InputError>([&] {
                         resume({folder / "run", {"run.steps=128"}, true});
                       }),
                       "gentle] to ["));
}

std::atomic<int> interrupts_seen = 0;

TEST(Train, ASignalStopsItAndTheCallersHandlerComesBack) {
  struct Interrupting : Counter {
    Outcome step(State& count, int action, Random& random) const {
      if (count == 20) std::raise(SIGTERM);
      return Counter::step(count, action, random);
    }
  };
  register_env("interrupting", Interrupting{});
  const auto earlier = std::signal(SIGTERM, [](int) { ++interrupts_seen; });
  const TemporaryFolder folder;
  const TrainResult result = train(small_run("interrupting", folder / "run", {"eval.episodes=0"}));
  EXPECT_EQ(result.signal, SIGTERM);
  EXPECT_EQ(read_policy(result.run / "policy.safetensors").steps, 128);
  EXPECT_EQ(interrupts_seen, 0);
  std::raise(SIGTERM);
  EXPECT_EQ(interrupts_seen, 1);
  std::signal(SIGTERM, earlier);
}

TEST(Train, BadInputLeavesNoFolder) {
  const TemporaryFolder folder;
  EXPECT_THROW(train(small_run("cartpole", folder / "run", {"ppo.gamma=2"})), InputError);
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
  EXPECT_THROW(evaluate({.run = folder / "run"}), InputError);
}

}  // namespace
}  // namespace rollick
