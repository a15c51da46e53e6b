#include "report/grid_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "core/moments.h"
#include "core/text.h"
#include "evaluate/grid_values.h"

namespace rollick {
namespace {

constexpr std::size_t max_shown_columns = 12;
constexpr std::size_t max_shown_rows = 40;

/// Nothing follows a hole or goal that pays on arrival, whatever the table started with.
float value_of(const Grid& grid, std::span<const float> table, std::size_t cell) {
  return acts_in(grid, cell) ? greedy_value(table, cell) : 0;
}

/// The best move, a dot where all are equal, or the letter of a cell that is not floor.
std::string mark_of(const Grid& grid, std::span<const float> table, std::size_t cell) {
  const Cell kind = grid.map().cells[cell];
  if (kind != Cell::floor) return std::array{"", "#", "H", "G"}[static_cast<std::size_t>(kind)];
  const auto row = table.subspan(cell * grid_moves, grid_moves);
  if (std::count(row.begin(), row.end(), row[0]) == grid_moves) return "·";
  return std::array{"←", "↓", "→", "↑"}[greedy_move(table, cell)];
}

/// `append(row, column, text)` writes one element.
template <typename Append>
std::string json_rows(std::size_t rows, std::size_t columns, const Append& append) {
  std::string text = "[";
  for (std::size_t row = 0; row < rows; ++row) {
    text += row > 0 ? ",[" : "[";
    for (std::size_t column = 0; column < columns; ++column) {
      append(row, column, text);
      text += column + 1 < columns ? ',' : ']';
    }
  }
  text += ']';
  return text;
}

}  // namespace

std::string grid_text(const Grid& grid, std::span<const float> table) {
  const GridMap& map = grid.map();
  if (map.columns > max_shown_columns || map.rows > max_shown_rows) {
    return fmt::format("The {}x{} grid is too large to print; the report has its heat map.\n\n", map.rows, map.columns);
  }
  std::string text = "Values, and the policy\n";
  for (std::size_t first = 0; first < map.cells.size(); first += map.columns) {
    std::string arrows = "   ";
    for (std::size_t cell = first; cell < first + map.columns; ++cell) {
      const float value = value_of(grid, table, cell);
      const std::string mark = mark_of(grid, table, cell);
      text += acts_in(grid, cell) ? fmt::format(" {:8.{}f}", value, std::abs(value) < 100 ? 4 : 0)
                                  : fmt::format("{:>9}", mark);
      arrows += " " + mark;
    }
    text += arrows + "\n";
  }
  return text + "\n";
}

std::string grid_values_json(const Grid& grid, std::span<const float> table) {
  const GridMap& map = grid.map();
  return json_rows(map.rows, map.columns, [&](std::size_t row, std::size_t column, std::string& text) {
    const std::size_t cell = row * map.columns + column;
    text += map.cells[cell] == Cell::wall ? "null" : fmt::format("{}", value_of(grid, table, cell));
  });
}

std::string heat_map_json(const Grid& grid, std::span<const float> table, std::size_t max_side) {
  const GridMap& map = grid.map();
  const std::size_t block = (std::max(map.rows, map.columns) + max_side - 1) / max_side;
  const auto mean_of_block = [&](std::size_t row, std::size_t column, std::string& text) {
    Moments values;
    for (std::size_t i = row * block; i < std::min((row + 1) * block, map.rows); ++i) {
      for (std::size_t j = column * block; j < std::min((column + 1) * block, map.columns); ++j) {
        if (acts_in(grid, i * map.columns + j)) values.add(greedy_value(table, i * map.columns + j));
      }
    }
    text += values.count > 0 ? fmt::format("{:.4g}", values.mean) : "null";
  };
  const auto mark = [&](std::size_t row, std::size_t column, std::string& text) {
    const std::size_t cell = row * map.columns + column;
    text += fmt::format("\"{}{}\"", std::binary_search(map.starts.begin(), map.starts.end(), cell) ? "S" : "",
                        mark_of(grid, table, cell));
  };
  return fmt::format(R"({{"block":{},"values":{},"marks":{}}})", block,
                     json_rows((map.rows + block - 1) / block, (map.columns + block - 1) / block, mean_of_block),
                     block == 1 ? json_rows(map.rows, map.columns, mark) : "null");
}

}  // namespace rollick
