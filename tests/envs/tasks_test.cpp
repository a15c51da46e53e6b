#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <map>

#include "envs/maze.h"
#include "envs/targets.h"

namespace rollick {
namespace {

TEST(Maze, IsATreeOverEveryRoomWhoseFarthestCellIsTheOnlyOneThatPays) {
  Random random(1);
  for (const int size : {5, 11, 63}) {
    const Maze::State start = Maze(size, 3).reset(random);
    std::map<std::pair<int, int>, int> distances{{{start.agent.y, start.agent.x}, 0}};
    int farthest = 0;
    for (std::deque<Maze::State> waiting{start}; !waiting.empty(); waiting.pop_front()) {
      const Maze::Place from = waiting.front().agent;
      for (int action = 0; action < 4; ++action) {
        Maze::State next = waiting.front();
        const Outcome outcome = Maze::step(next, action, random);
        const int distance = distances.at({from.y, from.x}) + 1;
        if (!distances.emplace(std::pair(next.agent.y, next.agent.x), distance).second) continue;
        EXPECT_EQ(outcome.reward, next.agent == start.goal ? 1 : 0);
        int trail = 0;
        for (const std::uint64_t row : next.trail) trail += std::popcount(row);
        EXPECT_EQ(trail, distance + 1);
        farthest = distance;
        waiting.push_back(next);
      }
    }
    EXPECT_EQ(static_cast<int>(distances.size()), 2 * (size / 2) * (size / 2) - 1);  // Rooms, and one fewer doors.
    EXPECT_EQ(distances.at({start.goal.y, start.goal.x}), farthest);
  }
}

TEST(Targets, PayOnTouchAndEndWithTheLastOne) {
  Random random;
  const TargetField env;
  TargetField::State things{{{0.2F, 0, -1}, {}, {0.1F, 0.3F, 1}}};
  EXPECT_EQ(env.step(things, 0, random).reward, -1);
  EXPECT_FALSE(env.step(things, 2, random).terminated);
  const Outcome last = env.step(things, 2, random);
  EXPECT_EQ(last.reward, 1);
  EXPECT_TRUE(last.terminated);
}

}  // namespace
}  // namespace rollick
