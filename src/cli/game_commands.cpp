#include "cli/game_commands.h"

#include <fmt/core.h>

#include <iostream>
#include <mutex>
#include <random>

#include "cli/game_output.h"
#include "cli/output.h"
#include "core/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "envs/rocket_league/options.h"
#include "report/progress.h"
#include "run/bot/match.h"
#include "run/config_file.h"

namespace rollick {
namespace {

struct Seated {
  Seated(const GameCommand& command, const std::vector<std::string>& players)
      : given(parse_assignments(command.settings)),
        rules(open_game(choose_env(command.game), given, players)),
        threads(command.threads > 0 ? command.threads : usable_cores()) {
    bool network = false;
    for (const std::string& player : players)
      network |= strategies.emplace_back(strategy_for(player, rules, given)).is_deterministic();
    for (const Setting& setting : given) {
      if (!network && setting.name.starts_with("search."))
        notice(fmt::format("{} is for a RUN, and there is none here; mcts:N has N simulations", setting.name));
    }
  }

  std::vector<Setting> given;
  Rules rules;
  std::vector<Strategy> strategies;
  ThreadPool threads;
};

}  // namespace

std::string GameCommand::moves() const {
  const Rules rules = Seated(*this, {}).rules;
  return describe_moves(rules, read_positions(rules, positions, seed.value_or(0)), json);
}

std::string GameCommand::analyze() const {
  Seated table(*this, {first});
  const std::vector<Position> all = read_positions(table.rules, positions, seed.value_or(0));
  return describe(rollick::analyze(table.rules, table.strategies[0], all, seed.value_or(0), table.threads), table.rules,
                  all, json);
}

std::string GameCommand::match() const {
  Progress progress;
  std::mutex mutex;
  const Stopwatch watch;
  const auto show = [&](std::size_t ended) {
    const std::lock_guard lock(mutex);
    if (watch.seconds() > 1 && progress.due())
      progress.show(fmt::format("{} of {} games have ended, in {}", ended, games, as_duration(watch.seconds())));
  };
  const MatchPlan plan{games, seed.value_or(0), opening, show};
  if (game == rocket_league::env_name) {
    ThreadPool pool(threads > 0 ? threads : usable_cores());
    const TeamMatch played = rocket_league::match_bots({first, second}, parse_assignments(settings), plan, pool);
    return describe(played, {first, second}, json) +
           (json || first == "random" ? "" : next_words({"eval", first, "--record", "replay.html"}));
  }
  Seated table(*this, {first, second});
  const MatchResult result = play_match(table.rules, table.strategies[0], table.strategies[1], plan, table.threads);
  return describe(result, {first, second}, json) + (json ? "" : next_words({"play", game, first}));
}

std::string GameCommand::play() const {
  const Seated table(*this, {first});
  const auto read_line = []() -> std::optional<std::string> {
    std::string line;
    return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
  };
  const auto write = [this](const std::string& text) { json ? write_to_standard_error(text) : print(text); };
  const PlayedGame played = play_person(table.rules, table.strategies[0], seat - 1,
                                        seed ? *seed : std::random_device()(), {write, read_line});
  return json ? describe(played) : "";
}

}  // namespace rollick
