#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "games/azul.h"
#include "games/connect_four.h"
#include "games/tic_tac_toe.h"
#include "search/selection.h"
#include "support/test_games.h"

namespace rollick {
namespace {

class Search : public testing::TestWithParam<std::string> {
 protected:
  static SearchOptions with(SearchOptions options) {
    options.rule = GetParam();
    return options;
  }
};
INSTANTIATE_TEST_SUITE_P(By, Search, testing::Values("gumbel", "puct", "uct"),
                         [](const auto& rule) { return rule.param; });

std::vector<float> summary(const Decision& decision) {
  std::vector<float> numbers = decision.values;
  for (const Decision::Choice& choice : decision.choices)
    numbers.insert(numbers.end(), {choice.share, static_cast<float>(choice.visits)});
  return numbers;
}

/// Each seat takes the best for itself.
std::vector<float> exact_values(const Rules& rules, const GameState& state) {
  const int mover = rules.player(state.data());
  std::vector<float> best(rules.players(), -2);
  if (mover == game_over) rules.returns(state.data(), best);
  for (const int move : sorted_moves(rules, state.data())) {
    GameState next = state;
    rules.game().play(next.data(), move);
    const std::vector<float> values = exact_values(rules, next);
    if (values[static_cast<std::size_t>(mover)] > best[static_cast<std::size_t>(mover)]) best = values;
  }
  return best;
}

TEST_P(Search, KeepsAValueForEachSeatThroughDoubleTurnsAndWideMoveNumbers) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Searcher searcher(rules_of(Digits{seed}),
                      with({.simulations = 3000, .value_scale = 0.001, .exploration = 20, .cache = 0}));
    const GameState start = searcher.rules.start(searcher.random);
    const Decision decision = searcher.search(start);
    ASSERT_TRUE(decision.solved);
    EXPECT_EQ(decision.values, exact_values(searcher.rules, start));
  }
}

TEST_P(Search, FindsForcedWinsAndOnlyDefences) {
  Searcher searcher(rules_of(ConnectFour{}), with({.simulations = 3000, .value_scale = 0.01, .rescale = false}));
  const Decision win = searcher.search("4455");
  EXPECT_TRUE(win.solved && win.values[0] == 1 && (win.best == 2 || win.best == 5));
  EXPECT_NEAR(win.choices[static_cast<std::size_t>(win.best)].share, 1, 1e-6);
  EXPECT_EQ(searcher.search("12131").best, 0);
}

TEST_P(Search, WeighsListedChanceByItsProbabilities) {
  Searcher searcher(rules_of(ListedGamble{}), with({.simulations = 2000, .exploration = 10}));
  const Decision decision = searcher.search();
  EXPECT_EQ(decision.best, 0);
  EXPECT_NEAR(decision.choices[1].value.value_or(9), -0.2, 0.05);
}

TEST(ShortSearch, MeetsListedChanceWithoutBias) {
  Searcher searcher(rules_of(ListedGamble{}), {.simulations = 2, .reuse = false});
  double mean = 0;
  for (int trial = 0; trial < 2000; ++trial) mean += searcher.search().choices[1].value.value_or(9) / 2000;
  EXPECT_NEAR(mean, -0.2, 0.07);
}

/// Move 0 pays 0.3 for an end that is worth 0.4, at a discount of a half. Move 1 leads to an afterstate worth 0.6, of
/// whose four outcomes the first three pay 1.
struct Estimates final : Model {
  std::size_t state_size() const override { return 1; }
  std::size_t players() const override { return 1; }
  void evaluate() override {}
  Answer open(Leaf& leaf, Step step, Random& /*random*/) override {
    const auto describe = [&](int player, std::vector<Branch> branches, float value, float reward, float discount) {
      leaf = {leaf.state, player, std::move(branches), {value}, true, reward, discount};
      return Answer::queued;
    };
    if (step.kind == Step::Kind::none) return describe(0, {{0, 0}, {1, 0}}, 0, 0, 1);
    if (step.kind == Step::Kind::outcome) return describe(game_over, {}, 0, step.number < 3 ? 1 : 0, 0.5F);
    if (step.number == 0) return describe(game_over, {}, 0.4F, 0.3F, 0.5F);
    return describe(chance_player, {{0, 0.25F}, {1, 0.25F}, {2, 0.25F}, {3, 0.25F}}, 0.6F, 0, 1);
  }
};

TEST(LearnedSearch, AddsRewardsAndLetsAnAfterstateStandForUntriedOutcomes) {
  for (const auto& [simulations, allowed] :
       {std::pair{2U, std::array{0.6F, 0.6F}}, {4U, {0.7F, 0.45F}}, {40U, {0.75F, 0.75F}}}) {
    const SearchOptions options{.simulations = simulations};
    Estimates model;
    Tree tree(options, 1, 1);
    Random random;
    tree.start(std::array<char, 1>{}, random, false);
    while (tree.advance(model)) model.evaluate();
    Decision decision;
    tree.decide(decision);
    EXPECT_FALSE(decision.solved);
    EXPECT_FLOAT_EQ(decision.choices[0].value.value_or(9), 0.5F);
    const float found = decision.choices[1].value.value_or(9);
    EXPECT_NEAR(std::min(std::abs(found - allowed[0]), std::abs(found - allowed[1])), 0, 1e-6) << simulations;
    EXPECT_FLOAT_EQ(decision.values[0], std::max(found, 0.5F));
  }
}

TEST_P(Search, KeepsNoSampleOfChanceForGood) {
  Searcher searcher(rules_of(SampledGamble{}), with({.simulations = 4000, .exploration = 30}));
  double mean = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const float value = searcher.search().choices[1].value.value_or(9);
    EXPECT_NEAR(value, -0.2, 0.65);  // One sample is 1 or -1.
    mean += value / 20;
  }
  EXPECT_NEAR(mean, -0.2, 0.12);
}

TEST_P(Search, BatchesInsideOneTreeAndLeavesNothingInFlight) {
  Searcher searcher(rules_of(ConnectFour{}), with({.simulations = 500, .leaves = 16, .cache = 0}));
  const Decision decision = searcher.search();
  std::uint32_t visits = 0;
  for (const Decision::Choice& choice : decision.choices) visits += choice.visits;
  EXPECT_EQ(visits, 500U);
  for (NodeIndex node = 0; node < searcher.tree.nodes().size(); ++node)
    ASSERT_EQ(searcher.tree.nodes()[node].in_flight, 0U);
  EXPECT_LT((*searcher.evaluator.batches)[1], 16U);  // Seven moves cannot take sixteen, so some collided.
  EXPECT_LT(searcher.evaluator.batches->size(), 250U);
}

TEST_P(Search, TheCacheChangesNothingAndGoesWithTheWeights) {
  for (const std::size_t leaves : {1U, 8U}) {
    Searcher cached(rules_of(ConnectFour{}), with({.simulations = 300, .leaves = leaves, .reuse = false}));
    Searcher plain(rules_of(ConnectFour{}), with({.simulations = 300, .leaves = leaves, .reuse = false, .cache = 0}));
    for (const char* text : {"4", "44", "43", "4"})
      EXPECT_EQ(summary(cached.search(text)), summary(plain.search(text)));
    EXPECT_GT(cached.model.counts.cache_hits, 200);
    *cached.evaluator.version = *plain.evaluator.version = 1;
    EXPECT_NE(summary(cached.search("4")), summary(plain.search("4")));
    cached.model.clear_cache();
    EXPECT_EQ(summary(cached.search("4")), summary(plain.search("4")));
  }
}

TEST_P(Search, ReusesASubtreeInFlatMemoryWithFreshMoves) {
  Searcher searcher(rules_of(Azul()), with({.simulations = 50, .cache = 0}));
  std::size_t early_bytes = 0;
  std::size_t reused = 0;
  for (int game = 0; game < 24; ++game) {
    for (GameState state = searcher.rules.start(searcher.random);
         searcher.rules.advance_to_decision(state.data(), searcher.random) != game_over;) {
      const Decision decision = searcher.search(state, true);
      std::vector<int> moves;
      for (const Decision::Choice& choice : decision.choices) moves.push_back(choice.move);
      ASSERT_EQ(moves, sorted_moves(searcher.rules, state.data()));
      reused += searcher.tree.nodes()[0].visits > 51 ? 1U : 0U;
      searcher.rules.game().play(state.data(), decision.best);
    }
    if (game == 3) early_bytes = searcher.tree.bytes();
  }
  EXPECT_GT(reused, 100U);
  EXPECT_LE(searcher.tree.bytes(), 2 * early_bytes);
}

TEST(Puct, NoiseIsRenewedOnAReusedRootAndNeverPilesUp) {
  Searcher searcher(rules_of(ConnectFour{}), {.simulations = 400, .rule = "puct"});
  const auto priors = [&] {
    const Nodes& nodes = searcher.tree.nodes();
    double moved = 0;
    nodes.for_children(nodes[0], [&](NodeIndex, const Node& child) {
      const float own = Nodes::prior(nodes[0], nodes.branches(nodes[0])[child.slot]);
      EXPECT_GE(child.prior, 0.749 * own);
      moved += std::abs(child.prior - own);
    });
    return moved;
  };
  GameState state = position(searcher.rules, "start");
  for (const bool explore : {true, true, false}) {
    const int best = searcher.search(state, explore).best;
    EXPECT_EQ(priors() > 0.05, explore);
    searcher.rules.game().play(state.data(), best);
  }
  EXPECT_GT(searcher.tree.nodes()[0].visits, 420U);
}

TEST(Gumbel, NoiseIsFreshForEachSearchAndAloneSamplesThePolicy) {
  Searcher searcher(rules_of(ConnectFour{}), {.simulations = 0, .noise = 1});
  const Decision plain = searcher.search();
  std::vector<double> counts(7);
  for (int trial = 0; trial < 5000; ++trial) {
    const Decision decision = searcher.search("start", true);
    ASSERT_EQ(summary(decision), summary(plain));
    ++counts[static_cast<std::size_t>(decision.best)];
  }
  for (std::size_t move = 0; move < 7; ++move) EXPECT_NEAR(counts[move] / 5000, plain.choices[move].share, 0.02);
}

TEST(Gumbel, HalvesItsCandidates) {
  std::vector<std::uint32_t> plan;
  plan_halving(4, 16, plan);
  EXPECT_EQ(plan, (std::vector<std::uint32_t>{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}));
  Searcher searcher(rules_of(ConnectFour{}), {.simulations = 16, .considered = 4});
  const Decision decision = searcher.search("start", true);
  std::multiset<std::uint32_t> visits;
  for (const Decision::Choice& choice : decision.choices) visits.insert(choice.visits);
  EXPECT_EQ(visits, (std::multiset<std::uint32_t>{0, 0, 0, 2, 2, 6, 6}));
  EXPECT_EQ(decision.choices[static_cast<std::size_t>(decision.best)].visits, 6U);
}

TEST(Gumbel, ItsPolicyIsTheSoftmaxOfLogitsAndCompletedValues) {
  const Decision prior = Searcher(rules_of(ConnectFour{}), {.simulations = 0}).search();
  const Decision found = Searcher(rules_of(ConnectFour{}), {.simulations = 12, .considered = 3}).search();
  double mass = 0;
  double weighted = 0;
  double most = 0;
  for (std::size_t i = 0; i < 7; ++i) {
    mass += found.choices[i].value ? prior.choices[i].share : 0;
    weighted += prior.choices[i].share * found.choices[i].value.value_or(0);
    most = std::max<double>(most, found.choices[i].visits);
  }
  std::vector<double> values;
  for (const Decision::Choice& choice : found.choices)
    values.push_back(choice.value.value_or((prior.values[0] + 12 * weighted / mass) / 13));
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  std::vector<double> expected;
  for (std::size_t i = 0; i < 7; ++i)
    expected.push_back(prior.choices[i].share * std::exp((50 + most) * 0.1 * (values[i] - *low) / (*high - *low)));
  for (std::size_t i = 0; i < 7; ++i)
    EXPECT_NEAR(found.choices[i].share, expected[i] / std::accumulate(expected.begin(), expected.end(), 0.0), 1e-4);
}

TEST(GameModel, AGameWithNoLegalMoveFailsLoudly) {
  struct Stuck : TicTacToe {
    static void legal_moves(const State& state, std::vector<int>& moves) {
      if (taken(state) == 0) moves = {4};
    }
  };
  EXPECT_THROW(Searcher(rules_of(Stuck{}), {}).search(), Error);
}

}  // namespace
}  // namespace rollick
