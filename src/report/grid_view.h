#pragma once

// A grid's table of values, [cells, moves], for people and for programs.

#include <span>
#include <string>

#include "envs/grid/grid.h"

namespace rollick {

/// The values and the policy's arrows, or one line if the grid is too large for a terminal.
std::string grid_text(const Grid& grid, std::span<const float> table);

/// A JSON list of rows. A wall is null.
std::string grid_values_json(const Grid& grid, std::span<const float> table);

/// JSON for the report: {block, values, marks}. Squares of `block` cells a side are averaged, so that neither side has
/// more than `max_side`. If `block` is 1, `marks` has the map's letter and the best move of each cell.
std::string heat_map_json(const Grid& grid, std::span<const float> table, std::size_t max_side);

}  // namespace rollick
