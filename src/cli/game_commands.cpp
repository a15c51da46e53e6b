#include <fmt/format.h>

#include <mutex>
#include <random>

#include "cli/commands.h"
#include "cli/game_output.h"
#include "cli/output.h"
#include "commands/extensions.h"
#include "core/os/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "report/progress.h"
#include "train/config_file.h"

namespace rollick {

/// The arguments of moves, analyze, match and play. Each command returns what is left to print.
struct GameCommand {
  std::string game;
  std::string first;
  std::string second;
  std::vector<std::string> settings;
  Path positions;
  std::size_t games = 100;
  std::optional<std::size_t> opening;
  std::size_t seat = 1;
  std::optional<std::uint64_t> seed;
  std::size_t threads = 0;
  bool json = false;

  std::string moves() const;
  std::string analyze() const;
  std::string match() const;
  std::string play() const;
};

namespace {

struct GameSetup {
  GameSetup(const GameCommand& command, const std::vector<std::string>& players)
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

/// What comes before a block of positions in the output, after `done` others.
std::string start_of_block(std::size_t done, bool json) {
  if (!json) return "";
  return done == 0 ? R"({"positions":[)" : ",";
}

}  // namespace

std::string GameCommand::moves() const {
  const Rules rules = GameSetup(*this, {}).rules;
  PositionFile(rules, positions, seed.value_or(0))
      .for_each_block([&](std::span<const Position> block, std::size_t done) {
        print(start_of_block(done, json) + describe_moves(rules, block, json));
      });
  return json ? "]}\n" : "";
}

std::string GameCommand::analyze() const {
  GameSetup setup(*this, {first});
  const PositionFile file(setup.rules, positions, seed.value_or(0));
  if (!file.first_finished().empty()) refuse_finished(file.first_finished());
  double simulations = 0;
  double seconds = 0;
  file.for_each_block([&](std::span<const Position> block, std::size_t done) {
    const Analysis analysis =
        rollick::analyze(setup.rules, setup.strategies[0], block, seed.value_or(0), setup.threads, done);
    simulations += analysis.counts.simulations;
    seconds += analysis.seconds;
    const std::string text = describe(analysis, setup.rules, block, json);
    print(start_of_block(done, json) + (json || done == 0 ? text : text.substr(text.find('\n') + 1)));
  });
  return json ? fmt::format("],\"simulations\":{:.0f},\"seconds\":{}}}\n", simulations, seconds) : "";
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
  if (const auto& team_matches = command_extensions().team_matches; team_matches.contains(game)) {
    const auto [play_bots, recording] = team_matches.at(game);
    ThreadPool pool(threads > 0 ? threads : usable_cores());
    const TeamMatch played = play_bots({first, second}, parse_assignments(settings), plan, pool);
    return describe(played, {first, second}, json) +
           (json || first == "random" ? "" : next_words({"eval", first, "--record", recording}));
  }
  GameSetup setup(*this, {first, second});
  const MatchResult result = play_match(setup.rules, setup.strategies[0], setup.strategies[1], plan, setup.threads);
  return describe(result, {first, second}, json) + (json ? "" : next_words({"play", game, first}));
}

std::string GameCommand::play() const {
  const GameSetup setup(*this, {first});
  // A game may draw its board in colours.
  const auto write = json ? draw_on_standard_error : write_to_standard_output;
  const PlayedGame played = play_person(setup.rules, setup.strategies[0], seat - 1,
                                        seed ? *seed : std::random_device()(), {write, read_standard_input_line});
  return json ? describe(played) : "";
}

void declare_game_commands(CommandList& commands) {
  const auto declare = [&](const std::string& name, const std::string& help, int players,
                           std::string (GameCommand::*work)() const) -> std::pair<Command&, GameCommand&> {
    Command& command = commands.add(name, help);
    auto& game = command.keep<GameCommand>();
    command.argument("GAME", game.game, "A game from 'rollick list', game:module:Class, or the path of a plug-in");
    if (players > 0)
      command.argument("PLAYER", game.first,
                       "A run folder, a policy file, random, greedy, or mcts:N for N random rollouts");
    if (players > 1) command.argument("OPPONENT", game.second, "Another, who takes all the other seats");
    command.remaining("key=value", "The game's env.* options, and search.* for a RUN");
    command.count_flag("--seed", game.seed, {0}, name == "play" ? "Default: a new one each time" : "Default: 0");
    if (players > 0) {
      command.flag("--simulations", "N", "For each move of a RUN; 0 for no search. Default: 200, or 0 for PPO's",
                   [&command](const std::string& text) {
                     command.flag_settings.push_back(
                         fmt::format("search.simulations={}", read_count("--simulations", text, {0, 1e7})));
                   });
      if (name != "play") command.count_flag("--threads", game.threads, {0, 1024}, "Default: one for each core");
    }
    command.action = [&command, &game, work] {
      game.settings = command.settings();
      game.json = command.json;
      print((game.*work)());
    };
    return {command, game};
  };
  for (const auto& [command, game] :
       {declare("moves", "List the legal moves in positions of a game", 0, &GameCommand::moves),
        declare("analyze", "Find the best move and the value in positions of a game", 1, &GameCommand::analyze)})
    command.text_flag("--positions", "FILE", game.positions, "One on each line", Presence::required);

  const auto [match, match_arguments] =
      declare("match", "Let two players meet, with seats alternated", 2, &GameCommand::match);
  match.count_flag("--games", match_arguments.games, {1, 1e7}, "Default: 100");
  match.count_flag("--opening", match_arguments.opening, {0, 1e4},
                   "Random first moves. Default: 2 between RUNs in a game with no chance, else 0");

  const auto [play, play_arguments] = declare("play", "Play a game yourself, in the terminal", 1, &GameCommand::play);
  play.count_flag("--seat", play_arguments.seat, {1, 64}, "Yours. Default: 1, which moves first");
}

}  // namespace rollick
