#include <gtest/gtest.h>

#include <thread>

#include "bench/comparison.h"
#include "core/json.h"
#include "rollick/rollick.h"
#include "support/errors.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

Json profile_after(const std::string& env, std::vector<std::string> settings) {
  const TemporaryFolder folder;
  settings.insert(settings.begin(), {"ppo.envs=4", "ppo.horizon=64", "eval.episodes=1"});
  train({.env = env, .settings = settings, .out = folder / "run", .quiet = true});
  return parse_json(read_file(folder / "run/profile.json", 1'000'000));
}

TEST(RunProfile, NamesAnEnvThatIsSlowOnPurposeOnAnyNumberOfThreads) {
  struct Sleepy : Counter {
    Outcome step(State& count, int action, Random& random) const {
      std::this_thread::sleep_for(std::chrono::milliseconds(8));
      return Counter::step(count, action, random);
    }
  };
  register_env("sleepy", Sleepy{{.length = 5}});
  for (const char* threads : {"run.threads=1", "run.threads=2"}) {
    const Json profile = profile_after("sleepy", {threads, "run.steps=256", "network.hidden=[8]", "ppo.epochs=1"});
    EXPECT_EQ(profile["bottleneck"], "env");
    EXPECT_TRUE(mentions(profile["advice"].get<std::string>(), "A step of sleepy takes"));
  }
}

TEST(RunProfile, NamesALargeNetwork) {
  const Json profile = profile_after("cartpole", {"network.hidden=[512,512]", "network.shared=true", "run.seconds=3",
                                                  "ppo.epochs=4", "env.max_steps=10"});
  EXPECT_EQ(profile["bottleneck"], "network");
  EXPECT_TRUE(mentions(profile["advice"].get<std::string>(), "network.hidden"));
}

TEST(Baseline, FlagsOnlyChangesBeyondTheNoiseOfEitherSide) {
  const auto verdict = [](const char* unit, std::vector<double> before, std::vector<double> now) {
    return Baseline{{{"x", unit, std::move(before)}}, {}, {}}.compare({"x", unit, std::move(now)}).value().verdict;
  };
  EXPECT_EQ(verdict("steps/s", {99, 100, 101}, {89, 90, 91}), "worse");
  EXPECT_EQ(verdict("s", {99, 100, 101}, {89, 90, 91}), "better");
  EXPECT_EQ(verdict("return", {-100}, {-110}), "worse");
  EXPECT_EQ(verdict("steps/s", {100}, {96}), "same");
  EXPECT_EQ(verdict("steps/s", {85, 100, 101}, {89, 90, 91}), "same");
  EXPECT_EQ(verdict("steps/s", {99, 100, 101}, {89, 90, 104}), "same");
  EXPECT_FALSE(Baseline{}.compare({"x", "s", {1}}));
}

}  // namespace
}  // namespace rollick
