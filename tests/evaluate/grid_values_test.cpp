#include "evaluate/grid_values.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/moments.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

TEST(GridValues, MatchThePublishedValuesOfTheLake) {
  const std::vector<double> expected{-5.2649, -4.7387, -4.1541, -3.5046, -2.7829, -5,    -4.1541, -3.5046, -5,
                                     -1.981,  -4.1541, -3.5046, -2.7829, -1.981,  -1.09, -4.7387, -5,      -1.981,
                                     -1.09,   -0.1,    -5.2649, -5.5,    -5,      -0.1,  1};
  const std::vector<double> values = optimal_values(*find_env("lake").grid(), 0.9).value();
  for (std::size_t cell = 0; cell < expected.size(); ++cell) EXPECT_NEAR(values[cell], expected[cell], 5e-5) << cell;
}

TEST(GridValues, AnUndiscountedFrozenLakeIsWonFourteenTimesInSeventeen) {
  EXPECT_NEAR(optimal_values(*find_env("frozen-lake").grid(), 1).value()[0], 14.0 / 17, 1e-7);
}

TEST(GridValues, APolicysValueIsWhatPlayingItGives) {
  for (const char* paying : {"env.pay_on_exit=true", "env.pay_on_exit=false"}) {
    const EnvSource env = built_in("grid", {"env.slip=0.4", "env.random_starts=true", paying});
    const Grid& grid = *env.grid();
    Random random(1);
    std::vector<float> table(grid.map().cells.size() * grid_moves);
    for (float& value : table) value = static_cast<float>(random.uniform());
    Moments returns;
    for (int episode = 0; episode < 20'000; ++episode) {
      Grid::State cell = grid.reset(random);
      double total = 0;
      Outcome outcome;
      for (double weight = 1; !outcome.terminated && weight > 1e-4; weight *= 0.9) {
        outcome = grid.step(cell, static_cast<int>(greedy_move(table, cell)), random);
        total += weight * outcome.reward;
      }
      returns.add(total);
    }
    const std::vector<double> values = policy_values(grid, 0.9, table).value();
    EXPECT_NEAR(at_start(grid, [&](std::size_t cell) { return values[cell]; }), returns.mean,
                4 * std::sqrt(returns.variance() / returns.count));
  }
}

TEST(GridValues, AnUnreachableGoalIsWorthAnEndlessWalkOrNothingAtAll) {
  const Grid grid(GridMap::parse("S#G", ""), {.step_reward = -1});
  EXPECT_NEAR(optimal_values(grid, 0.9).value()[0], -10, 1e-9);
  EXPECT_FALSE(optimal_values(grid, 1));
}

}  // namespace
}  // namespace rollick
