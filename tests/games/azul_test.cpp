#include "games/azul.h"

#include <gtest/gtest.h>

#include <numeric>

#include "support/test_games.h"

namespace rollick {
namespace {

const std::string empty_board = " -,-,-,-,-/-,-,-,-,-/-/0";

std::uint32_t wall(std::initializer_list<std::pair<int, int>> places) {
  std::uint32_t bits = 0;
  for (const auto& [row, column] : places) bits |= 1U << (5 * row + column);
  return bits;
}

int total(const Azul::Tiles& tiles) { return std::accumulate(tiles.begin(), tiles.end(), 0); }

Azul::State after(const std::string& text, const char* move) {
  Azul::State state = Azul().parse(text).value_or(Azul::State{});
  Azul().play(state, read_move(rules_of(Azul()), &state, move));
  return state;
}

TEST(Azul, ATileScoresItsRuns) {
  EXPECT_EQ(Azul::tile_points(wall({{2, 2}}), 2, 2), 1);
  EXPECT_EQ(Azul::tile_points(wall({{2, 2}, {2, 0}, {2, 1}}), 2, 2), 3);
  EXPECT_EQ(Azul::tile_points(wall({{2, 2}, {2, 0}, {2, 1}, {1, 2}}), 2, 2), 5);
  EXPECT_EQ(Azul::tile_points(wall({{2, 2}, {2, 0}, {2, 4}, {1, 1}}), 2, 2), 1);
  Random random;
  for (int trial = 0; trial < 2000; ++trial) {
    const int row = random.below(5);
    const int column = random.below(5);
    const auto bits = static_cast<std::uint32_t>(random.bits() >> 39) | wall({{row, column}});
    const auto reach = [&](int down, int across) {
      int count = 0;
      for (int r = row + down, c = column + across; r >= 0 && r < 5 && c >= 0 && c < 5 && (bits & wall({{r, c}})) != 0;
           r += down, c += across)
        ++count;
      return count;
    };
    const int h = 1 + reach(0, 1) + reach(0, -1);
    const int v = 1 + reach(1, 0) + reach(-1, 0);
    ASSERT_EQ(Azul::tile_points(bits, static_cast<std::size_t>(row), static_cast<std::size_t>(column)),
              h > 1 && v > 1 ? h + v : std::max(h, v));
  }
}

TEST(Azul, LinesAreTiledFromTheTop) {
  const Azul::State state = after("1 -,-,-,-,- W B,W,-,-,-/-,-,-,-,-/-/0 -,-,-,-,-/-,-,-,-,-/*/0", "CW2");
  EXPECT_EQ(state.boards[0].score, 3);
  EXPECT_EQ(state.boards[0].wall, wall({{0, 0}, {1, 0}}));
  EXPECT_EQ(state.lid, (Azul::Tiles{0, 0, 0, 0, 1}));
}

TEST(Azul, AScoreStopsAtZero) {
  EXPECT_EQ(after("1 -,-,-,-,- B -,-,-,-,-/Y,-,-,-,-/*KKKK/3" + empty_board, "CB1").boards[0].score, 0);
  EXPECT_EQ(after("1 -,-,-,-,- B -,-,-,-,-/Y,-,-,-,-/*KKKK/9" + empty_board, "CB1").boards[0].score, 3);
}

TEST(Azul, TheMarkerFillsASlotAndTheRestOverflows) {
  const Azul::State state = after("1 BBBB,-,-,-,- *RRRR -,-,-,-,-/-,-,-,-,-/KKKKK/0" + empty_board, "CR1");
  EXPECT_EQ(state.boards[0].line_counts[0], 1);
  EXPECT_EQ(state.boards[0].floor, (Azul::Tiles{0, 0, 1, 5, 0}));
  EXPECT_EQ(state.lid, (Azul::Tiles{0, 0, 2, 0, 0}));
  EXPECT_EQ(Azul::floor_cost(state.boards[0]), 14);
}

TEST(Azul, TheLidIsPouredInOnlyWhenTheBagIsEmpty) {
  Azul::State state = Azul::start();
  state.bag = {6, 0, 0, 0, 0};
  state.lid = {0, 15, 15, 0, 0};
  Random random;
  Azul().sample(state, random);
  EXPECT_EQ(state.sources[1][0], 4);
  EXPECT_EQ(state.sources[2][0], 2);
  EXPECT_EQ(total(state.sources[2]), 4);
  EXPECT_EQ(std::pair(total(state.bag), total(state.lid)), std::pair(16, 0));

  state = Azul::start();
  state.bag = {};
  Azul(4).sample(state, random);
  EXPECT_EQ(Azul::player(state), game_over);
}

TEST(Azul, BonusesAndTies) {
  EXPECT_EQ(Azul::bonus(31 | 0x108421 | wall({{1, 1}, {2, 2}, {3, 3}, {4, 4}})), 19);
  Azul::State state{};
  for (std::size_t seat = 0; seat < 3; ++seat) {
    state.boards[seat].wall = seat < 2 ? 31 : 1023;
    state.boards[seat].score = seat < 2 ? 50 : 40;
  }
  std::vector<float> returns(3);
  Azul(3).returns(state, returns);
  EXPECT_EQ(returns, (std::vector{0.25F, 0.25F, -0.5F}));
  state.boards[1].wall = 1023;
  Azul(3).returns(state, returns);
  EXPECT_EQ(returns, (std::vector{-0.5F, 1.0F, -0.5F}));
  EXPECT_EQ(after("1 -,-,-,-,- *B -,-,-,-,-/YRKW,-,-,-,-/-/10" + empty_board, "CB1").boards[0].score, 10 + 5 - 1 + 2);
}

TEST(Azul, WhoeverTakesTheMarkerStartsEvenTwiceRunning) {
  Azul::State state = after("2 -,-,-,-,- *B" + empty_board + " -,-,-,-,-/-,-,-,-,-/KKKKKKK/20", "CB1");
  EXPECT_EQ(state.boards[1].score, 20 + 1 - 14);
  Random random;
  Azul().sample(state, random);
  EXPECT_EQ(Azul::player(state), 1);
}

TEST(Azul, ALineTakesOneColourThatItsWallRowLacks) {
  const Rules rules = rules_of(Azul());
  const GameState state = position(rules, "1 BB,-,-,-,- * B,B,R,-,-/-,-,-,B,-/-/0" + empty_board);
  EXPECT_EQ(move_names(rules, sorted_moves(rules, state.data())), (std::vector<std::string>{"1B2", "1B5", "1BF"}));
}

TEST(Azul, EveryColourKeepsItsTwentyTiles) {
  Random random;
  for (std::size_t game = 0; game < 300; ++game) {
    const Rules rules = rules_of(Azul(2 + game % 3));
    std::vector<int> moves;
    for (Azul::State state = Azul::start(); rules.advance_to_decision(&state, random) != game_over;) {
      rules.legal_moves(&state, moves);
      rules.game().play(&state, random_move(moves, random));
      for (std::size_t colour = 0; colour < 5; ++colour) {
        int count = state.bag[colour] + state.lid[colour];
        for (const Azul::Tiles& tiles : state.sources) count += tiles[colour];
        for (const Azul::Board& board : state.boards) {
          count += board.floor[colour];
          for (std::size_t row = 0; row < 5; ++row) {
            count += (board.wall & Azul::wall_bit(row, colour)) != 0 ? 1 : 0;
            count += board.line_colours[row] == colour ? board.line_counts[row] : 0;
          }
        }
        ASSERT_EQ(count, 20);
      }
    }
  }
}

TEST(Azul, AGameOfFloorMovesIsTruncated) {
  const Rules rules = rules_of(Azul());
  Random random;
  GameState state = rules.start(random);
  EXPECT_FALSE(rules.game().truncated(state.data()));
  while (rules.advance_to_decision(state.data(), random) != game_over)
    rules.game().play(state.data(), sorted_moves(rules, state.data()).back());
  EXPECT_TRUE(rules.game().truncated(state.data()));
}

}  // namespace
}  // namespace rollick
