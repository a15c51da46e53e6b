// Azul's moves, boards and positions as text.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.h"
#include "games/azul.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::string_view colour_letters = "BYRKW";

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

void require(bool holds, const std::string& rule) {
  if (!holds) throw InputError(rule);
}

std::vector<std::string_view> split(std::string_view text, char separator, std::size_t count, const char* what) {
  std::vector<std::string_view> parts;
  for (std::size_t first = 0, end = 0; end != std::string_view::npos; first = end + 1) {
    end = text.find(separator, first);
    parts.push_back(text.substr(first, end - first));
  }
  require(parts.size() == count,
          fmt::format("expected {} {} between '{}' in {}", count, what, separator, in_quotes(text)));
  return parts;
}

/// Reads tiles, and takes them out of the bag.
class PositionReader {
 public:
  explicit PositionReader(Azul::State& state) : state_(state) {}

  /// `marker` is set if the text has a '*'. Without it, none is allowed.
  Azul::Tiles tiles(std::string_view text, std::size_t most, const char* place, bool* marker = nullptr) {
    Azul::Tiles found{};
    for (const char letter : text == "-" ? "" : text) {
      if (letter == '*' && marker != nullptr) {
        require(++markers == 1, "there is only one start marker");
        *marker = true;
        continue;
      }
      const std::size_t colour =
          colour_letters.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
      require(colour < 5,
              fmt::format("{} has {}; expected letters of {}, or '-'", place, in_quotes(text), colour_letters));
      require(state_.bag[colour]-- > 0, fmt::format("there are more than 20 tiles of {}", colour_letters[colour]));
      ++found[colour];
    }
    require(Azul::letters_of(found).size() <= most,
            fmt::format("{} holds at most {}, but has {}", place, most, in_quotes(text)));
    return found;
  }

  void board(std::string_view text, std::size_t seat) {
    Azul::Board& board = state_.boards[seat];
    const auto parts = split(text, '/', 4, "parts (lines, wall, floor, score)");
    const auto lines = split(parts[0], ',', 5, "lines");
    const auto rows = split(parts[1], ',', 5, "wall rows");
    for (std::size_t row = 0; row < 5; ++row) {
      const Azul::Tiles line = tiles(lines[row], row + 1, "a line");
      const Azul::Tiles wall = tiles(rows[row], 4, "a wall row of a game that goes on");
      for (std::uint8_t colour = 0; colour < 5; ++colour) {
        require(wall[colour] + std::min<int>(line[colour], 1) <= 1,
                fmt::format("row {} has {} twice on its wall and line", row + 1, colour_letters[colour]));
        if (wall[colour] > 0) board.wall |= Azul::wall_bit(row, colour);
        if (line[colour] == 0) continue;
        require(board.line_counts[row] == 0, fmt::format("a line holds one colour, but has {}", in_quotes(lines[row])));
        board.line_colours[row] = colour;
        board.line_counts[row] = line[colour];
      }
    }
    bool marker = false;
    board.floor = tiles(parts[2], 7, "a floor", &marker);
    board.floor_slots =
        static_cast<std::uint8_t>(std::min<std::size_t>(7, Azul::letters_of(board.floor).size() + (marker ? 1 : 0)));
    if (marker) state_.starter = static_cast<std::uint8_t>(seat);
    const std::int64_t score = parse_count(parts[3]).value_or(-1);
    require(score >= 0 && score <= 999, fmt::format("a score is from 0 to 999, but is {}", in_quotes(parts[3])));
    board.score = static_cast<std::int32_t>(score);
  }

  int markers = 0;

 private:
  Azul::State& state_;
};

}  // namespace

std::string Azul::letters_of(const Tiles& tiles) {
  std::string text;
  for (std::size_t colour = 0; colour < 5; ++colour) text.append(tiles[colour], colour_letters[colour]);
  return text;
}

std::string Azul::line_letters(const Board& board, std::size_t row) {
  Tiles tiles{};
  tiles[board.line_colours[row]] = board.line_counts[row];
  return letters_of(tiles);
}

std::string Azul::wall_letters(const Board& board, std::size_t row) {
  std::string wall;
  for (std::size_t colour = 5 - row; colour < 10 - row; ++colour)
    wall += (board.wall & wall_bit(row, colour % 5)) != 0 ? colour_letters[colour % 5] : "byrkw"[colour % 5];
  return wall;
}

std::string Azul::floor_letters(const State& state, std::size_t seat) {
  const bool has_marker = state.player >= 0 && !state.marker_in_centre && state.starter == seat;
  return (has_marker ? "*" : "") + letters_of(state.boards[seat].floor);
}

std::string Azul::move_name(int move) {
  const auto [source, colour, line] = move_table[static_cast<std::size_t>(move)];
  return {"C123456789"[source], colour_letters[colour], "12345F"[line]};
}

std::string Azul::board(const State& state) const {
  std::string text = fmt::format(
      "Round {}. A move is source, colour, line: 2R3, or CKF for the centre's black to the floor.\n", state.round);
  for (std::size_t source = 1; source < sources_; ++source)
    text += fmt::format("{}: {:<6}", source, or_dash(letters_of(state.sources[source])));
  text += fmt::format("C: {}\n", or_dash((state.marker_in_centre ? "*" : "") + letters_of(state.sources[0])));
  TextTable table(7);
  for (std::size_t seat = 0; seat < players_; ++seat) {
    const Board& each = state.boards[seat];
    table[0].push_back(fmt::format("Player {}: {} points  ", seat + 1, each.score));
    for (std::size_t row = 0; row < 5; ++row) {
      const std::string line = fmt::format("{:.>{}}", line_letters(each, row), row + 1);
      table[row + 1].push_back(fmt::format("{} {:>5} | {}", row + 1, line, wall_letters(each, row)));
    }
    table[6].push_back(fmt::format("F {} ({})", or_dash(floor_letters(state, seat)), -floor_cost(each)));
  }
  return text + aligned(table);
}

std::optional<Azul::State> Azul::parse(std::string_view text) const {
  if (text.find('/') == std::string_view::npos) return std::nullopt;
  std::vector<std::string_view> fields;
  while (!(text = trimmed(text)).empty()) {
    fields.push_back(text.substr(0, text.find_first_of(" \t")));
    text.remove_prefix(fields.back().size());
  }
  require(fields.size() == 3 + players_ || fields.size() == 4 + players_,
          fmt::format("expected the mover, the factories, the centre, {} boards (env.players) and perhaps the lid",
                      players_));
  const std::int64_t mover = parse_count(fields[0]).value_or(0);
  require(mover >= 1 && mover <= static_cast<int>(players_), fmt::format("the mover is one of 1 to {}", players_));

  State state = start();
  state.round = 1;
  state.player = static_cast<std::int16_t>(mover - 1);
  state.starter = static_cast<std::uint8_t>(mover - 1);
  PositionReader reader(state);
  const auto factories = split(fields[1], ',', sources_ - 1, "factories");
  for (std::size_t i = 1; i < sources_; ++i) state.sources[i] = reader.tiles(factories[i - 1], 4, "a factory");
  state.sources[0] = reader.tiles(fields[2], 3 * sources_ - 3, "the centre", &state.marker_in_centre);
  for (std::size_t seat = 0; seat < players_; ++seat) reader.board(fields[3 + seat], seat);
  if (fields.size() > 3 + players_) state.lid = reader.tiles(fields.back(), 100, "the lid");
  require(reader.markers == 1, "the start marker, '*', must be in the centre or on a floor");
  for (const Tiles& tiles : state.sources)
    state.on_offer = static_cast<std::uint16_t>(state.on_offer + letters_of(tiles).size());
  require(state.on_offer > 0, "there is no tile to take");
  return state;
}

}  // namespace rollick
