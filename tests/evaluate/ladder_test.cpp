#include "evaluate/ladder.h"

#include <gtest/gtest.h>

#include "envs/registry.h"
#include "learn/alphazero/alphazero.h"
#include "support/learning.h"

namespace rollick {
namespace {

TEST(Ladder, AMatchChoosesTheBestPolicyAndFixedOpponentsOnlyBreakATie) {
  const EnvSource env = find_env("tic-tac-toe");
  Learning learning(make_alphazero(), env,
                    "alphazero.games=32 alphazero.minibatch=64 alphazero.opening=4 search.simulations=16 "
                    "alphazero.learning_rate=5e-3 network.hidden=[32]",
                    1, 1);
  const auto present_policy = [&learning] {
    Policy policy = learning.learner->policy();
    policy.masked = true;
    return policy;
  };
  const Policy untrained = present_policy();
  learning.iterate(20);
  const Policy trained = present_policy();
  ThreadPool threads(1);
  const Ladder ladder(*env.game(), {.episodes = 400}, threads, untrained);
  const Evaluation losing = evaluation_of(std::vector<PlayedEpisode>(10, {.total_reward = -1}));
  const Evaluation winning = evaluation_of(std::vector<PlayedEpisode>(10, {.total_reward = 1}));
  EXPECT_TRUE(ladder.prefers(trained, losing, untrained, 1));
  EXPECT_FALSE(ladder.prefers(untrained, winning, trained, -1));
  EXPECT_TRUE(ladder.prefers(trained, winning, trained, 1));
  EXPECT_FALSE(ladder.prefers(trained, losing, trained, 1));
}

}  // namespace
}  // namespace rollick
