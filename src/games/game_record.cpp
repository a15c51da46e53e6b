#include "games/game_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "core/os/system.h"
#include "core/text.h"
#include "games/notation.h"

namespace rollick {
namespace {

constexpr std::string_view game_tag = "# game: ";

/// Without the folder or module, which may change.
std::string tagged_name(const std::string& name) { return on_one_line(name.substr(name.find_last_of(":/\\") + 1)); }

std::string returns_text(const std::vector<float>& returns) {
  std::vector<std::string> words;
  words.reserve(returns.size());
  for (const float value : returns) words.push_back(fmt::format("{:g}", value + 0.0F));  // Never -0.
  return joined(words, " ");
}

std::vector<float> read_returns(const Rules& rules, std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::vector<float> returns;
  for (std::string word; words >> word;) returns.push_back(static_cast<float>(parse_number(word).value_or(NAN)));
  if (returns.size() != rules.players() ||
      !std::ranges::all_of(returns, [](float value) { return std::abs(value) <= 1; }))
    throw InputError(fmt::format("expected a return from -1 to 1 for each of the {} players of {}, but got {}",
                                 rules.players(), rules.name(), in_quotes(text)));
  return returns;
}

/// Any other comment is skipped.
void read_tag(const Rules& rules, std::string_view comment, GameRecord& record) {
  const std::size_t colon = comment.find(':');
  if (colon == std::string_view::npos) return;
  const std::string_view key = trimmed(comment.substr(0, colon));
  const std::string value(trimmed(comment.substr(colon + 1)));
  // "game: 3" and "game: the final" are someone's notes.
  if (key == "game" && !value.empty() && value.find(' ') == std::string::npos && !parse_number(value) &&
      tagged_name(value) != tagged_name(rules.name()))
    throw InputError(fmt::format("this is a game of {}, not of {}", in_quotes(value), rules.name()));
  if (key == "option" && value.starts_with("env.") &&
      std::ranges::count(rules.options, value, [](const std::string& option) { return on_one_line(option); }) == 0)
    throw InputError(
        fmt::format("this game was played with {}; give that option here too", on_one_line(shell_word(value))));
  if (key == "returns") record.returns = read_returns(rules, value);
  if (key == "forfeit") record.forfeit = value;
  if (const auto count = parse_count(value); key == "opening" && count >= 0)
    record.opening = static_cast<std::size_t>(count.value_or(0));
  for (std::size_t seat = 0; seat < rules.players(); ++seat) {
    if (key == fmt::format("player {}", seat + 1)) record.players[seat] = value;
  }
}

void read_moves(const Rules& rules, std::string_view line, GameRecord& record) {
  RecordedGame game(rules);
  for (const std::string_view word : position_words(rules, line)) {
    try {
      game.add(rules, read_event(rules, game.state.data(), word));
    } catch (const InputError& error) {
      throw InputError(fmt::format("move {}: {}", game.moves + 1, error.what()));
    }
  }
  record.events = game.events;
  if (game.player(rules) != game_over) return;
  std::vector<float> returns(rules.players());
  rules.returns(game.state.data(), returns);
  if (!record.returns.empty() &&
      !std::ranges::equal(record.returns, returns, [](float a, float b) { return std::abs(a - b) < 0.01F; }))
    throw InputError(fmt::format("the moves end with the returns {}, but the record says {}", returns_text(returns),
                                 returns_text(record.returns)));
  record.returns = returns;
}

}  // namespace

std::string record_text(const Rules& rules, const GameRecord& record) {
  std::string text = fmt::format("{}{}\n", game_tag, tagged_name(rules.name()));
  for (const std::string& option : rules.options) text += fmt::format("# option: {}\n", on_one_line(option));
  for (std::size_t seat = 0; seat < record.players.size(); ++seat) {
    if (!record.players[seat].empty())
      text += fmt::format("# player {}: {}\n", seat + 1, on_one_line(record.players[seat]));
  }
  if (record.opening > 0) text += fmt::format("# opening: {}\n", record.opening);
  if (!record.forfeit.empty()) text += fmt::format("# forfeit: {}\n", on_one_line(record.forfeit));
  if (!record.returns.empty()) text += fmt::format("# returns: {}\n", returns_text(record.returns));
  std::vector<std::string> words;
  words.reserve(record.events.size());
  for (const GameEvent& event : record.events) words.push_back(event_name(rules, event));
  return text + (words.empty() ? "start" : joined(words, " ")) + "\n\n";
}

std::vector<GameRecord> parse_records(const Rules& rules, std::string_view bytes, const std::string& source) {
  const GameRecord blank{.players = std::vector<std::string>(rules.players())};
  std::vector<GameRecord> records;
  GameRecord record = blank;
  std::string_view left = utf8_content(bytes, source);
  for (std::size_t number = 1; !left.empty(); ++number) {
    const std::string_view line = take_line(left);
    try {
      if (line.starts_with('#')) read_tag(rules, line.substr(1), record);
      if (line.empty() || line.starts_with('#')) continue;
      read_moves(rules, line, record);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", source, number, error.what()));
    }
    records.push_back(std::exchange(record, blank));
  }
  if (records.empty())
    throw InputError(fmt::format("{} holds no game; write each on a line, as its moves from the start", source));
  for (const std::string& option : rules.options) {
    if (bytes.starts_with(game_tag) && bytes.find("# player ") != std::string_view::npos &&
        bytes.find(on_one_line(option)) == std::string_view::npos)
      notice(fmt::format("{} does not say that its games were played with {}", source, option));
  }
  return records;
}

std::vector<GameRecord> read_records(const Rules& rules, const Path& path) {
  return parse_records(rules, read_file(path, max_notation_bytes), path.string());
}

void check_record_path(const Path& path) {
  std::error_code ignored;
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored))
    throw InputError(fmt::format("there is no folder {}", path.parent_path().string()));
  if (!std::filesystem::exists(path, ignored)) return;
  if (std::filesystem::is_regular_file(path, ignored)) {
    const std::string bytes = read_file(path, max_notation_bytes);
    if (bytes.empty() || bytes.starts_with(game_tag)) return;
  }
  throw InputError(fmt::format("{} exists and is not a record of games; choose another name", path.string()));
}

}  // namespace rollick
