#include "evaluate/players.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/signals.h"
#include "core/spaces.h"
#include "core/system.h"
#include "core/text.h"

namespace rollick {

SearchOptions playing_search(std::size_t simulations) {
  return {.simulations = simulations, .rule = "puct", .rescale = false};
}

std::optional<Strategy> fixed_strategy(const std::string& text) {
  if (text == "random") return Strategy{Strategy::Kind::random};
  if (text == "greedy") return Strategy{Strategy::Kind::greedy};
  if (!text.starts_with("mcts:")) return std::nullopt;
  const auto simulations = static_cast<std::size_t>(read_count("the N of mcts:N", text.substr(5), {1, 1e7}));
  return Strategy{Strategy::Kind::search, {.simulations = simulations, .rule = "uct", .exploration = 1.4}};
}

Strategy policy_strategy(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                         const SearchOptions& search) {
  if (policy->network.is_table() || !policy->masked || !policy->layout.empty() ||
      policy->spaces.actions.choices.size() != 1)
    throw InputError(fmt::format("{} was trained on {}, which is not a game", source, policy->env));
  if (choice_count(policy->spaces.actions) != rules.moves() ||
      observation_size(policy->spaces.observation) != rules.observation_size())
    throw InputError(fmt::format("{} was trained on {}, with other moves or observations than {} has here", source,
                                 policy->env, rules.name()));
  const std::size_t values = policy->network.layers[policy->network.output("value")].width;
  if (values != 1 && values != rules.players())
    throw InputError(fmt::format("{} is for {} players, but {} has {}", source, values, rules.name(), rules.players()));
  return {Strategy::Kind::search, search, [held = std::move(policy)] { return make_evaluator(*held); }};
}

Player::Player(Rules rules, Strategy strategy, std::size_t turns, bool one_game)
    : rules_(std::move(rules)), strategy_(std::move(strategy)) {
  if (strategy_.kind != Strategy::Kind::search) return;
  SearchOptions& search = strategy_.search;
  search.reuse = search.reuse && one_game;
  const double bytes = search.tree_bytes(rules_.state_size(), rules_.players(), rules_.moves());
  if (bytes > usable_memory() / 2)
    throw InputError(fmt::format("a tree of {} simulations may need {} of memory; ask for fewer",
                                 with_commas(static_cast<std::int64_t>(search.simulations)), as_bytes(bytes)));
  constexpr double budget = 500e6;
  const std::size_t most =
      strategy_.make_evaluator ? std::min(search.batch, static_cast<std::size_t>(budget / bytes)) : 1;
  const std::size_t count = std::max<std::size_t>(std::min(turns, most), 1);
  model_.emplace(rules_, strategy_.make_evaluator ? strategy_.make_evaluator() : nullptr, count * search.leaves,
                 search.cache);
  if (strategy_.interruptible) model_->obey_signals();
  for (std::size_t i = 0; i < count; ++i) trees_.emplace_back(search, rules_.state_size(), rules_.players());
}

void Player::decide_without_search(Turn& turn) {
  std::vector<int> moves;
  rules_.legal_moves(turn.state->data(), moves);
  std::vector<int> best;
  if (strategy_.kind == Strategy::Kind::greedy) {
    const int mover = rules_.player(turn.state->data());
    std::vector<float> returns(rules_.players());
    std::pair<float, float> highest;  // A result counts before the heuristic.
    for (const int move : moves) {
      GameState after = *turn.state;
      rules_.game().play(after.data(), move);
      const bool over = rules_.player(after.data()) == game_over;
      if (over) rules_.returns(after.data(), returns);
      const std::pair value(over ? returns[static_cast<std::size_t>(mover)] : 0,
                            rules_.game().heuristic(after.data(), mover));
      if (std::isnan(value.second)) rules_.fail("a heuristic that is not a number");
      if (best.empty() || value > highest) best.clear(), highest = value;
      if (value == highest) best.push_back(move);
    }
  } else {
    best = moves;
  }
  turn.decision = {.best = random_move(best, *turn.random), .choices = {}, .values = {}};
  for (const int move : moves) {
    const bool chosen = std::find(best.begin(), best.end(), move) != best.end();
    turn.decision.choices.push_back({move, chosen ? 1 / static_cast<float>(best.size()) : 0});
  }
}

void Player::decide(std::span<Turn> turns) {
  if (!model_) {
    const Zone zone(Activity::search, "heuristic");
    if (strategy_.interruptible) stop_if_asked();
    for (Turn& turn : turns) decide_without_search(turn);
    return;
  }
  std::vector<Turn*> searching(trees_.size());
  auto next = turns.begin();
  run_searches(*model_, trees_, [&](std::size_t i) {
    if (searching[i] != nullptr) trees_[i].decide(searching[i]->decision);
    if (next == turns.end()) return false;
    searching[i] = &*next++;
    trees_[i].start(*searching[i]->state, *searching[i]->random, false);
    return true;
  });
}

SearchCounts decide_all(const Rules& rules, const Strategy& strategy, std::span<Turn> turns, ThreadPool& threads) {
  const bool shared = !strategy.one_thread && !rules.game().one_thread();
  std::vector<SearchCounts> counts(std::min(turns.size(), shared ? threads.size() : 1));
  threads.for_each(counts.size(), shared, [&](std::size_t part, std::size_t) {
    const Range range = Range{0, turns.size()}.part(part, counts.size());
    Player player(rules, strategy, range.count);
    player.decide(turns.subspan(range.first, range.count));
    counts[part] = player.counts();
  });
  SearchCounts total;
  for (const SearchCounts& each : counts) total += each;
  return total;
}

}  // namespace rollick
