#include "commands/games.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/stored_policy.h"
#include "core/os/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "evaluate/engine_player.h"

namespace rollick {
namespace {

constexpr std::string_view engine_prefix = "engine:";
constexpr std::string_view rollouts_prefix = "mcts:";

/// Where the ":N,key=value" of a RUN starts, or else the end.
std::size_t end_of_run(const std::string& player) {
  std::error_code ignored;
  const std::size_t colon = player.rfind(':');
  const bool counted = colon != std::string::npos && !std::filesystem::exists(player, ignored);
  return counted ? colon : player.size();
}

bool is_run(const std::string& player) {
  return player != "random" && player != "greedy" && !player.starts_with(rollouts_prefix) &&
         !player.starts_with(engine_prefix);
}

StoredPolicy read_player(const std::string& player) {
  std::error_code ignored;
  if (const std::string run = player.substr(0, end_of_run(player)); std::filesystem::exists(run, ignored))
    return StoredPolicy::read(run);
  throw InputError(
      fmt::format("unknown player {}; expected a run folder, a policy file, random, greedy, mcts:N or engine:COMMAND",
                  in_quotes(player)));
}

/// What follows a player's colon: a number of simulations, or search.* options, or both.
std::vector<Setting> own_settings(std::string_view text, const std::string& count_name, Bounds count_bounds) {
  std::vector<Setting> settings;
  for (const std::string& item : text.empty() ? std::vector<std::string>(1) : split_at_commas(text)) {
    settings.push_back(
        parse_assignment(item.find('=') == std::string::npos
                             ? fmt::format("search.simulations={}", read_count(count_name, item, count_bounds))
                             : (item.starts_with("search.") ? item : "search." + item)));
  }
  return settings;
}

/// The options of players, which are all that a game command takes besides the game's own.
struct PlayerOptions {
  PlayerOptions(SearchOptions defaults, const std::vector<Setting>& given) : search(std::move(defaults)) {
    Options options;
    search.declare(options);
    options.add("search.precision", search.precision, {"fp32", "int8"}, "Of the network's products.");
    options.add("search.seconds", search.seconds, {0, 1e6}, "The time for a move; 0 for no limit.");
    options.add("engine.timeout", engine_timeout, {1e-3, 1e6}, "The seconds that an engine may take over an answer.");
    for (const Setting& setting : given) {
      if (!setting.name.starts_with("env.")) options.set(setting, Origin::user);
    }
    if (search.seconds == 0) return;
    if (!options.set_by_user("search.simulations")) search.simulations = 10'000'000;
    if (!options.set_by_user("search.leaves")) search.leaves = 8;  // One tree must fill the network's batches.
  }

  SearchOptions search;
  double engine_timeout = default_engine_timeout;
};

/// A learned model may expect moves that the rules do not allow.
void keep_legal(const Rules& rules, GameState state, std::vector<int>& variation) {
  std::size_t legal = 0;
  while (legal < variation.size() && std::ranges::binary_search(sorted_moves(rules, state.data()), variation[legal]))
    rules.game().play(state.data(), variation[legal++]);
  variation.resize(legal);
}

}  // namespace

Rules open_game(EnvChoice game, const std::vector<Setting>& given, const std::vector<std::string>& players) {
  std::vector<Setting> settings;
  const auto run = std::ranges::find_if(players, is_run);
  if (run != players.end()) {
    const StoredPolicy stored = read_player(*run);
    if (short_env_name(stored.policy.env) == short_env_name(game.name))
      settings = parse_toml(stored.policy.options, stored.source);
    std::erase_if(settings, [](const Setting& setting) {
      return !setting.name.starts_with("env.") || setting.name == "env.wrappers";
    });
  }
  std::copy_if(given.begin(), given.end(), std::back_inserter(settings),
               [](const Setting& setting) { return setting.name.starts_with("env."); });
  search_for_playing(given);
  const ConfiguredEnv env(std::move(game), settings);
  if (const Rules* rules = env.source().game()) return *rules;
  throw InputError(fmt::format("{} is not a game; expected one of {}, or your own", env.source().info().name,
                               joined(game_names(), ", ")));
}

SearchOptions search_for_playing(const std::vector<Setting>& given, const Policy* policy) {
  const bool searches = policy == nullptr || policy->algorithm == "alphazero" || policy->model;
  return PlayerOptions(playing_search(searches ? default_simulations : 0, policy), given).search;
}

Strategy strategy_for(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                      const std::vector<Setting>& given) {
  const SearchOptions search = search_for_playing(given, policy.get());
  return policy_strategy(std::move(policy), source, rules, search);
}

Strategy strategy_for(const std::string& player, const Rules& rules, const std::vector<Setting>& given) {
  if (player.starts_with(engine_prefix))
    return engine_strategy(rules, player.substr(engine_prefix.size()), PlayerOptions({}, given).engine_timeout);
  if (player.starts_with(rollouts_prefix)) {
    const std::vector<Setting> own = own_settings(player.substr(rollouts_prefix.size()), "the N of mcts:N", {1, 1e7});
    return {Strategy::Kind::search, PlayerOptions(rollout_search(default_simulations), own).search};
  }
  if (std::optional<Strategy> fixed = fixed_strategy(player)) return *fixed;
  StoredPolicy stored = read_player(player);
  if (const std::vector<std::string> trained = game_options_in(stored.policy.options);
      trained != rules.options && short_env_name(stored.policy.env) == short_env_name(rules.name()))
    notice(fmt::format("{} was trained with other options of the game: {}", stored.source,
                       trained.empty() ? "its defaults" : joined(trained, " ")));
  std::vector<Setting> settings = given;
  if (const std::size_t end = end_of_run(player); end < player.size())
    std::ranges::copy(own_settings(player.substr(end + 1), "the N of RUN:N", {0, 1e7}), std::back_inserter(settings));
  return strategy_for(std::make_shared<Policy>(std::move(stored.policy)), stored.source, rules, settings);
}

void refuse_finished(const std::string& where) {
  throw InputError(fmt::format("{}: the game is over, so there is no move to find", where));
}

Analysis analyze(const Rules& rules, const Strategy& strategy, std::span<const Position> positions, std::uint64_t seed,
                 ThreadPool& threads, std::size_t first) {
  if (strategy.needs_history) throw InputError("an engine follows whole games, so it cannot analyse positions");
  std::vector<Random> randoms;
  randoms.reserve(positions.size());
  std::vector<Turn> turns;
  for (const Position& position : positions) {
    if (rules.player(position.state.data()) == game_over) refuse_finished(position.where);
    turns.push_back(
        {&position.state, &randoms.emplace_back(generator(seed, first + turns.size(), Purpose::game_players))});
  }
  const Stopwatch watch;
  Analysis analysis{{}, decide_all(rules, strategy, turns, threads), watch.seconds()};
  for (Turn& turn : turns) {
    if (!turn.forfeit.empty()) throw Error("the player " + turn.forfeit);
    std::vector<Decision::Choice>& choices = turn.decision.choices;
    std::sort(choices.begin(), choices.end(), [](const auto& a, const auto& b) { return a.move < b.move; });
    if (strategy.planning) keep_legal(rules, *turn.state, turn.decision.variation);
    analysis.decisions.push_back(std::move(turn.decision));
  }
  return analysis;
}

void finish_turns(const Rules& rules, const Strategy& strategy, std::span<const Position> positions, std::uint64_t seed,
                  ThreadPool& threads, std::span<Decision> decisions) {
  if (rules.turn_ends == nullptr) return;
  std::vector<GameState> states;
  std::vector<Random> randoms(positions.size(), generator(seed, 0, Purpose::game_players));
  std::vector<std::size_t> open;
  for (const Position& position : positions) {
    decisions[open.size()].variation = {decisions[open.size()].best};
    states.push_back(position.state);
    open.push_back(open.size());
  }
  while (!open.empty()) {
    std::vector<Turn> turns;
    std::erase_if(open, [&](std::size_t i) {
      rules.game().play(states[i].data(), decisions[i].variation.back());
      return rules.player(states[i].data()) != rules.player(positions[i].state.data());
    });
    turns.reserve(open.size());
    for (const std::size_t i : open) turns.push_back({&states[i], &randoms[i]});
    if (!turns.empty()) decide_all(rules, strategy, turns, threads);
    for (std::size_t k = 0; k < open.size(); ++k) decisions[open[k]].variation.push_back(turns[k].decision.best);
  }
}

std::vector<Decision::Choice> ranked_choices(const Decision& decision) {
  std::vector<Decision::Choice> ranked = decision.choices;
  std::ranges::stable_sort(ranked, [&](const auto& a, const auto& b) {
    return std::pair(a.move == decision.best, a.share) > std::pair(b.move == decision.best, b.share);
  });
  return ranked;
}

}  // namespace rollick
