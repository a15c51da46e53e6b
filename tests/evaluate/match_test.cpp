#include "evaluate/match.h"

#include <gtest/gtest.h>

#include "games/azul.h"
#include "games/connect_four.h"
#include "games/tic_tac_toe.h"
#include "support/test_games.h"

namespace rollick {
namespace {

MatchResult match_between(const Rules& rules, const std::string& first, const std::string& second, std::size_t games,
                          std::size_t threads = 1) {
  ThreadPool pool(threads);
  return play_match(rules, fixed_strategy(first).value_or(Strategy()), fixed_strategy(second).value_or(Strategy()),
                    {games}, pool);
}

TEST(Match, AlternatesSeats) {
  // In random play the first seat wins 58.5% of games, and 12.7% are drawn.
  const MatchResult result = match_between(rules_of(TicTacToe{}), "random", "random", 6000);
  EXPECT_NEAR(result.score().value, 0.5, 0.02);
  EXPECT_NEAR(static_cast<double>(result.draws) / 6000, 0.127, 0.015);
  double first_seat_wins = 0;
  for (std::size_t game = 0; game < 6000; game += 2) first_seat_wins += result.games[game].own_return > 0 ? 1 : 0;
  EXPECT_NEAR(first_seat_wins / 3000, 0.585, 0.03);
}

TEST(Match, GreedyBeatsRandomInEveryGame) {
  for (const Rules& rules : {rules_of(TicTacToe{}), rules_of(ConnectFour{}), rules_of(Azul(2)), rules_of(Azul(4))})
    EXPECT_GT(match_between(rules, "greedy", "random", 100).score().value, 0.88);
}

TEST(Match, RolloutsBeatGreedyAtAnyNumberOfThreads) {
  const MatchResult one = match_between(rules_of(ConnectFour{}), "mcts:1000", "greedy", 30);
  const MatchResult three = match_between(rules_of(ConnectFour{}), "mcts:1000", "greedy", 30, 3);
  EXPECT_GT(one.score().value, 0.6);
  for (std::size_t game = 0; game < 30; ++game) EXPECT_EQ(one.games[game].length, three.games[game].length);
}

TEST(Match, GivesWilsonsIntervalAndItsElo) {
  MatchResult result{.games = std::vector<MatchResult::Played>(100), .wins = 70, .draws = 10, .losses = 20};
  EXPECT_NEAR(result.score().low, 0.657, 1e-3);
  EXPECT_NEAR(result.score().high, 0.825, 1e-3);
  EXPECT_NEAR(result.elo().value, 190.8, 0.1);
  result = {.games = result.games, .wins = 25, .losses = 75, .seats = 4};
  EXPECT_NEAR(result.elo().value, 0, 1e-9);
}

}  // namespace
}  // namespace rollick
