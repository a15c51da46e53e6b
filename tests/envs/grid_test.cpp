#include "envs/grid/grid.h"

#include <gtest/gtest.h>

#include <set>

#include "rollick/error.h"
#include "support/errors.h"

namespace rollick {
namespace {

GridMap map_of(std::string_view text) { return GridMap::parse(text, "m.txt"); }

TEST(GridMap, ReadsTheSameHoweverPeopleSaveIt) {
  for (const char* text :
       {"SF#\nHFG\n", "SF#\nHFG", "\xef\xbb\xbfSF#\r\nHFG\r\n", "SF#\rHFG", "\n\n  S . W \n\n\th\xc2\xa0. g\n \n"}) {
    EXPECT_EQ(map_of(text).text(), "SF#\nHFG\n") << text;
  }
}

TEST(GridMap, ABadMapGetsItsLineAndColumn) {
  const auto refusal = [](const char* text) { return message_of<InputError>([text] { map_of(text); }); };
  EXPECT_TRUE(mentions(refusal("SFF\r\n\r\nF X G"), "m.txt:3:3: 'X' is not a cell"));
  EXPECT_TRUE(mentions(refusal("S\xc2\xa0\xc3\xa9G"), "m.txt:1:3: '\xc3\xa9' is not a cell"));
  EXPECT_TRUE(mentions(refusal("SFF\nFG\n"), "m.txt:2:3: this row has 2 cells, but the first has 3"));
  EXPECT_TRUE(mentions(refusal("SF\nFGFF\n"), "m.txt:2:3: this row is longer"));
  EXPECT_TRUE(mentions(refusal("FF\nFG\n"), "m.txt:2:3: the map ends with no start"));
  EXPECT_TRUE(mentions(refusal("SF\n"), "no goal"));
  EXPECT_TRUE(mentions(refusal(" \n"), "empty"));
  EXPECT_TRUE(mentions(refusal("\xff\xfeS"), "UTF-16"));
}

TEST(GridMap, WallsAndHolesCanCutTheGoalOff) {
  EXPECT_TRUE(map_of("S#G\n...").goal_is_reachable());
  EXPECT_FALSE(map_of("S#G\n.H.").goal_is_reachable());
  EXPECT_FALSE(map_of(".#S\nG##").goal_is_reachable());
}

TEST(Grid, EdgesAndWallsHoldTheWalkerAndEndsPayOnArrivalOrOnExit) {
  const auto walk = [](bool pay_on_exit, const std::vector<int>& moves) {
    const Grid grid(map_of("S#G\nH.."),
                    {.step_reward = -1, .hole_reward = -5, .goal_reward = 9, .pay_on_exit = pay_on_exit});
    Random random;
    Grid::State cell = grid.reset(random);
    std::vector<float> rewards;
    for (const int move : moves) {
      const Outcome outcome = grid.step(cell, move, random);
      rewards.push_back(outcome.reward);
      if (outcome.terminated) break;
    }
    return std::pair(cell, rewards);
  };
  EXPECT_EQ(walk(false, {0, 3, 2}), std::pair(0U, std::vector<float>{-1, -1, -1}));
  EXPECT_EQ(walk(false, {1, 2, 2}), std::pair(3U, std::vector<float>{-6}));
  EXPECT_EQ(walk(true, {1, 2, 2}), std::pair(3U, std::vector<float>{-1, -5}));
}

TEST(Grid, StartsAtAnySOrWhereverAnAgentCanAct) {
  const auto starts = [](const GridRules& rules) {
    const Grid grid(map_of("S#G\nH.S"), rules);
    Random random;
    std::set<Grid::State> cells;
    for (int i = 0; i < 200; ++i) cells.insert(grid.reset(random));
    return cells;
  };
  EXPECT_EQ(starts({}), (std::set{0U, 5U}));
  EXPECT_EQ(starts({.random_starts = true}), (std::set{0U, 4U, 5U}));
  EXPECT_EQ(starts({.pay_on_exit = true, .random_starts = true}), (std::set{0U, 2U, 3U, 4U, 5U}));
}

}  // namespace
}  // namespace rollick
