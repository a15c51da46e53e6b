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

constexpr std::uint64_t max_file_bytes = 256'000'000;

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

std::vector<std::string_view> words_of(const Rules& rules, std::string_view text) {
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

void force_chance(const Rules& rules, void* state, std::string_view word) {
  const std::optional<std::int64_t> number = parse_count(word.substr(1));
  if (rules.player(state) != chance_player)
    throw InputError(fmt::format("{} comes where chance is not to move", in_quotes(word)));
  std::vector<Chance> outcomes;
  rules.chances(state, outcomes);
  if (outcomes.empty() && number) {
    Random random(static_cast<std::uint64_t>(*number));
    return rules.game().sample(state, random);
  }
  for (const Chance& chance : outcomes) {
    if (chance.outcome == number) return rules.game().resolve(state, chance.outcome);
  }
  throw InputError(fmt::format("{} is not an outcome of chance here", in_quotes(word)));
}

}  // namespace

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

GameState read_position(const Rules& rules, std::string_view text, Random& random) {
  GameState state(rules.state_size());
  if (!rules.game().parse(trimmed(text), state.data())) {
    rules.game().start(state.data());
    std::size_t count = 0;
    for (const std::string_view word : words_of(rules, trimmed(text))) {
      if (word.starts_with('@')) {
        force_chance(rules, state.data(), word);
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
    : rules_(std::move(rules)), source_(path.string()), bytes_(read_file(path, max_file_bytes)), seed_(seed) {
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
    const std::size_t end = std::min(left.find_first_of("\r\n"), left.size());
    const std::string_view line = trimmed(left.substr(0, end));
    left.remove_prefix(std::min(end + (left.substr(end).starts_with("\r\n") ? 2 : 1), left.size()));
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
