#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <random>

#include "cli/commands.h"
#include "cli/game_output.h"
#include "cli/output.h"
#include "commands/engine.h"
#include "commands/extensions.h"
#include "commands/report.h"
#include "commands/web/server.h"
#include "core/os/signals.h"
#include "core/os/system.h"
#include "core/text.h"
#include "envs/registry.h"
#include "report/html.h"
#include "report/progress.h"
#include "train/config_file.h"
#include "train/policy_series.h"

namespace rollick {

/// The arguments of the game commands. Each returns what is left to print.
struct GameCommand {
  std::string game;
  std::string first;
  std::string second;
  std::vector<std::string> players;  ///< Of a tournament.
  std::vector<std::string> settings;
  Path positions;
  Path record;
  Path page;
  std::size_t games = 100;
  std::optional<std::size_t> opening;
  std::size_t seat = 1;
  bool web = false;
  int port = 0;
  std::optional<std::uint64_t> seed;
  std::size_t threads = 0;
  bool json = false;

  /// The line that offers another command on the same game.
  std::string next(const char* command, std::vector<std::string> words) const;

  std::string moves() const;
  std::string analyze() const;
  std::string analyze_record() const;
  std::string match() const;
  std::string tournament() const;
  std::string play() const;
  std::string engine() const;
};

namespace {

struct GameSetup {
  GameSetup(const GameCommand& command, const std::vector<std::string>& players)
      : given(parse_assignments(command.settings)),
        rules(open_game(choose_env(command.game), given, players)),
        threads(command.threads > 0 ? command.threads : usable_cores()) {
    bool network = false;
    for (const std::string& player : players)
      network |= strategies.emplace_back(strategy_for(player, rules, given)).has_network();
    for (const Setting& setting : given) {
      if (!network && setting.name.starts_with("search."))
        notice(fmt::format(
            "{} is for a RUN, and there is none here; mcts takes options of its own, as in mcts:1000 or mcts:seconds=1",
            setting.name));
    }
  }

  /// With these, Ctrl-C ends the work by an error, which ends the engines too.
  std::unique_ptr<StopSignals> signals_for_engines() const {
    return std::ranges::any_of(strategies, &Strategy::needs_history) ? std::make_unique<StopSignals>() : nullptr;
  }

  std::vector<Setting> given;
  Rules rules;
  std::vector<Strategy> strategies;
  ThreadPool threads;
};

/// A line that counts the games that have ended.
class GameProgress {
 public:
  explicit GameProgress(std::size_t games) : games_(games) {}

  void operator()(std::size_t ended) {
    const std::lock_guard lock(mutex_);
    if (watch_.seconds() > 1 && progress_.due())
      progress_.show(fmt::format("{} of {} games have ended, in {}", ended, games_, as_duration(watch_.seconds())));
  }

 private:
  std::size_t games_;
  Progress progress_;
  std::mutex mutex_;
  Stopwatch watch_;
};

/// Among a command's players, an option is key=value with no colon or slash in its key.
bool is_option(const std::string& word) {
  const std::size_t sign = word.find_first_of("=:/\\");
  std::error_code ignored;
  return sign != std::string::npos && word[sign] == '=' && !std::filesystem::exists(word, ignored);
}

/// The folder of a run's series stands for each policy in it, and passes on its options.
std::vector<std::string> with_series(const std::vector<std::string>& words) {
  std::vector<std::string> players;
  for (const std::string& word : words) {
    std::error_code ignored;
    const std::size_t end =
        std::filesystem::exists(word, ignored) ? word.size() : std::min(word.rfind(':'), word.size());
    const std::vector<Path> series = policy_series(word.substr(0, end));
    for (const Path& policy : series) players.push_back(policy.string() + word.substr(end));
    if (series.empty()) players.push_back(word);
  }
  return players;
}

/// What comes before a block of positions in the output, after `done` others.
std::string start_of_block(std::size_t done, bool json) {
  if (!json) return "";
  return done == 0 ? R"({"positions":[)" : ",";
}

}  // namespace

std::string GameCommand::next(const char* command, std::vector<std::string> words) const {
  words.insert(words.begin(), {command, game});
  std::ranges::copy_if(settings, std::back_inserter(words),
                       [](const std::string& word) { return word.starts_with("env."); });
  return next_words(words);
}

std::string GameCommand::moves() const {
  const Rules rules = GameSetup(*this, {}).rules;
  PositionFile(rules, positions, seed.value_or(0))
      .for_each_block([&](std::span<const Position> block, std::size_t done) {
        print(start_of_block(done, json) + describe_moves(rules, block, json));
      });
  return json ? "]}\n" : "";
}

std::string GameCommand::analyze() const {
  if (positions.empty() == record.empty()) throw InputError("analyze needs either --positions FILE or --record FILE");
  if (!record.empty()) return analyze_record();
  GameSetup setup(*this, {first});
  const PositionFile file(setup.rules, positions, seed.value_or(0));
  if (!file.first_finished().empty()) refuse_finished(file.first_finished());
  double simulations = 0;
  double seconds = 0;
  file.for_each_block([&](std::span<const Position> block, std::size_t done) {
    Analysis analysis =
        rollick::analyze(setup.rules, setup.strategies[0], block, seed.value_or(0), setup.threads, done);
    finish_turns(setup.rules, setup.strategies[0], block, seed.value_or(0), setup.threads, analysis.decisions);
    simulations += analysis.counts.simulations;
    seconds += analysis.seconds;
    const std::string text = describe(analysis, setup.rules, block, json);
    print(start_of_block(done, json) + (json || done == 0 ? text : text.substr(text.find('\n') + 1)));
  });
  return json ? fmt::format("],\"simulations\":{:.0f},\"seconds\":{}}}\n", simulations, seconds) : "";
}

std::string GameCommand::analyze_record() const {
  GameSetup setup(*this, {first});
  const std::vector<GameRecord> records = read_records(setup.rules, record);
  const Stopwatch watch;
  SearchCounts counts;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const std::vector<ReviewedMove> moves =
        review_game(setup.rules, setup.strategies[0], records[i], seed.value_or(0), setup.threads, counts);
    print((json ? (i == 0 ? R"({"games":[)" : ",") : fmt::format("Game {}", i + 1)) +
          describe(moves, setup.rules, records[i], json));
  }
  return json ? fmt::format("],\"simulations\":{:.0f},\"seconds\":{}}}\n", counts.simulations, watch.seconds())
              : next("play", {first, "--web", "--open", record.string()});
}

std::string GameCommand::match() const {
  GameProgress progress(games);
  const MatchPlan plan{games, seed.value_or(0), opening, std::ref(progress), !record.empty()};
  if (const auto& team_matches = command_extensions().team_matches; team_matches.contains(game)) {
    const auto [play_bots, recording] = team_matches.at(game);
    if (!record.empty())
      throw InputError(fmt::format("{} has no notation to record a match in; 'rollick eval --record' draws it", game));
    ThreadPool pool(threads > 0 ? threads : usable_cores());
    const TeamMatch played = play_bots({first, second}, parse_assignments(settings), plan, pool);
    return describe(played, {first, second}, json) +
           (json || first == "random" ? "" : next_words({"eval", first, "--record", recording}));
  }
  if (!record.empty()) check_record_path(record);
  GameSetup setup(*this, {first, second});
  const auto signals = setup.signals_for_engines();
  const MatchResult result = play_match(setup.rules, setup.strategies[0], setup.strategies[1], plan, setup.threads);
  notice_forfeits(result, {first, second});
  if (!record.empty()) write_chosen_file(record, records_text(setup.rules, result, {first, second}));
  const std::string judge =
      setup.strategies[0].searches() ? first : (setup.strategies[1].searches() ? second : "mcts:2000");
  return describe(result, {first, second}, json) +
         (json ? ""
               : (record.empty() || setup.rules.traits().hidden_information
                      ? next("play", {first})
                      : next("analyze", {judge, "--record", record.string()})));
}

std::string GameCommand::tournament() const {
  if (players.size() < 2) throw InputError("a tournament needs two players or more");
  for (const std::string& player : players) {
    if (std::ranges::count(players, player) > 1)
      throw InputError(fmt::format("the player {} is named twice", in_quotes(player)));
  }
  if (!page.empty()) check_page_path(page);
  if (!record.empty()) check_record_path(record);
  GameSetup setup(*this, players);
  const auto signals = setup.signals_for_engines();
  GameProgress progress(games * players.size() * (players.size() - 1) / 2);
  const Tournament played =
      play_tournament(setup.rules, setup.strategies,
                      {games, seed.value_or(0), opening, std::ref(progress), !record.empty()}, setup.threads);
  std::string records;
  for (const auto& [one, other, result] : played.pairings) {
    notice_forfeits(result, {players[one], players[other]});
    records += records_text(setup.rules, result, {players[one], players[other]});
  }
  if (!record.empty()) write_chosen_file(record, records);
  if (!page.empty()) write_chosen_file(page, filled_page("tournament.html", {}, describe(played, game, players, true)));
  return describe(played, game, players, json) +
         (json ? ""
               : (page.empty() ? "" : fmt::format("Wrote {}\n", on_one_line(page.string()))) +
                     next("play", {players[played.standings[0].player]}));
}

std::string GameCommand::play() const {
  if (port != 0 && !web) throw InputError("--port is for --web");
  GameSetup setup(*this, {first});
  const std::vector<GameRecord> records =
      record.empty() ? std::vector<GameRecord>() : read_records(setup.rules, record);
  PlaySession session(setup.rules, setup.strategies[0], {first, seat - 1, seed ? *seed : std::random_device()()},
                      setup.threads);
  if (!records.empty()) session.open(records[0]);
  if (web) {
    play_on_the_web(session, records, port, [this](const std::string& address) {
      print(json ? fmt::format("{{\"url\":\"{}\"}}\n", address)
                 : fmt::format("Open {} in a browser. Ctrl-C ends the game.\n", address));
    });
    return {};
  }
  if (records.size() > 1)
    notice(
        fmt::format("this is the first of the {} games in {}; --web shows them all", records.size(), record.string()));
  // A game may draw its board in colours.
  play_in_terminal(session, {json ? draw_on_standard_error : write_to_standard_output, read_standard_input_line},
                   reads_a_terminal());
  return json ? describe(setup.rules, session.record()) : "";
}

std::string GameCommand::engine() const {
  if (json) throw InputError("engine answers in its protocol, so it takes no --json");
  GameSetup setup(*this, {first});
  serve_as_engine(setup.rules, setup.strategies[0], seed ? *seed : std::random_device()(), setup.threads,
                  {write_to_standard_output, read_standard_input_line});
  return {};
}

namespace {

constexpr const char* player_help =
    "A run folder, a policy file, random, greedy, mcts:N for N random rollouts, or engine:COMMAND";

/// `players` is how many PLAYER arguments the command has, or -1 for any number.
std::pair<Command&, GameCommand&> declare_game_command(CommandList& commands, const std::string& name,
                                                       const std::string& help, int players,
                                                       std::string (GameCommand::*work)() const) {
  Command& command = commands.add(name, help);
  auto& game = command.keep<GameCommand>();
  command.argument("GAME", game.game,
                   "A game from 'rollick list', game:module:Class, openspiel:NAME, or the path of a plug-in");
  if (players > 0) command.argument("PLAYER", game.first, player_help);
  if (players > 1) command.argument("OPPONENT", game.second, "Another, who takes all the other seats");
  if (players < 0) {
    command.remaining("PLAYER",
                      std::string(player_help) + "; or RUN/policies for a run's series; or an option, as key=value",
                      Presence::required);
  } else {
    command.remaining("key=value", "The game's env.* options, and search.* for a RUN");
  }
  command.count_flag("--seed", game.seed, {0},
                     name == "play" || name == "engine" ? "Default: a new one each time" : "Default: 0");
  if (players != 0) {
    command.flag("--simulations", "N", "For each move of a RUN; 0 for no search. Default: 200, or 0 for PPO's",
                 [&command](const std::string& text) {
                   command.flag_settings.push_back(
                       fmt::format("search.simulations={}", read_count("--simulations", text, {0, 1e7})));
                 });
    command.flag("--seconds", "S", "A time for each move of a RUN, in place of its simulations",
                 [&command](const std::string& text) { command.flag_settings.push_back("search.seconds=" + text); });
    command.count_flag("--threads", game.threads, {0, 1024}, "Default: one for each core");
  }
  command.action = [&command, &game, work, players] {
    if (players < 0) {
      std::ranges::remove_copy_if(command.words, std::back_inserter(game.players), is_option);
      std::erase_if(command.words, std::not_fn(is_option));
      game.players = with_series(game.players);
    }
    if (players > 1 && is_option(game.first)) std::swap(game.first, game.second);
    for (std::string* player : {&game.first, &game.second}) {
      const auto later = std::ranges::find_if_not(command.words, is_option);
      if (is_option(*player) && later != command.words.end()) std::swap(*player, *later);
    }
    game.settings = command.settings();
    game.json = command.json;
    print((game.*work)());
  };
  return {command, game};
}

void declare_match_flags(Command& command, GameCommand& game, const char* games_help) {
  command.count_flag("--games", game.games, {1, 1e7}, games_help);
  command.count_flag("--opening", game.opening, {0, 1e4},
                     "Random first moves. Default: 2 between RUNs or engines in a game with no chance, else 0");
  command.text_flag("--record", "FILE", game.record, "Write the games there, as text");
}

}  // namespace

void declare_game_commands(CommandList& commands) {
  const auto [moves, listed] =
      declare_game_command(commands, "moves", "List the legal moves in positions of a game", 0, &GameCommand::moves);
  moves.text_flag("--positions", "FILE", listed.positions, "One on each line", Presence::required);

  const auto [analyze, analyzed] = declare_game_command(
      commands, "analyze", "Find the best moves in positions, or the mistakes in games", 1, &GameCommand::analyze);
  analyze.text_flag("--positions", "FILE", analyzed.positions, "One on each line");
  analyze.text_flag("--record", "FILE", analyzed.record, "In place of that: games to go through, move by move");

  const auto [match, matched] =
      declare_game_command(commands, "match", "Let two players meet, with seats alternated", 2, &GameCommand::match);
  declare_match_flags(match, matched, "Default: 100");

  const auto [tournament, entered] = declare_game_command(
      commands, "tournament", "Rate players together, by a match between each pair", -1, &GameCommand::tournament);
  declare_match_flags(tournament, entered, "For each pair. Default: 100");
  tournament.text_flag("--out", "FILE", entered.page, "Also write the table and the chart as an .html page");

  const auto [play, played] = declare_game_command(
      commands, "play", "Play a game yourself, in the terminal or a browser", 1, &GameCommand::play);
  play.count_flag("--seat", played.seat, {1, 64}, "Yours. Default: 1, which moves first");
  play.text_flag("--open", "FILE", played.record, "A saved game to go on with or, with --web, games to step through");
  play.plain_flag("--web", played.web, "Serve a page with a board, to this machine only");
  play.count_flag("--port", played.port, {0, 65535}, "For --web. Default: any that is free");

  declare_game_command(commands, "engine", "Play for another program, by a protocol like GTP", 1, &GameCommand::engine);
}

}  // namespace rollick
