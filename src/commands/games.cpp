#include "commands/games.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/stored_policy.h"
#include "core/os/system.h"
#include "core/text.h"
#include "envs/registry.h"

namespace rollick {
namespace {

/// Where the ":N" of RUN:N starts, or else the end.
std::size_t end_of_run(const std::string& player) {
  std::error_code ignored;
  const std::size_t colon = player.rfind(':');
  const bool counted = colon != std::string::npos && !std::filesystem::exists(player, ignored);
  return counted ? colon : player.size();
}

StoredPolicy read_player(const std::string& player) {
  std::error_code ignored;
  if (const std::string run = player.substr(0, end_of_run(player)); std::filesystem::exists(run, ignored))
    return StoredPolicy::read(run);
  throw InputError(fmt::format("unknown player {}; expected a run folder, a policy file, random, greedy or mcts:N",
                               in_quotes(player)));
}

}  // namespace

Rules open_game(EnvChoice game, const std::vector<Setting>& given, const std::vector<std::string>& players) {
  std::vector<Setting> settings;
  const auto run =
      std::find_if(players.begin(), players.end(), [](const std::string& player) { return !fixed_strategy(player); });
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
  SearchOptions search = playing_search(searches ? default_simulations : 0, policy);
  Options options;
  search.declare(options);
  options.add("search.precision", search.precision, {"fp32", "int8"}, "Of the network's products.");
  for (const Setting& setting : given) {
    if (!setting.name.starts_with("env.")) options.set(setting, Origin::user);
  }
  return search;
}

Strategy strategy_for(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                      const std::vector<Setting>& given) {
  const SearchOptions search = search_for_playing(given, policy.get());
  return policy_strategy(std::move(policy), source, rules, search);
}

Strategy strategy_for(const std::string& player, const Rules& rules, const std::vector<Setting>& given) {
  if (std::optional<Strategy> fixed = fixed_strategy(player)) return *fixed;
  StoredPolicy stored = read_player(player);
  SearchOptions search = search_for_playing(given, &stored.policy);
  if (const std::size_t end = end_of_run(player); end < player.size())
    search.simulations = static_cast<std::size_t>(read_count("the N of RUN:N", player.substr(end + 1), {0, 1e7}));
  return policy_strategy(std::make_shared<Policy>(std::move(stored.policy)), stored.source, rules, search);
}

void refuse_finished(const std::string& where) {
  throw InputError(fmt::format("{}: the game is over, so there is no move to find", where));
}

Analysis analyze(const Rules& rules, const Strategy& strategy, std::span<const Position> positions, std::uint64_t seed,
                 ThreadPool& threads, std::size_t first) {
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
    std::vector<Decision::Choice>& choices = turn.decision.choices;
    std::sort(choices.begin(), choices.end(), [](const auto& a, const auto& b) { return a.move < b.move; });
    analysis.decisions.push_back(std::move(turn.decision));
  }
  return analysis;
}

}  // namespace rollick
