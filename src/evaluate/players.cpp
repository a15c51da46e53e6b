#include "evaluate/players.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/compiler.h"
#include "core/os/system.h"
#include "core/spaces.h"
#include "core/text.h"
#include "core/work_limit.h"
#include "search/timed_search.h"

namespace rollick {
namespace {

/// An evaluator gives a value even where nothing searches.
std::shared_ptr<const Policy> with_zero_value(Policy policy) {
  std::erase_if(policy.network.outputs, [](const Output& output) { return output.name == "value"; });
  policy.network.outputs.push_back({"value", policy.network.add({LayerKind::constant, "value", {}, 1})});
  policy.parameters.push_back(0);
  return std::make_shared<const Policy>(std::move(policy));
}

std::shared_ptr<const Policy> in_int8(Policy policy) {
  if (kernels::has_instructions(kernels::LowPrecision::int8)) {
    policy.device = &native_device_in(kernels::LowPrecision::int8);
  } else {
    notice(no_int8_instructions);
  }
  return std::make_shared<const Policy>(std::move(policy));
}

bool is_timed(const Strategy& strategy) { return strategy.searches() && strategy.search.seconds > 0; }

bool may_share(const Rules& rules, const Strategy& strategy) {
  return !strategy.one_thread && !rules.game().one_thread();
}

}  // namespace

void require_searchable(const Rules& rules) {
  if (rules.traits().hidden_information)
    throw InputError(fmt::format(
        "{} has hidden information, which a search would read; train it with ppo, and play it with no simulations",
        rules.name()));
}

SearchOptions playing_search(std::size_t simulations, const Policy* policy) {
  SearchOptions search{.rule = "puct", .rescale = false};
  if (policy != nullptr) {
    Options options;
    search.declare(options);
    options.add("alphazero.afterstates", search.afterstates, {});
    for (const Setting& setting : parse_toml(policy->model ? policy->model->search : policy->options, "the policy")) {
      if (setting.name.starts_with("search.") || setting.name == "alphazero.afterstates")
        options.set(setting, Origin::preset);
    }
  }
  search.simulations = simulations;
  return search;
}

SearchOptions rollout_search(std::size_t simulations) {
  return {.simulations = simulations, .rule = "uct", .exploration = 1.4};
}

std::size_t trees_for(const SearchOptions& search, std::size_t turns, std::size_t state_size, std::size_t players,
                      std::size_t moves) {
  const double bytes = search.tree_bytes(state_size, players, moves);
  if (bytes > usable_memory() / 2)
    throw InputError(fmt::format("a tree of {} simulations may need {} of memory; ask for fewer",
                                 with_commas(static_cast<std::int64_t>(search.simulations)), as_bytes(bytes)));
  constexpr double budget = 500e6;
  return std::max<std::size_t>(std::min({turns, search.batch, static_cast<std::size_t>(budget / bytes)}), 1);
}

void write_search_input(const Rules& rules, const void* state, Planner::SearchInput& input) {
  ROLLICK_THREAD_LOCAL(std::vector<int>, moves);
  rules.observe(state, input.observation);
  rules.legal_moves(state, moves);
  std::fill_n(input.mask, rules.moves(), 0.0F);
  for (const int move : moves) input.mask[move] = 1;
  input.seat = rules.player(state);
}

std::optional<Strategy> fixed_strategy(const std::string& text) {
  if (text == "random") return Strategy{Strategy::Kind::random};
  if (text == "greedy") return Strategy{Strategy::Kind::greedy};
  if (!text.starts_with("mcts:")) return std::nullopt;
  const auto simulations = static_cast<std::size_t>(read_count("the N of mcts:N", text.substr(5), {1, 1e7}));
  return Strategy{Strategy::Kind::search, rollout_search(simulations)};
}

Strategy policy_strategy(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                         const SearchOptions& search) {
  if (policy->network.is_table() || policy->network.state_size() > 0 || !policy->masked || !policy->layout.empty() ||
      policy->spaces.actions.choices.size() != 1 || (policy->model && policy->model->shape.rewards))
    throw InputError(fmt::format("{} was trained on {}, which is not a game", source, policy->env));
  if (choice_count(policy->spaces.actions) != rules.moves() ||
      observation_size(policy->spaces.observation) != rules.observation_size())
    throw InputError(fmt::format("{} was trained on {}, with other moves or observations than {} has here", source,
                                 policy->env, rules.name()));
  // DQN's values are of moves, and not of positions.
  if (policy->is_greedy() || std::ranges::count(policy->network.outputs, "value", &Output::name) == 0) {
    if (search.simulations > 0)
      throw InputError(fmt::format("{} was trained by {}, so it has no value to search with; give it 0 simulations",
                                   source, policy->algorithm));
    policy = with_zero_value(*policy);
  }
  const std::size_t values =
      policy->model ? policy->model->shape.seats : policy->network.layers[policy->network.output("value")].width;
  if ((values != 1 || policy->model) && values != rules.players())
    throw InputError(fmt::format("{} is for {} players, but {} has {}", source, values, rules.name(), rules.players()));
  if (search.precision == "int8") policy = in_int8(*policy);
  if (policy->model) return {.kind = Strategy::Kind::search, .search = search, .planning = std::move(policy)};
  return {Strategy::Kind::search, search, [held = std::move(policy)] { return make_evaluator(*held); }};
}

Player::Player(Rules rules, Strategy strategy, std::size_t turns, bool one_game, ThreadPool* threads)
    : rules_(std::move(rules)),
      strategy_(std::move(strategy)),
      threads_(threads != nullptr && is_timed(strategy_) && may_share(rules_, strategy_) ? *threads : alone_) {
  if (strategy_.make_outside) outside_ = strategy_.make_outside();
  if (strategy_.kind != Strategy::Kind::search) return;
  if (strategy_.searches()) require_searchable(rules_);
  SearchOptions& search = strategy_.search;
  const Policy* policy = strategy_.planning.get();
  const std::size_t state_size =
      policy != nullptr ? LearnedModel::state_size(model_of(*policy).shape) : rules_.state_size();
  search.reuse = search.reuse && one_game && policy == nullptr;
  if (!is_timed(strategy_)) search.seconds = 0;
  while (search.seconds > 0 && search.simulations > 1 &&
         search.tree_bytes(state_size, rules_.players(), rules_.moves()) > usable_memory() / 4)
    search.simulations /= 2;
  const std::size_t count = trees_for(search, strategy_.has_network() && search.seconds == 0 ? turns : 1, state_size,
                                      rules_.players(), rules_.moves());
  if (policy != nullptr) {
    planner_.emplace(*policy, search, count, &threads_);
    return;
  }
  while (models_.size() < threads_.size())
    models_.emplace_back(rules_, strategy_.make_evaluator ? strategy_.make_evaluator() : nullptr, count * search.leaves,
                         search);
  for (std::size_t i = 0; i < count; ++i) trees_.emplace_back(search, state_size, rules_.players());
}

SearchCounts Player::counts() const {
  SearchCounts total = planner_ ? planner_->counts() : SearchCounts();
  for (const GameModel& model : models_) total += model.counts;
  return total;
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
  } else if (outside_) {
    best = {outside_->choose(turn)};
  } else {
    best = moves;
  }
  turn.decision = {.best = random_move(best, *turn.random), .choices = {}, .values = {}};
  turn.decision.variation = {turn.decision.best};
  for (const int move : moves) {
    const bool chosen = std::find(best.begin(), best.end(), move) != best.end();
    turn.decision.choices.push_back({move, chosen ? 1 / static_cast<float>(best.size()) : 0});
  }
}

void Player::search_model(std::span<Turn> turns) {
  const auto ask = [&](std::size_t i, Planner::SearchInput& input) {
    write_search_input(rules_, turns[i].state->data(), input);
    input.random = turns[i].random;
    input.only_move = turns[i].only_move;
  };
  if (planner_)
    planner_->plan(turns.size(), false, ask,
                   [&](std::size_t i, const Decision& decision) { turns[i].decision = decision; });
}

void Player::search_rules(std::span<Turn> turns) {
  const auto start = [](Tree& tree, const Turn& turn) {
    if (turn.only_move) tree.clear();
    tree.start(*turn.state, *turn.random, false);
    if (turn.only_move) tree.restrict_to(*turn.only_move);
  };
  const auto finish = [](const Tree& tree, Decision& decision) {
    tree.decide(decision);
    decision.variation = tree.variation(decision.best);
  };
  if (is_timed(strategy_)) {
    std::vector<Model*> models;
    for (GameModel& model : models_) models.push_back(&model);
    for (Turn& turn : turns) {
      start(trees_[0], turn);
      search_in_time(trees_[0], models, strategy_.search, threads_);
      finish(trees_[0], turn.decision);
    }
    return;
  }
  std::vector<Turn*> searching(trees_.size());
  auto next = turns.begin();
  run_searches(models_[0], trees_, [&](std::size_t i) {
    if (searching[i] != nullptr) finish(trees_[i], searching[i]->decision);
    if (next == turns.end()) return false;
    searching[i] = &*next++;
    start(trees_[i], *searching[i]);
    return true;
  });
}

void Player::decide(std::span<Turn> turns) {
  if (strategy_.kind == Strategy::Kind::search) return planner_ ? search_model(turns) : search_rules(turns);
  const Zone zone(Activity::search, "heuristic");
  stop_if_asked();
  for (Turn& turn : turns) decide_without_search(turn);
}

SearchCounts decide_all(const Rules& rules, const Strategy& strategy, std::span<Turn> turns, ThreadPool& threads) {
  if (is_timed(strategy)) {
    Player player(rules, strategy, 1, false, &threads);
    player.decide(turns);
    return player.counts();
  }
  const bool shared = may_share(rules, strategy);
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
