#include <gtest/gtest.h>

#include "envs/conformance.h"
#include "envs/registry.h"
#include "games/azul.h"
#include "games/connect_four.h"
#include "games/tic_tac_toe.h"
#include "support/test_games.h"

namespace rollick {
namespace {

/// Adds to `counts[d]` the sequences of d + 1 moves.
template <typename G>
void perft(const typename G::State& state, std::size_t depth, std::vector<std::uint64_t>& counts,
           std::vector<std::vector<int>>& moves) {
  if (G::player(state) == game_over) return;
  moves[depth].clear();
  G::legal_moves(state, moves[depth]);
  counts[depth] += moves[depth].size();
  if (depth + 1 == counts.size()) return;
  for (const int move : moves[depth]) {
    typename G::State next = state;
    G::play(next, move);
    perft<G>(next, depth + 1, counts, moves);
  }
}

template <typename G>
std::vector<std::uint64_t> perft_to_nine() {
  std::vector<std::uint64_t> counts(9);
  std::vector<std::vector<int>> moves(9);
  perft<G>(G::start(), 0, counts, moves);
  return counts;
}

TEST(Perft, MatchesThePublishedCounts) {
  EXPECT_EQ(perft_to_nine<ConnectFour>(),
            (std::vector<std::uint64_t>{7, 49, 343, 2401, 16807, 117649, 823536, 5673234, 39394572}));
  EXPECT_EQ(perft_to_nine<TicTacToe>(),
            (std::vector<std::uint64_t>{9, 72, 504, 3024, 15120, 54720, 148176, 200448, 127872}));
}

TEST(ConnectFour, AThreatIsAnEmptyCellThatWouldMakeFour) {
  Random random;
  for (int game = 0; game < 200; ++game) {
    for (ConnectFour::State state{}; ConnectFour::player(state) != game_over;) {
      ConnectFour::Cells expected = 0;
      for (ConnectFour::Cells cell = 1; cell < ConnectFour::all; cell <<= 1)
        expected |= ConnectFour::has_four(state.last | cell) ? cell & ConnectFour::all & ~state.taken : 0;
      ASSERT_EQ(ConnectFour::threats(state.last, state.taken), expected);
      std::vector<int> moves;
      ConnectFour::legal_moves(state, moves);
      ConnectFour::play(state, random_move(moves, random));
    }
  }
}

std::string complaints(const Rules& rules) {
  std::string all;
  for (const Check& check : check_conformance(rules))
    all += check.verdict == Check::Verdict::skipped ? "" : check.detail;
  return all;
}

TEST(GameConformance, HoldsForEveryRegisteredGame) {
  for (const std::string& name : game_names()) EXPECT_EQ(complaints(*find_env(name).game()), "") << name;
  EXPECT_EQ(complaints(rules_of(Azul(3))) + complaints(rules_of(Azul(4))) + complaints(rules_of(ListedGamble{})), "");
}

struct Twice : TicTacToe {
  static void legal_moves(const State& state, std::vector<int>& moves) {
    TicTacToe::legal_moves(state, moves);
    moves.push_back(moves[0]);
  }
};
struct Overrun : TicTacToe {
  static void observe(const State& /*state*/, std::span<float> observation) {
    std::fill_n(observation.data(), 19, 1.0F);
  }
};
struct FewMoves : TicTacToe {
  static GameSpec spec() { return {.players = 2, .moves = 8, .observation_size = 18}; }
};
struct Crooked : TicTacToe {
  static void symmetry(State& /*state*/, std::span<int> moves, Random& /*random*/) { std::swap(moves[0], moves[1]); }
};
struct Nameless : TicTacToe {
  static std::string move_name(int /*move*/) { return "go"; }
};
struct Loaded : ListedGamble {
  static void chances(const State& /*state*/, std::vector<Chance>& all) { all = {{71, 0.5F}}; }
};
struct Endless : Gamble {
  static void play(State& /*state*/, int /*move*/) {}
};

TEST(GameConformance, SaysWhatIsWrong) {
  for (const auto& [rules, fault] : {std::pair{rules_of(Twice{}), "twice"},
                                     {rules_of(Overrun{}), "more than 18"},
                                     {rules_of(FewMoves{}), "the move 8"},
                                     {rules_of(Crooked{}), "image"},
                                     {rules_of(Nameless{}), "both 'go'"},
                                     {rules_of(Loaded{}), "add up to 0.5"},
                                     {rules_of(Gamble{}), "has no sample"},
                                     {rules_of(Endless{}), "has not ended"}}) {
    EXPECT_NE(complaints(rules).find(fault), std::string::npos) << fault;
  }
}

}  // namespace
}  // namespace rollick
