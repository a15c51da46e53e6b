#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <algorithm>
#include "games/notation.h"
#include "search/game_model.h"
#include "search/tree.h"

namespace rollick {

template <Game G>
Rules rules_of(G game) {
  return {"test", std::make_shared<detail::GameAdapter<G>>(std::move(game))};
}

inline GameState position(const Rules& rules, std::string_view text) {
  Random random;
  return read_position(rules, text, random);
}

/// Move 0 takes a sure 0.1. Move 1 rolls a die of 4 sides, which pays 1 on the last, with chance 0.4, and else -1.
struct Gamble {
  struct State {
    int stage;
    float paid;
  };

  static GameSpec spec() { return {.players = 1, .moves = 2, .observation_size = 1}; }
  static State start() { return {}; }
  static int player(const State& state) {
    return state.stage == 0 ? 0 : (state.stage == 1 ? chance_player : game_over);
  }
  static void legal_moves(const State& /*state*/, std::vector<int>& moves) { moves = {0, 1}; }
  static void play(State& state, int move) {
    if (state.stage != 0 || move > 1) throw Error("an outcome of chance was played as a move");
    state = {move == 0 ? 2 : 1, 0.1F};
  }
  static void returns(const State& state, std::span<float> each) { each[0] = state.paid; }
  static void observe(const State& /*state*/, std::span<float> /*observation*/) {}
};

struct ListedGamble : Gamble {
  static void chances(const State& /*state*/, std::vector<Chance>& all) {
    all = {{71, 0.1F}, {72, 0.2F}, {73, 0.3F}, {74, 0.4F}};
  }
  static void resolve(State& state, int outcome) { state = {2, outcome == 74 ? 1.0F : -1.0F}; }
};

struct SampledGamble : Gamble {
  static void sample(State& state, Random& random) { state = {2, random.uniform() < 0.4 ? 1.0F : -1.0F}; }
};

/// Seats move in the order 0, 0, 1, 2, each adding a binary digit. The number decides what each gets. The two moves are
/// far apart, and beyond 16 bits.
struct Digits {
  struct State {
    int count;
    int number;
  };
  static constexpr int one = 70'000;

  static GameSpec spec() { return {.players = 3, .moves = one + 1, .observation_size = 2}; }
  static State start() { return {}; }
  static int player(const State& state) { return state.count == 4 ? game_over : std::max(state.count - 1, 0); }
  static void legal_moves(const State& /*state*/, std::vector<int>& moves) { moves = {one, 3}; }
  static void play(State& state, int move) {
    if (move != one && move != 3) throw Error("an illegal move");
    state = {state.count + 1, 2 * state.number + (move == one ? 1 : 0)};
  }
  void returns(const State& state, std::span<float> each) const {
    Random random(seed, static_cast<std::uint64_t>(state.number));
    for (float& value : each) value = static_cast<float>(random.uniform(-1, 1));
  }
  static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.count);
    observation[1] = static_cast<float>(state.number);
  }

  std::uint64_t seed = 0;
};

/// Its outputs are small, and a fixed function of the observation and `version`.
struct HashEvaluator final : Evaluator {
  void run(ConstMatrixView observations, std::span<Leaf* const> leaves, MatrixView outputs) override {
    batches->push_back(observations.rows);
    for (std::size_t row = 0; row < observations.rows; ++row) {
      std::uint64_t key = *version;
      for (const float number : observations.row(row)) key = key * 31 + static_cast<std::uint64_t>(1000 + 100 * number);
      Random random(key);
      for (const Branch& branch : leaves[row]->branches)
        outputs[row][branch.move] = static_cast<float>(random.uniform(-1, 1));
      for (float& value : outputs.row(row).last(leaves[row]->values.size()))
        value = static_cast<float>(random.uniform(-0.3, 0.3));
    }
  }

  std::shared_ptr<std::uint64_t> version = std::make_shared<std::uint64_t>();
  std::shared_ptr<std::vector<std::size_t>> batches = std::make_shared<std::vector<std::size_t>>();
};

/// One tree and its model.
struct Searcher {
  Searcher(Rules given_rules, SearchOptions given)
      : rules(std::move(given_rules)),
        options(std::move(given)),
        model(rules, std::make_unique<HashEvaluator>(evaluator), options.leaves, options),
        tree(options, rules.state_size(), rules.players()) {}

  Decision search(const GameState& state, bool explore = false) {
    tree.start(state, random, explore);
    while (tree.advance(model)) model.evaluate();
    Decision decision;
    tree.decide(decision);
    std::sort(decision.choices.begin(), decision.choices.end(),
              [](const auto& a, const auto& b) { return a.move < b.move; });
    return decision;
  }
  Decision search(std::string_view text = "start", bool explore = false) {
    return search(position(rules, text), explore);
  }

  Rules rules;
  SearchOptions options;
  HashEvaluator evaluator;
  GameModel model;
  Tree tree;
  Random random;
};

}  // namespace rollick
