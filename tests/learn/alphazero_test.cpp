#include "learn/alphazero/alphazero.h"

#include <gtest/gtest.h>

#include <array>
#include <set>

#include "envs/registry.h"
#include "games/tic_tac_toe.h"
#include "learn/alphazero/records.h"
#include "support/learning.h"
#include "support/test_games.h"

namespace rollick {
namespace {

const std::string small_alphazero =
    "alphazero.games=10 alphazero.horizon=25 alphazero.minibatch=128 alphazero.replay=300 search.simulations=6 "
    "network.hidden=[16] ";

TEST(AlphaZero, ThreadsBatchesCachesAndResumesChangeNothing) {
  for (const char* game : {"connect-four", "azul"}) {
    for (const char* search : {"search.rule=gumbel", "search.rule=puct search.leaves=3"}) {
      Learning whole(make_alphazero(), find_env(game), small_alphazero + search, 1, 1);
      whole.iterate(5);
      Learning first(make_alphazero(), find_env(game), small_alphazero + search + " search.batch=2", 3, 1);
      first.iterate(3);
      Learning second(make_alphazero(), find_env(game), small_alphazero + search + " search.cache=0", 2, 1);
      second.learner->load(first.saved());
      EXPECT_GT(second.iterate(2).at("train/n_updates"), 10);
      EXPECT_TRUE(whole.state() == second.state()) << game << " " << search;
    }
  }
}

TEST(AlphaZero, ItsDefaultsFillTheBatch) {
  Learning learning(make_alphazero(), find_env("azul"), "alphazero.horizon=2 network.hidden=[8]", 2, 1);
  learning.iterate(1);
  const SearchCounts counts = learning.learner->searched();
  EXPECT_GT(counts.evaluations / counts.batches, 56);
  EXPECT_EQ(counts.simulations, 256 * 2 * 32);
}

TEST(Replay, KeepsOnlyTheNewest) {
  Replay replay(1, 3);
  replay.add("abcd");
  replay.add("e");
  Random random;
  std::set<char> seen;
  for (int i = 0; i < 100; ++i) seen.insert(*replay.sample(random));
  EXPECT_EQ(seen, (std::set{'c', 'd', 'e'}));
}

TEST(Records, TargetsAreLambdaReturnsThatStopAtAnExploringMove) {
  const Rules rules = rules_of(TicTacToe{});
  const Records records(rules);
  GameState state = position(rules, "5");
  std::string game;
  for (const bool final : {false, true, false, false})
    records.append(game, state, {0, {{0, 0.8F}, {8, 0.2F}}, {0.2F, -0.2F}}, final);
  records.set_targets(game, std::array{1.0F, -1.0F}, 0.5F);
  std::vector<float> values(2);
  for (const auto& [index, expected] : {std::pair{0U, 0.2}, {1U, 0.2}, {2U, 0.4}, {3U, 0.6}}) {
    records.read(&game[index * records.size()], state, values);
    EXPECT_NEAR(values[0], expected, 1e-6);
    EXPECT_NEAR(values[1], -expected, 1e-6);
  }
  EXPECT_NEAR(records.share(game.data(), 0) / records.share(game.data(), 8), 4, 0.05);
}

TEST(Records, AnAfterstateTakesTheTargetOfThePositionThatChanceMade) {
  const Rules rules = rules_of(TicTacToe{});
  const Records records(rules);
  GameState state = position(rules, "5");
  std::string game;
  records.append_afterstate(game, state);
  records.append(game, state, {0, {{0, 1}}, {0.2F, -0.2F}});
  records.set_targets(game, std::array{1.0F, -1.0F}, 0.5F);
  std::vector<float> values(2);
  records.read(game.data(), state, values);
  EXPECT_NEAR(values[0], 0.6, 1e-6);
  EXPECT_EQ(records.moves_in(game), 1U);
}

}  // namespace
}  // namespace rollick
