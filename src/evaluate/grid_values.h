#pragma once

// Exact discounted values on a grid, by value iteration. The time limit plays no part.

#include <optional>
#include <span>
#include <vector>

#include "envs/grid/grid.h"

namespace rollick {

/// The best value of each cell; 0 at a wall, and at a hole or goal that pays on arrival. Nothing if the values do not
/// converge, as when gamma is 1 and a walk can go on for ever.
std::optional<std::vector<double>> optimal_values(const Grid& grid, double gamma);

/// The same for the policy that takes the first best action of `table`, [cells, moves].
std::optional<std::vector<double>> policy_values(const Grid& grid, double gamma, std::span<const float> table);

/// The mean of `value(cell)` over the cells that an episode starts in.
template <typename Value>
double at_start(const Grid& grid, const Value& value) {
  double sum = 0;
  for (const std::size_t cell : grid.starts()) sum += value(cell);
  return sum / static_cast<double>(grid.starts().size());
}

/// Whether an agent ever acts in this cell.
bool acts_in(const Grid& grid, std::size_t cell);

std::size_t greedy_move(std::span<const float> table, std::size_t cell);

inline float greedy_value(std::span<const float> table, std::size_t cell) {
  return table[cell * grid_moves + greedy_move(table, cell)];
}

}  // namespace rollick
