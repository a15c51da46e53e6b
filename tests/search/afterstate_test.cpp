#include <gtest/gtest.h>

#include <deque>

#include "domains/narde/narde.h"
#include "games/connect_four.h"
#include "search/timed_search.h"
#include "support/test_games.h"

namespace rollick {
namespace {

/// The network's value of a state for seat 0, with no search.
float first_value(Searcher& searcher, const GameState& state) {
  Leaf leaf{state, 0, {}, std::vector<float>(2)};
  searcher.model.open(leaf, {}, searcher.random);
  searcher.model.evaluate();
  return leaf.values[0];
}

template <typename Value>
float mean_over_rolls(const Rules& rules, const GameState& afterstate, const Value& value) {
  std::vector<Chance> rolls;
  rules.chances(afterstate.data(), rolls);
  float mean = 0;
  for (const auto [roll, probability] : rolls) {
    GameState rolled = afterstate;
    rules.game().resolve(rolled.data(), roll);
    mean += probability * value(rolled);
  }
  return mean;
}

constexpr const char* one_step_left = "@65 24/18";

GameState after_the_step(const Rules& rules) {
  GameState state = position(rules, one_step_left);
  rules.game().play(state.data(), read_move(rules, state.data(), "18/13"));
  return state;
}

TEST(Afterstates, KeepTheirEstimateUntilEveryRollIsTried) {
  for (const std::size_t simulations : {1U, 41U, 42U}) {
    Searcher searcher(rules_of(Narde{}), {.simulations = simulations, .afterstates = true});
    const GameState after = after_the_step(searcher.rules);
    const auto value = [&](const GameState& state) { return first_value(searcher, state); };
    const float expected = simulations < 42 ? value(after) : mean_over_rolls(searcher.rules, after, value);
    EXPECT_NEAR(searcher.search(one_step_left).values[0], expected, 1e-6) << simulations;
  }
}

TEST(TimedSearch, ThreadsThatShareATreeLoseNoSimulation) {
  const Rules rules = rules_of(ConnectFour{});
  ThreadPool threads(3);
  for (const char* rule : {"puct", "gumbel"}) {
    const SearchOptions options{.simulations = 2000, .rule = rule, .leaves = 4, .cache = 0, .seconds = 1e5};
    std::deque<GameModel> owned;
    std::vector<Model*> models;
    while (models.size() < threads.size())
      models.push_back(&owned.emplace_back(rules, std::make_unique<HashEvaluator>(), 4, options));
    Tree tree(options, rules.state_size(), rules.players());
    Random random;
    tree.start(rules.start(random), random, false);
    search_in_time(tree, models, options, threads);
    EXPECT_EQ(tree.nodes()[0].visits, 2001U);
    for (NodeIndex index = 0; index < tree.nodes().size(); ++index) {
      const Node& node = tree.nodes()[index];
      std::uint32_t below = 0;
      tree.nodes().for_children(node, [&](NodeIndex, const Node& child) { below += child.visits; });
      ASSERT_EQ(node.in_flight, 0U);
      if (node.status == Node::Status::open) {
        ASSERT_EQ(node.visits, below + 1);
      }
    }
  }
}

}  // namespace
}  // namespace rollick
