#include "learn/muzero/muzero.h"

#include <gtest/gtest.h>

#include <array>

#include "envs/game_env.h"
#include "envs/registry.h"
#include "evaluate/players.h"
#include "learn/muzero/targets.h"
#include "support/learning.h"
#include "support/test_games.h"

namespace rollick {
namespace {

/// The first seat picks one of two loaded dice, and then, moving again, throws it or stops at nothing. The second seat
/// sees the face, and picks one of that face's two payments to the first.
struct LoadedDice {
  struct State {
    int stage;
    int die;
    int face;
    float paid;
  };

  static constexpr std::array<std::array<float, 3>, 2> loads{{{0.5F, 0.3F, 0.2F}, {0.1F, 0.2F, 0.7F}}};
  static constexpr std::array<std::array<float, 2>, 3> payments{{{-0.8F, 0.5F}, {0.9F, 0.1F}, {0.7F, 1.0F}}};

  static GameSpec spec() { return {.players = 2, .moves = 2, .observation_size = 6}; }
  static State start() { return {}; }
  static int player(const State& state) {
    return std::array{0, 0, chance_player, 1, game_over}[static_cast<std::size_t>(state.stage)];
  }
  static void legal_moves(const State& /*state*/, std::vector<int>& moves) { moves = {0, 1}; }
  static void play(State& state, int move) {
    if (state.stage == 0) state.die = move;
    if (state.stage == 3) state.paid = payments[static_cast<std::size_t>(state.face)][static_cast<std::size_t>(move)];
    state.stage = state.stage == 1 && move == 0 ? 4 : state.stage + 1;
  }
  static void returns(const State& state, std::span<float> each) { each[1] = -(each[0] = state.paid); }
  static void observe(const State& state, std::span<float> observation) {
    observation[static_cast<std::size_t>(state.stage == 0 ? 0 : (state.stage == 1 ? 1 + state.die : 3 + state.face))] =
        1;
  }
};

struct ListedDice : LoadedDice {
  static void chances(const State& state, std::vector<Chance>& all) {
    for (std::size_t face = 0; face < 3; ++face)
      all.push_back({70 + static_cast<int>(face), loads[static_cast<std::size_t>(state.die)][face]});
  }
  static void resolve(State& state, int outcome) { state = {3, state.die, outcome - 70, 0}; }
};

struct SampledDice : LoadedDice {
  static void sample(State& state, Random& random) {
    const auto& load = loads[static_cast<std::size_t>(state.die)];
    const double drawn = random.uniform();
    state = {3, state.die, drawn < load[0] ? 0 : (drawn < load[0] + load[1] ? 1 : 2), 0};
  }
};

/// For the first seat, by expectimax.
float solved(const LoadedDice::State& state) {
  const int mover = LoadedDice::player(state);
  if (mover == game_over) return state.paid;
  std::array next{state, state, state};
  if (mover == chance_player) {
    float mean = 0;
    for (std::size_t face = 0; face < 3; ++face) {
      ListedDice::resolve(next[face], 70 + static_cast<int>(face));
      mean += LoadedDice::loads[static_cast<std::size_t>(state.die)][face] * solved(next[face]);
    }
    return mean;
  }
  LoadedDice::play(next[0], 0);
  LoadedDice::play(next[1], 1);
  return mover == 0 ? std::max(solved(next[0]), solved(next[1])) : std::min(solved(next[0]), solved(next[1]));
}

Policy trained_on(const Rules& rules, const std::string& more) {
  EnvSource env({"dice", make_fixed_builder({.batched = make_game_env(rules)})});
  env.finalize();
  Learning learning(make_muzero(), std::move(env),
                    "muzero.envs=64 muzero.minibatch=128 muzero.passes=2 muzero.unroll=4 muzero.random_moves=0.5 "
                    "muzero.learning_rate=[1e-2,0] muzero.value_weight=4 muzero.replay=50k "
                    "search.simulations=4 search.rescale=false search.value_scale=1 network.hidden=[32] "
                    "network.latent=16 network.bins=5 " +
                        more,
                    1, 1);
  constexpr int iterations = 200;
  for (int i = 0; i < iterations; ++i) learning.iterate(1, static_cast<double>(i) / iterations);
  Policy policy = learning.learner->policy();
  policy.masked = true;
  return policy;
}

/// What the model alone says after these steps from the start.
Leaf imagined(const Policy& policy, std::initializer_list<Model::Step> steps) {
  LearnedModel model(model_of(policy).shape, 6, 1, 1);
  model.load(policy);
  model.observations()[0][0] = model.masks()[0][0] = 1;
  model.represent(1);
  const std::span root = model.root(0, 0);
  Leaf leaf{{root.begin(), root.end()}, 0, {}, std::vector<float>(2)};
  Random random;
  model.open(leaf, {}, random);
  for (const Model::Step step : steps) {
    model.open(leaf, step, random);
    model.evaluate();
  }
  return leaf;
}

Model::Step move(int number) { return {Model::Step::Kind::move, number}; }
Model::Step outcome(int number) { return {Model::Step::Kind::outcome, number}; }

void expect_true_root(const Policy& policy, const Rules& rules) {
  const float truth = solved({});
  EXPECT_NEAR(imagined(policy, {}).values[0], truth, 0.03);
  for (const char* rule : {"gumbel", "puct"}) {
    SearchOptions search = playing_search(300, &policy);
    search.rule = rule;
    Player player(rules, policy_strategy(std::make_shared<Policy>(policy), "test", rules, search), 1);
    const GameState start = position(rules, "start");
    Random random;
    Turn turn{&start, &random};
    player.decide({&turn, 1});
    EXPECT_EQ(turn.decision.best, 1);
    EXPECT_FALSE(turn.decision.solved);
    EXPECT_NEAR(turn.decision.values[0], truth, 0.04) << rule;
    EXPECT_NEAR(turn.decision.values[1], -truth, 0.04) << rule;
  }
}

TEST(MuZero, LearnsTheOddsTheTurnsAndTheValueOfADiceGame) {
  const Rules rules = rules_of(ListedDice{});
  const Policy policy = trained_on(rules, "network.layer_norm=true");
  expect_true_root(policy, rules);
  for (const int die : {0, 1}) {
    EXPECT_EQ(imagined(policy, {move(die)}).player, 0);
    EXPECT_EQ(imagined(policy, {move(die), move(0)}).player, game_over);
    const Leaf afterstate = imagined(policy, {move(die), move(1)});
    ASSERT_EQ(afterstate.player, chance_player);
    ASSERT_EQ(afterstate.branches.size(), 3U);
    EXPECT_NEAR(afterstate.values[0], solved({2, die, 0, 0}), 0.05);
    for (const auto [face, probability] : afterstate.branches) {
      EXPECT_NEAR(probability, LoadedDice::loads[static_cast<std::size_t>(die)][static_cast<std::size_t>(face)], 0.03);
      const Leaf thrown = imagined(policy, {move(die), move(1), outcome(face)});
      EXPECT_EQ(thrown.player, 1);
      EXPECT_NEAR(thrown.values[0], solved({3, die, face, 0}), 0.05);
    }
  }
}

TEST(MuZero, FindsCodesForChanceThatIsOnlySampled) {
  const Rules rules = rules_of(SampledDice{});
  const Policy policy = trained_on(rules, "network.layer_norm=true");
  expect_true_root(policy, rules);
  std::array<float, 3> odds{};  // A code is known by what it is worth.
  for (const auto [code, probability] : imagined(policy, {move(1), move(1)}).branches) {
    const float value = imagined(policy, {move(1), move(1), outcome(code)}).values[0];
    for (std::size_t face = 0; face < 3; ++face)
      odds[face] += std::abs(value - solved({3, 1, static_cast<int>(face), 0})) < 0.1 ? probability : 0;
  }
  for (std::size_t face = 0; face < 3; ++face) EXPECT_NEAR(odds[face], LoadedDice::loads[1][face], 0.03);
}

const std::string small_muzero =
    "muzero.envs=6 muzero.horizon=30 muzero.minibatch=128 muzero.passes=2 muzero.replay=400 muzero.reanalyze=0.35 "
    "search.simulations=5 network.hidden=[16] network.latent=8 network.bins=7 ";

TEST(MuZero, ThreadsBatchesAndResumesChangeNothing) {
  for (const auto& [env, more] : {std::pair{"narde", "network.batch_norm=true"},
                                  {"azul", "search.rule=puct search.leaves=3"},
                                  {"cartpole", "muzero.random_moves=0.2"},
                                  {"frozen-lake", "network.chance=learned"}}) {
    Learning whole(make_muzero(), find_env(env), small_muzero + more, 1, 1);
    whole.iterate(5);
    Learning first(make_muzero(), find_env(env), small_muzero + more + " search.batch=1", 3, 1);
    first.iterate(3);
    Learning second(make_muzero(), find_env(env), small_muzero + more, 2, 1);
    second.learner->load(first.saved());
    EXPECT_GT(second.iterate(2).at("train/n_updates"), 10);
    EXPECT_TRUE(whole.state() == second.state()) << env;
  }
}

TEST(MuZero, AccumulatingEqualsOneLargerMinibatch) {
  const std::string settings = small_muzero + "network.batch_norm=true muzero.passes=3 ";
  Learning whole(make_muzero(), find_env("cartpole"), settings + "muzero.minibatch=256", 1, 1);
  Learning parts(make_muzero(), find_env("cartpole"), settings + "muzero.minibatch=64 muzero.accumulate=4", 1, 1);
  const auto metrics = whole.iterate(1);
  EXPECT_EQ(metrics.at("train/n_updates"), 2);
  EXPECT_NEAR(parts.iterate(1).at("train/value_loss"), metrics.at("train/value_loss"), 1e-5);
}

TEST(MuZero, ReanalysisRenewsOldSearchesAndNothingElse) {
  Learning learning(make_muzero(), find_env("cartpole"), small_muzero + "muzero.reanalyze=1", 1, 1);
  learning.iterate(1);
  const std::string before(learning.saved().bytes("replay.records"));
  learning.iterate(1);
  const std::string after(learning.saved().bytes("replay.records"));
  EXPECT_EQ(learning.learner->searched().roots, 3 * 180);
  const EnvSource env = find_env("cartpole");
  const StepRecords layout(env);
  for (std::size_t at = 0; at < before.size(); at += layout.size()) {
    ASSERT_NE(layout.value(&before[at], 0), layout.value(&after[at], 0));
    ASSERT_EQ(StepRecords::step(&before[at]).action, StepRecords::step(&after[at]).action);
    ASSERT_EQ(StepRecords::reward(&before[at], 0), StepRecords::reward(&after[at], 0));
  }
}

TEST(MuZero, ATargetAddsRewardsUntilItsHorizonAnEndATimeLimitOrARandomMove) {
  using EpisodeEnd = StepRecords::EpisodeEnd;
  const EnvSource env = find_env("cartpole");
  const StepRecords layout(env);
  Replay replay(layout.size(), 20);
  const std::vector<StepRecords::Step> steps{
      {}, {}, {}, {.ending = EpisodeEnd::terminated}, {}, {.ending = EpisodeEnd::truncated}, {}, {.explored = 1},
      {}, {}};
  for (const StepRecords::Step& step : steps) {
    std::string record(layout.size(), 0);
    StepRecords::set_step(record.data(), step);
    StepRecords::set_rewards(record.data(), std::array{1.0F});
    layout.set_search(record.data(), {0, {{0, 1}}, {8}});
    replay.add(record);
  }
  MuZeroOptions options;
  options.envs = 1;
  options.return_steps = 2;
  const MuZeroNetworks networks(options, {.moves = 2, .latent = 2, .bins = 3, .rewards = true, .discount = 0.5F},
                                env.info().spec);
  const Targets targets(options, networks, layout, replay);
  std::vector<float> found(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) found[i] = targets.of_position(static_cast<std::int64_t>(i), 0);
  EXPECT_EQ(found, (std::vector<float>{3.5, 3.5, 1.5, 1, 5, 8, 5, 8, 5, 8}));
  EXPECT_EQ(targets.of_action(7, 0), 3.5);
  options.lambda = 0.5;
  EXPECT_EQ(targets.of_position(0, 0), (3.5 + 5) / 2);
}

}  // namespace
}  // namespace rollick
