#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "domains/narde/narde.h"
#include "rollick/error.h"

namespace rollick {
namespace {

using narde::points;

constexpr std::string_view blanks = " \t";

std::string text_of(const narde::Side& side) {
  std::vector<std::string> words;
  for (int i = points - 1; i >= 0; --i) {
    if (side.counts[i] > 0)
      words.push_back(side.counts[i] == 1 ? std::to_string(i + 1) : fmt::format("{}x{}", i + 1, side.counts[i]));
  }
  return words.empty() ? "-" : joined(words, " ");
}

/// 0 unless it is one or two digits.
int small_number(std::string_view text) {
  if (text.empty() || text.size() > 2 || text.find_first_not_of("0123456789") != std::string_view::npos) return 0;
  return std::stoi(std::string(text));
}

/// `turn` is the offset from the text's point numbers to the side's own.
narde::Side read_side(std::string_view text, const char* whose, int turn) {
  narde::Side side{};
  if (trimmed(text).empty())
    throw InputError(fmt::format("the {} has no points; write '-' if all are borne off", whose));
  if (trimmed(text) == "-") return side;
  for (std::size_t end = 0, first = 0; (first = text.find_first_not_of(blanks, end)) != std::string_view::npos;) {
    end = text.find_first_of(blanks, first);
    const std::string_view word = text.substr(first, end - first);
    const std::size_t times = word.find_first_of("xX");
    const int point = small_number(word.substr(0, times));
    const int count = times == std::string_view::npos ? 1 : small_number(word.substr(times + 1));
    if (point < 1 || point > points || count < 1)
      throw InputError(fmt::format("the {} has {}; expected a point from 1 to 24, perhaps with a count, as in 24x13",
                                   whose, in_quotes(word)));
    if (side.left + count > narde::checkers) throw InputError(fmt::format("the {} has more than 15 checkers", whose));
    side.add((point - 1 + turn) % points, count);
  }
  return side;
}

int read_roll(std::string_view text) {
  text = trimmed(text);
  text = trimmed(text.substr(0, text.find('\t')));  // A table may have more columns.
  const std::size_t dash = text.find('-');
  const int one = small_number(trimmed(text.substr(0, dash)));
  const int other = dash == std::string_view::npos ? 0 : small_number(trimmed(text.substr(dash + 1)));
  if (std::min(one, other) < 1 || std::max(one, other) > narde::faces)
    throw InputError(fmt::format("the roll is {}; expected two dice from 1 to 6, as in 6-5", in_quotes(text)));
  return 10 * one + other;
}

void collect_ends(const Narde::State& state, std::size_t seat, std::set<std::string>& ends) {
  if (state.player < 0) {
    ends.insert(text_of(state.sides[seat]));
    return;
  }
  std::vector<int> moves;
  Narde::legal_moves(state, moves);
  for (const int move : moves) {
    Narde::State next = state;
    Narde::play(next, move);
    collect_ends(next, seat, ends);
  }
}

/// Appends the steps that take a checker from one point to another, where 0 is off, and plays them.
bool walk(Narde::State& state, int from, int to, std::vector<int>& steps) {
  if (from == to) return true;
  std::vector<int> moves;
  if (state.player >= 0) Narde::legal_moves(state, moves);
  std::ranges::reverse(moves);  // The larger die first.
  for (const int move : moves) {
    const int reached = std::max(from - (move / points + 1), 0);
    if (move == narde::pass || move % points + 1 != from || reached < to) continue;
    Narde::State next = state;
    Narde::play(next, move);
    steps.push_back(move);
    if (walk(next, reached, to, steps)) return state = next, true;
    steps.pop_back();
  }
  return false;
}

}  // namespace

std::vector<int> Narde::read_shorthand(const State& state, std::string_view word) {
  int times = 1;
  if (const std::size_t open = word.find('('); open != std::string_view::npos && word.ends_with(')')) {
    times = small_number(word.substr(open + 1, word.size() - open - 2));
    word = word.substr(0, open);
  }
  std::vector<int> stops;
  for (std::size_t first = 0, end = 0; end != std::string_view::npos; first = end + 1) {
    end = word.find('/', first);
    const std::string_view stop = word.substr(first, end - first);
    stops.push_back(small_number(stop));
    if (stops.back() == 0 && stop != "off") return {};
  }
  State after = state;
  std::vector<int> steps;
  for (; times > 0; --times) {
    for (std::size_t i = 1; i < stops.size(); ++i) {
      if (!walk(after, stops[i - 1], stops[i], steps)) return {};
    }
  }
  return steps;
}

std::string Narde::move_name(int move) {
  if (move == narde::pass) return "pass";
  const int from = move % points + 1;
  const int die = move / points + 1;
  if (from > die) return fmt::format("{}/{}", from, from - die);
  return from == die ? fmt::format("{}/off", from) : fmt::format("{}/off{}", from, die);
}

std::string Narde::board(const State& state) {
  const narde::Side& own = state.sides[state.seat];
  const narde::Side& other = state.sides[state.seat ^ 1];
  const char own_mark = "XO"[state.seat];
  const char other_mark = "OX"[state.seat];
  std::array<std::string, 4> rows;
  for (int column = 0; column < 12; ++column) {
    const auto cell = [&](int index) {
      const int theirs = other.counts[(index + 12) % points];
      if (own.counts[index] + theirs == 0) return std::string(".");
      return fmt::format("{}{}", theirs > 0 ? other_mark : own_mark, own.counts[index] + theirs);
    };
    const char* bar = column == 6 ? " |" : "";
    rows[0] += fmt::format("{}{:>4}", bar, 13 + column);
    rows[1] += fmt::format("{}{:>4}", bar, cell(12 + column));
    rows[2] += fmt::format("{}{:>4}", bar, cell(11 - column));
    rows[3] += fmt::format("{}{:>4}", bar, 12 - column);
  }
  std::string text = fmt::format("In the numbers of player {} ({}), who goes from 24 down to 1:\n{}\n{}\n\n{}\n{}\n",
                                 state.seat + 1, own_mark, rows[0], rows[1], rows[2], rows[3]);
  for (std::size_t seat = 0; seat < 2; ++seat)
    text += fmt::format("{}: {} pips, {} off{}", "XO"[seat], narde::pips(state.sides[seat]),
                        narde::checkers - state.sides[seat].left, seat == 0 ? "; " : "\n");
  if (state.player >= 0) {
    text += fmt::format("To play: {}", state.dice.high);
    for (int i = 1; i < state.dice.count; ++i) text += fmt::format("-{}", state.dice.low);
    text += "\n";
  } else if (state.player == game_over) {
    text += truncated(state)
                ? "The game went on too long.\n"
                : (std::max(own.left, other.left) == narde::checkers ? "Mars: 2 points.\n" : "Oin: 1 point.\n");
  }
  return text;
}

std::optional<Narde::State> Narde::parse(std::string_view text) {
  const auto bars = std::count(text.begin(), text.end(), '|');
  if (bars == 0 && text.find_first_of("xX") == std::string_view::npos) return std::nullopt;
  if (bars != 2) throw InputError("expected mover | opponent | roll, as in 24x15 | 12x15 | 6-5");
  const std::size_t first = text.find('|');
  const std::size_t second = text.rfind('|');
  State state{};
  state.sides = {read_side(text.substr(0, first), "mover", 0),
                 read_side(text.substr(first + 1, second - first - 1), "opponent", 12)};
  if (const narde::Points both = state.sides[0].held & narde::rotated(state.sides[1].held); both != 0)
    throw InputError(
        fmt::format("both sides are on point {}; write both in the mover's numbers, where the opponent's head is 12",
                    narde::index_of_lowest(both) + 1));
  if (state.sides[0].left + state.sides[1].left == 0)
    throw InputError("both sides cannot have borne off every checker");
  const int roll = read_roll(text.substr(second + 1));
  state.player = game_over;
  if (truncated(state)) resolve(state, roll);
  return state;
}

std::vector<std::string> Narde::turn_ends(const State& state) {
  std::set<std::string> ends;
  if (state.player >= 0) collect_ends(state, state.seat, ends);
  return {ends.begin(), ends.end()};
}

}  // namespace rollick
