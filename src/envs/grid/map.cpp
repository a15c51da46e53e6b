#include "envs/grid/map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::string_view letters = "F#HG";  // In Cell's order.
constexpr std::string_view no_break_space = "\xc2\xa0";

bool continues_letter(char byte) { return (byte & 0xc0) == 0x80; }

class MapReader {
 public:
  explicit MapReader(const std::string& source) : source_(source) {}

  void read_line(std::string_view line) {
    ++line_;
    std::size_t width = 0;
    std::size_t after_last_cell = 1;
    for (column_ = 1; !line.empty(); ++column_) {
      std::size_t bytes = 1;
      while (bytes < line.size() && continues_letter(line[bytes])) ++bytes;
      const std::string_view letter = line.substr(0, bytes);
      line.remove_prefix(bytes);
      if (letter == " " || letter == "\t" || letter == no_break_space) continue;
      add_cell(letter);
      if (++width > map.columns && map.rows > 0)
        fail(fmt::format("this row is longer than the first, which has {} cells", map.columns));
      after_last_cell = column_ + 1;
    }
    if (width == 0) return;
    column_ = after_last_cell;
    if (width < map.columns) fail(fmt::format("this row has {} cells, but the first has {}", width, map.columns));
    map.columns = width;
    ++map.rows;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{}:{}:{}: {}", source_, line_, column_, problem));
  }

  GridMap map;

 private:
  void add_cell(std::string_view letter) {
    if (map.cells.size() == max_grid_cells)
      fail(fmt::format("a map may have at most {} cells", with_commas(max_grid_cells)));
    char plain = letter.size() == 1 ? static_cast<char>(std::toupper(static_cast<unsigned char>(letter[0]))) : '?';
    if (plain == 'S') map.starts.push_back(static_cast<std::uint32_t>(map.cells.size()));
    if (plain == 'S' || plain == '.') plain = 'F';
    const std::size_t kind = letters.find(plain == 'W' ? '#' : plain);
    if (kind == std::string_view::npos) {
      fail(fmt::format("{} is not a cell; expected S (start), F or . (floor), # or W (wall), H (hole) or G (goal)",
                       in_quotes(letter)));
    }
    map.cells.push_back(static_cast<Cell>(kind));
  }

  const std::string& source_;
  std::size_t line_ = 0;
  std::size_t column_ = 1;
};

}  // namespace

GridMap GridMap::parse(std::string_view text, const std::string& source) {
  text = utf8_content(text, source);
  MapReader reader(source);
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    reader.read_line(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  const GridMap& map = reader.map;
  if (map.cells.empty()) throw InputError(fmt::format("{}:1:1: the map is empty", source));
  if (map.starts.empty()) reader.fail("the map ends with no start (S)");
  if (std::find(map.cells.begin(), map.cells.end(), Cell::goal) == map.cells.end())
    reader.fail("the map ends with no goal (G)");
  return std::move(reader.map);
}

std::string GridMap::text() const {
  std::string text;
  text.reserve(cells.size() + rows);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    text += letters[static_cast<std::size_t>(cells[cell])];
    if ((cell + 1) % columns == 0) text += '\n';
  }
  for (const std::size_t start : starts) text[start + start / columns] = 'S';
  return text;
}

std::size_t GridMap::moved(std::size_t cell, std::size_t move) const {
  std::size_t next = cell;
  if (move == 0 && cell % columns > 0) next = cell - 1;
  if (move == 1 && cell + columns < cells.size()) next = cell + columns;
  if (move == 2 && (cell + 1) % columns > 0) next = cell + 1;
  if (move == 3 && cell >= columns) next = cell - columns;
  return cells[next] == Cell::wall ? cell : next;
}

bool GridMap::goal_is_reachable() const {
  std::vector<bool> seen(cells.size());
  for (std::vector<std::uint32_t> open = starts; !open.empty();) {
    const std::size_t cell = open.back();
    open.pop_back();
    for (std::size_t move = 0; move < grid_moves; ++move) {
      const std::size_t next = moved(cell, move);
      if (cells[next] == Cell::goal) return true;
      if (cells[next] == Cell::floor && !seen[next]) open.push_back(static_cast<std::uint32_t>(next));
      seen[next] = true;
    }
  }
  return false;
}

}  // namespace rollick
