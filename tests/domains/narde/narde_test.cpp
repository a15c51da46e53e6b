#include "domains/narde/narde.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include <utility>
#include "domains/narde/boards.h"
#include "support/test_games.h"

namespace rollick {
namespace {

/// Points 1 to 24 in the mover's numbers, the opponent's negative. The rules on it come straight from their wording.
struct Board {
  std::array<std::int8_t, 25> at{};

  int count(int sign) const {
    return std::accumulate(at.begin(), at.end(), 0,
                           [sign](int sum, int here) { return sum + std::max(sign * here, 0); });
  }

  bool blocks() const {
    int run = 0;
    bool found = false;
    for (std::size_t walked = 0; walked < 24; ++walked) {
      const int here = at[walked < 12 ? 12 - walked : 36 - walked];  // NOLINT(bugprone-signed-char-misuse)
      run = here > 0 ? run + 1 : 0;
      found = here >= 0 && (found || run >= 6);
    }
    return found && count(-1) == 15;
  }

  std::optional<Board> after(std::size_t from, std::size_t die) const {
    std::size_t highest = 24;
    while (highest > 0 && at[highest] <= 0) --highest;
    if (at[from] <= 0 || (from > die ? at[from - die] < 0 : highest > 6 || (from < die && from != highest))) return {};
    Board next = *this;
    --next.at[from];
    if (from > die) ++next.at[from - die];
    return next.blocks() ? std::nullopt : std::optional(next);
  }

  /// The largest sum of dice that can be used, and the actions that begin such a sequence or bear off the last checker.
  std::pair<std::size_t, std::set<int>> best(const std::vector<std::size_t>& dice, int heads) const {
    std::pair<std::size_t, std::set<int>> found;
    std::set<int> winning;
    for (const std::size_t die : std::set(dice.begin(), dice.end())) {
      std::vector<std::size_t> rest = dice;
      rest.erase(std::find(rest.begin(), rest.end(), die));
      for (std::size_t from = 1; from <= (heads > 0 ? 24U : 23U); ++from) {
        const std::optional<Board> next = after(from, die);
        if (!next) continue;
        const std::size_t sum = die + next->best(rest, heads - (from == 24 ? 1 : 0)).first;
        const auto action = static_cast<int>((die - 1) * 24 + from - 1);
        if (sum > found.first) found = {sum, {}};
        if (sum == found.first) found.second.insert(action);
        if (next->count(1) == 0) winning.insert(action);
      }
    }
    found.second.merge(winning);
    return found;
  }
};

/// The mover's checkers crowd into a few neighbouring points, so that blocks and bearing off are common.
Board crowded_board(Random& random) {
  Board board;
  for (const int sign : {1, -1}) {
    const int first = sign > 0 ? random.below(2) * random.below(24) : random.below(12);
    const int width = 1 + random.below(9);
    for (int left = random.below(5) == 0 ? 1 + random.below(15) : 15, tries = 0; left > 0; ++tries) {
      const bool strays = tries > 50 || random.below(10) == 0;
      std::int8_t& here = board.at[static_cast<std::size_t>(1 + (first + random.below(strays ? 24 : width)) % 24)];
      if (here * sign < 0) continue;
      here = static_cast<std::int8_t>(here + sign);
      --left;
    }
  }
  return board;
}

TEST(Narde, TheBatchedOperationsAgreeWithABruteForce) {
  Random random;
  int blocked = 0;
  int passes = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Board board = crowded_board(random);
    const narde::Boards boards{&board.at[1], 1, 24, 24};
    bool blocks = false;
    narde::find_illegal_blocks(boards, {&blocks, 1});
    ASSERT_EQ(blocks, board.blocks());
    blocked += blocks ? 1 : 0;

    const auto die = [&] { return static_cast<std::int8_t>(1 + random.below(6)); };
    std::array<std::int8_t, 4> turn{die(), die(), 0, 0};
    std::vector dice(turn[0] == turn[1] ? 4 : 2, static_cast<std::size_t>(turn[1]));
    dice[0] = static_cast<std::size_t>(static_cast<unsigned char>(turn[0]));
    turn[2] = static_cast<std::int8_t>(random.below(2) * random.below(static_cast<int>(dice.size())));
    dice.erase(dice.begin(), dice.begin() + turn[2]);
    const bool two_heads = board.at[24] == 15 && turn[0] == turn[1] && (turn[0] == 3 || turn[0] == 4 || turn[0] == 6);
    std::set<int> expected = board.best(dice, two_heads ? 2 : 1).second;
    if (expected.empty() && turn[2] == 0) expected.insert(narde::pass), ++passes;

    std::array<bool, narde::actions> valid{};
    narde::find_valid_actions(boards, {turn.data(), 1, 4, 4}, {valid.data(), 1, valid.size(), valid.size()});
    for (std::size_t action = 0; action < valid.size(); ++action)
      ASSERT_EQ(valid[action], expected.contains(static_cast<int>(action)))
          << "trial " << trial << ", action " << action;
  }
  EXPECT_GT(blocked, 200);
  EXPECT_GT(passes, 100);
}

TEST(Narde, HasThePublishedCountsOfPositionsAfterEachTurn) {
  std::vector<Narde::State> frontier{Narde::start()};
  for (const std::size_t expected : {9U, 116U, 1848U}) {
    std::set<std::string> seen;
    std::vector<Narde::State> open;
    for (const Narde::State& state : std::exchange(frontier, {})) {
      std::vector<Chance> rolls;
      Narde::chances(state, rolls);
      for (const Chance& roll : rolls) Narde::resolve(open.emplace_back(state), roll.outcome);
    }
    while (!open.empty()) {
      const Narde::State state = open.back();
      open.pop_back();
      std::vector<int> moves;
      if (state.player >= 0) Narde::legal_moves(state, moves);
      for (const int move : moves) Narde::play(open.emplace_back(state), move);
      if (state.player < 0 && seen.insert(Narde::board(state)).second) frontier.push_back(state);
    }
    EXPECT_EQ(frontier.size(), expected);
  }
}

TEST(Narde, AStepThatBearsOffTheLastCheckerIsAlwaysLegal) {
  const Rules rules = rules_of(Narde{});
  const auto legal = [&](const char* text) {
    return move_names(rules, sorted_moves(rules, position(rules, text).data()));
  };
  EXPECT_EQ(legal("3 | 12x15 | 3-1"), (std::vector<std::string>{"3/2", "3/off"}));
  EXPECT_EQ(legal("1 | 12x15 | 3-1"), (std::vector<std::string>{"1/off", "1/off3"}));
}

TEST(Narde, TheDiceAreFairAndTheFirstRollIsNoDouble) {
  const Rules rules = rules_of(Narde{});
  Narde::State state = Narde::start();
  std::vector<Chance> rolls;
  for (const bool first : {true, false}) {
    state.turns = first ? 0 : 1;
    rules.chances(&state, rolls);
    EXPECT_EQ(rolls.size(), first ? 15U : 21U);
    for (const auto [roll, probability] : rolls)
      EXPECT_FLOAT_EQ(probability, first ? 1.0F / 15 : (roll % 11 == 0 ? 1.0F : 2.0F) / 36);
  }
}

TEST(Narde, AnOinIsHalfAMarsAndTheCapOnTurnsIsNeither) {
  const Rules rules = rules_of(Narde{});
  const auto result = [&](const char* text, const char* move, int turns) {
    Narde::State state = Narde::parse(text).value_or(Narde::State{});
    state.turns = static_cast<std::uint16_t>(turns);
    Narde::play(state, read_move(rules, &state, move));
    std::vector<float> each(2);
    rules.returns(&state, each);
    EXPECT_EQ(state.player, game_over);
    return std::tuple(each[0], each[1], Narde::truncated(state));
  };
  EXPECT_EQ(result("1 | 15x14 | 6-5", "1/off6", 9), std::tuple(0.5F, -0.5F, false));
  EXPECT_EQ(result("1 | 15x15 | 1-1", "1/off", Narde::max_turns - 1), std::tuple(1.0F, -1.0F, false));
  EXPECT_EQ(result("6x2 3 | 15x14 2 | 4-4", "pass", Narde::max_turns - 1), std::tuple(0.0F, 0.0F, true));
}

TEST(Narde, TheObservationIsTheMoversAndShowsWhatIsLeftOfTheDice) {
  const Rules rules = rules_of(Narde{});
  const auto seen = [&](const std::string& text) {
    std::vector<float> numbers(rules.observation_size());
    rules.observe(position(rules, text).data(), numbers.data());
    return numbers;
  };
  EXPECT_EQ(seen("@65 24/18 18/13 @43"), seen("24x15 | 12x14 1 | 4-3"));
  std::set<std::vector<float>> distinct{seen("@65 24/18"), seen("@64 24/18"), seen("24x14 18 | 12x15 | 5-5")};
  for (int roll = 0; roll < 36; ++roll)
    distinct.insert(seen("24x15 | 12x15 | " + std::to_string(1 + roll / 6) + "-" + std::to_string(1 + roll % 6)));
  EXPECT_EQ(distinct.size(), 3U + 21U);
}

}  // namespace
}  // namespace rollick
