#include "learn/curriculum.h"

#include <gtest/gtest.h>

#include "envs/registry.h"

namespace rollick {
namespace {

class Stages : public testing::Test {
 public:
  Stages() {
    env.declare(options);
    curriculum.declare(options);
    for (const Setting& setting : parse_toml("[curriculum]\nwindow = 10\nstages = [{env.size = 5}, {env.size = 7, "
                                             "promote = 0.5, learning_rate = 0.25}, {}]",
                                             "test"))
      options.set(setting, Origin::user);
    curriculum.finalize(options, env);
  }

  /// Returns the stage, from 0.
  std::size_t after(std::int64_t episodes, std::int64_t successes) {
    Metrics metrics;
    progress.add({episodes, successes}, metrics);
    return progress.stage();
  }

  Options options;
  EnvSource env = find_env("maze");
  Curriculum curriculum;
  CurriculumState progress{curriculum};
};

TEST_F(Stages, PromotionWaitsForAFullWindowAndForgetsOlderEpisodes) {
  EXPECT_EQ(after(9, 0), 0U);
  EXPECT_EQ(after(9, 9), 0U);
  EXPECT_EQ(after(1, 0), 1U);
  EXPECT_EQ(progress.current_stage().learning_rate, 0.25);
  EXPECT_EQ(progress.current_stage().env->info().spec.identity, "size 7");
  EXPECT_EQ(after(9, 9), 1U);
  EXPECT_EQ(after(9, 0), 2U);
  EXPECT_EQ(after(50, 50), 2U);
  EXPECT_EQ(progress.current_stage().env->info().spec.identity, "size 31");
}

TEST_F(Stages, ACollapseDemotesButNeverBelowTheFirst) {
  EXPECT_EQ(after(10, 8), 1U);
  EXPECT_EQ(after(10, 1), 1U);
  EXPECT_EQ(after(20, 1), 0U);
  EXPECT_EQ(after(20, 0), 0U);
  EXPECT_EQ(progress.current_stage().number, 2);
}

}  // namespace
}  // namespace rollick
