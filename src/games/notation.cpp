#include "games/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include <cmath>
#include "core/seeds.h"
#include "core/text.h"

namespace rollick {
namespace {

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

bool has_one_letter_moves(const Rules& rules) {
  for (int move = 0; move < rules.spec().moves; ++move) {
    if (rules.game().move_name(move).size() != 1) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string_view> position_words(const Rules& rules, std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0, first = 0; (first = text.find_first_not_of(" \t,", end)) != std::string_view::npos;) {
    end = text.find_first_of(" \t,", first);
    words.push_back(text.substr(first, end - first));
  }
  if (!words.empty() && (words[0] == "-" || same_but_for_case(words[0], "start"))) words.erase(words.begin());
  if (!has_one_letter_moves(rules)) return words;
  // Connect Four's test sets put a solver's score after the moves.
  if (rules.name() == "connect-four" && words.size() == 2 && text.find(',') == std::string_view::npos) {
    const double score = parse_number(words[1]).value_or(99);
    if (std::abs(score) <= 21 && (score <= 0 || words[0].size() > 1)) words.pop_back();
  }
  std::vector<std::string_view> letters;
  for (const std::string_view word : words) {
    const std::size_t each = word.starts_with('@') ? word.size() : 1;
    for (std::size_t i = 0; i < word.size(); i += each) letters.push_back(word.substr(i, each));
  }
  return letters;
}

std::vector<int> sorted_moves(const Rules& rules, const void* state) {
  std::vector<int> moves;
  if (rules.player(state) >= 0) rules.legal_moves(state, moves);
  std::sort(moves.begin(), moves.end());
  return moves;
}

std::vector<std::string> move_names(const Rules& rules, const std::vector<int>& moves) {
  std::vector<std::string> names;
  names.reserve(moves.size());
  for (const int move : moves) names.push_back(rules.game().move_name(move));
  return names;
}

int read_move(const Rules& rules, const void* state, std::string_view name) {
  const std::vector<int> moves = sorted_moves(rules, state);
  if (moves.empty()) throw InputError(fmt::format("{} comes after the end of the game", in_quotes(name)));
  const std::vector<std::string> names = move_names(rules, moves);
  auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    found = std::find_if(names.begin(), names.end(),
                         [name](const std::string& each) { return same_but_for_case(each, name); });
  if (found != names.end()) return moves[static_cast<std::size_t>(found - names.begin())];
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(names), 12);
  throw InputError(fmt::format("{} is not a legal move; expected one of {}{}", in_quotes(name),
                               joined({names.begin(), names.begin() + shown}, " "),
                               shown < std::ssize(names) ? " ..." : ""));
}

GameEvent read_event(const Rules& rules, const void* state, std::string_view word) {
  const int seat = rules.player(state);
  if (!word.starts_with('@')) {
    if (seat == chance_player)
      throw InputError(fmt::format("{} comes where chance is to move; give its outcome first, as @N", in_quotes(word)));
    return {seat, read_move(rules, state, word)};
  }
  if (seat != chance_player) throw InputError(fmt::format("{} comes where chance is not to move", in_quotes(word)));
  const std::optional<std::int64_t> number = parse_count(word.substr(1));
  std::vector<Chance> outcomes;
  rules.chances(state, outcomes);
  if (number && (outcomes.empty() || std::ranges::count(outcomes, *number, &Chance::outcome) > 0))
    return {chance_player, *number, outcomes.empty()};
  throw InputError(fmt::format("{} is not an outcome of chance here", in_quotes(word)));
}

std::string event_name(const Rules& rules, const GameEvent& event) {
  return event.seat == chance_player ? fmt::format("@{}", event.number)
                                     : rules.game().move_name(static_cast<int>(event.number));
}

std::string board_text(const Rules& rules, const GameState& state) {
  std::string text = rules.game().board(state.data());
  if (text.empty() && rules.player(state.data()) >= 0) {
    std::vector<float> observation(rules.observation_size());
    rules.observe(state.data(), observation.data());
    text = "Observation:";
    for (const float number : observation) text += fmt::format(" {:g}", number);
  }
  return text.ends_with('\n') ? text : text + "\n";
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::string_view line = trimmed(text.substr(0, end));
  text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  return line;
}

GameState read_position(const Rules& rules, std::string_view text, Random& random) {
  GameState state(rules.state_size());
  if (!rules.game().parse(trimmed(text), state.data())) {
    rules.game().start(state.data());
    std::size_t count = 0;
    for (const std::string_view word : position_words(rules, trimmed(text))) {
      if (word.starts_with('@')) {
        read_event(rules, state.data(), word).apply(rules, state.data());
        continue;
      }
      rules.advance_to_decision(state.data(), random);
      ++count;
      int move = 0;
      try {
        move = read_move(rules, state.data(), word);
      } catch (const InputError& error) {
        throw InputError(fmt::format("move {}: {}", count, error.what()));
      }
      rules.game().play(state.data(), move);
    }
  }
  rules.advance_to_decision(state.data(), random);
  return state;
}

PositionFile::PositionFile(Rules rules, const Path& path, std::uint64_t seed)
    : rules_(std::move(rules)), source_(path.string()), bytes_(read_file(path, max_notation_bytes)), seed_(seed) {
  bool is_empty = true;
  for_each_block([&](std::span<const Position> block, std::size_t) {
    is_empty = false;
    for (const Position& position : block) {
      if (first_finished_.empty() && rules_.player(position.state.data()) == game_over)
        first_finished_ = position.where;
    }
  });
  if (is_empty) throw InputError(fmt::format("{} holds no position; write 'start' for the first of a game", source_));
}

void PositionFile::for_each_block(const std::function<void(std::span<const Position>, std::size_t)>& take) const {
  constexpr std::size_t block_size = 2048;
  std::string_view left = utf8_content(bytes_, source_);
  std::vector<Position> positions;
  std::size_t first = 0;
  for (std::size_t number = 1; !left.empty(); ++number) {
    const std::string_view line = take_line(left);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string where = fmt::format("{}:{}", source_, number);
    Random random = generator(seed_, 0, Purpose::game_chance);
    try {
      positions.push_back({std::string(line), where, read_position(rules_, line, random)});
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", where, error.what()));
    }
    if (positions.size() < block_size) continue;
    take(positions, std::exchange(first, first + block_size));
    positions.clear();
  }
  if (!positions.empty()) take(positions, first);
}

}  // namespace rollick
