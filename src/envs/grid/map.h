#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rollick {

enum class Cell : std::uint8_t { floor, wall, hole, goal };

/// Cells are numbered row by row.
struct GridMap {
  /// One row a line, of S (start), F or . (floor), # or W (wall), H (hole) and G (goal), in either case. Blank lines
  /// and spaces between cells are ignored. Throws InputError, with `source`, the line and the column.
  static GridMap parse(std::string_view text, const std::string& source);

  /// What `parse` reads, in one spelling.
  std::string text() const;

  bool goal_is_reachable() const;

  /// The cell that a move reaches, which is `cell` itself at a wall or the edge. The moves are Gymnasium's: left, down,
  /// right, up.
  std::size_t moved(std::size_t cell, std::size_t move) const;

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Cell> cells;
  std::vector<std::uint32_t> starts;
};

inline constexpr std::size_t grid_moves = 4;

/// An observation is a float, which holds every whole number up to here.
inline constexpr std::size_t max_grid_cells = std::size_t{1} << 24;

}  // namespace rollick
