#include "commands/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>
#include <utility>

#include "core/seeds.h"
#include "core/text.h"
#include "games/notation.h"

namespace rollick {
namespace {

/// Each command returns its answer, or throws InputError.
class EngineServer {
 public:
  using Words = std::vector<std::string>;

  EngineServer(const Rules& rules, const Strategy& strategy, std::uint64_t seed, ThreadPool& threads)
      : rules_(rules),
        player_(rules, strategy, 1, true, &threads),
        random_(generator(seed, 0, Purpose::game_players)),
        game_(rules) {
    commands_ = {
        {"protocol_version", {0, [](const Words&) { return "2"; }}},
        {"name", {0, [](const Words&) { return "rollick"; }}},
        {"version", {0, [](const Words&) { return ROLLICK_VERSION; }}},
        {"known_command", {1, [this](const Words& words) { return commands_.contains(words[0]) ? "true" : "false"; }}},
        {"list_commands", {0, [this](const Words&) { return command_list(); }}},
        {"quit", {0, [this](const Words&) { return has_quit = true, ""; }}},
        {"clear_board", {0, [this](const Words&) { return game_ = RecordedGame(rules_), ""; }}},
        {"play", {2, [this](const Words& words) { return play(words[0], words[1]); }}},
        {"chance", {1, [this](const Words& words) { return chance(words[0]); }}},
        {"genmove", {1, [this](const Words& words) { return generate_move(words[0]); }}},
        {"undo", {0, [this](const Words&) { return undo(); }}},
        {"showboard", {0, [this](const Words&) { return "\n" + board_text(rules_, game_.state); }}},
        {"legal_moves",
         {0,
          [this](const Words&) { return joined(move_names(rules_, sorted_moves(rules_, game_.state.data())), " "); }}},
        {"final_score", {0, [this](const Words&) { return final_score(); }}},
    };
  }

  std::string answer(const std::string& name, const Words& arguments) {
    const auto found = commands_.find(name);
    if (found == commands_.end()) throw InputError("unknown command");
    if (arguments.size() != found->second.arguments)
      throw InputError(fmt::format("syntax error: {} takes {} argument(s)", name, found->second.arguments));
    return found->second.run(arguments);
  }

  bool has_quit = false;

 private:
  struct EngineCommand {
    std::size_t arguments;
    std::function<std::string(const Words&)> run;
  };

  std::string command_list() const {
    std::string text;
    for (const auto& [name, command] : commands_) text += name + "\n";
    return text;
  }

  void require_mover(std::string colour) const {
    colour = lower_case(colour);
    const std::int64_t seat = colour == "b" || colour == "black"
                                  ? 1
                                  : (colour == "w" || colour == "white" ? 2 : parse_count(colour).value_or(0));
    if (seat < 1 || seat > rules_.spec().players)
      throw InputError(fmt::format("syntax error: {} is not b, w or the number of a seat", in_quotes(colour)));
    const int mover = game_.player(rules_);
    if (mover == game_over) throw InputError("the game is over");
    if (mover == chance_player) throw InputError("chance is to move; send its outcome with 'chance N'");
    if (mover != seat - 1) throw InputError(fmt::format("illegal move: player {} is to move", mover + 1));
  }

  std::string play(const std::string& colour, const std::string& name) {
    require_mover(colour);
    try {
      game_.add(rules_, read_event(rules_, game_.state.data(), name));
    } catch (const InputError&) {
      throw InputError("illegal move");
    }
    return {};
  }

  std::string chance(const std::string& number) {
    game_.add(rules_, read_event(rules_, game_.state.data(), number.starts_with('@') ? number : "@" + number));
    return {};
  }

  std::string generate_move(const std::string& colour) {
    require_mover(colour);
    Turn turn{&game_.state, &random_, game_.events};
    player_.decide({&turn, 1});
    if (!turn.forfeit.empty()) return "resign";
    game_.add(rules_, {game_.player(rules_), turn.decision.best});
    return rules_.game().move_name(turn.decision.best);
  }

  std::string undo() {
    if (game_.events.empty()) throw InputError("cannot undo");
    const RecordedGame before = std::exchange(game_, RecordedGame(rules_));
    for (const GameEvent& event : std::span(before.events).first(before.events.size() - 1)) game_.add(rules_, event);
    return {};
  }

  std::string final_score() const {
    if (game_.player(rules_) != game_over) throw InputError("cannot score: the game is not over");
    std::vector<float> returns(rules_.players());
    rules_.returns(game_.state.data(), returns);
    std::string text;
    for (const float value : returns) text += fmt::format("{}{:g}", text.empty() ? "" : " ", value + 0.0F);
    return text;
  }

  const Rules& rules_;
  Player player_;
  Random random_;
  RecordedGame game_;
  std::map<std::string, EngineCommand> commands_;
};

/// An empty line ends an answer, so none may be inside it.
std::string framed(std::string text) {
  for (std::size_t gap = 0; (gap = text.find("\n\n")) != std::string::npos;) text.erase(gap, 1);
  return text + (text.ends_with('\n') ? "\n" : "\n\n");
}

}  // namespace

void serve_as_engine(const Rules& rules, const Strategy& strategy, std::uint64_t seed, ThreadPool& threads,
                     const Terminal& terminal) {
  EngineServer server(rules, strategy, seed, threads);
  while (const std::optional<std::string> line = server.has_quit ? std::nullopt : terminal.read_line()) {
    std::vector<std::string> words;
    std::istringstream stream(*line);
    for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
    if (words.empty()) continue;
    const bool has_id = words[0].find_first_not_of("0123456789") == std::string::npos;
    const std::string id = has_id ? words[0] : "";
    if (has_id) words.erase(words.begin());
    if (words.empty()) words.emplace_back();
    try {
      terminal.write(framed(fmt::format("={} {}", id, server.answer(words[0], {words.begin() + 1, words.end()}))));
    } catch (const InputError& error) {
      terminal.write(framed(fmt::format("?{} {}", id, on_one_line(error.what()))));
    }
  }
}

}  // namespace rollick
