#include "evaluate/grid_values.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rollick {
namespace {

constexpr std::size_t max_sweeps = 200'000;
constexpr double max_visits = 2e10;  ///< With `max_sweeps`, bounds the time of values that never converge.
constexpr double max_backups = 5e8;

using ByMove = std::array<double, grid_moves>;

/// Sweeps in place, forwards and backwards by turns, over only the cells with a neighbour that has changed.
/// `pick(cell, values of each action)` gives the cell's value.
template <typename Pick>
std::optional<std::vector<double>> value_iteration(const Grid& grid, double gamma, const Pick& pick) {
  const GridRules& rules = grid.rules();
  const std::size_t cells = grid.map().cells.size();
  const double tolerance =
      1e-11 * std::max({std::abs(rules.step_reward), std::abs(rules.hole_reward), std::abs(rules.goal_reward)});
  std::vector<double> values(cells);
  std::vector<std::uint8_t> stale(cells);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    stale[cell] = acts_in(grid, cell) ? 1 : 0;
    // The value of walking for ever, which is already right for all that is far from an end.
    if (stale[cell] != 0 && gamma < 1) values[cell] = static_cast<float>(rules.step_reward) / (1 - gamma);
  }

  double backups = 0;
  const auto back_up = [&](std::size_t cell) {
    ++backups;
    stale[cell] = 0;
    std::array<Grid::State, grid_moves> next{};
    ByMove followed{};
    for (std::size_t move = 0; move < grid_moves; ++move) {
      next[move] = static_cast<Grid::State>(cell);
      const Outcome outcome = grid.follow(next[move], move);
      followed[move] = outcome.reward + (outcome.terminated ? 0 : gamma * values[next[move]]);
    }
    ByMove tried{};
    for (std::size_t move = 0; move < grid_moves; ++move) {
      tried[move] = (1 - rules.slip) * followed[move] +
                    rules.slip / 2 * (followed[(move + 1) % grid_moves] + followed[(move + 3) % grid_moves]);
    }
    const double value = pick(cell, tried);
    if (std::abs(value - values[cell]) <= std::max(tolerance, 1e-14 * std::abs(value))) return false;
    values[cell] = value;
    for (std::size_t move = 0; move < grid_moves; ++move) {
      // No move leads out of an end, so its neighbours come from the map.
      const std::size_t neighbour = grid.map().cells[cell] == Cell::floor ? next[move] : grid.map().moved(cell, move);
      if (grid.map().cells[neighbour] == Cell::floor) stale[neighbour] = 1;
    }
    return true;
  };

  for (std::size_t sweep = 0;
       sweep < max_sweeps && backups < max_backups && static_cast<double>(sweep * cells) < max_visits; ++sweep) {
    bool changed = false;
    for (std::size_t i = 0; i < cells; ++i) {
      const std::size_t cell = sweep % 2 == 0 ? cells - 1 - i : i;
      if (stale[cell] != 0) changed = back_up(cell) || changed;
    }
    if (!changed) return values;
  }
  return std::nullopt;
}

}  // namespace

bool acts_in(const Grid& grid, std::size_t cell) {
  const Cell kind = grid.map().cells[cell];
  return kind == Cell::floor || (kind != Cell::wall && grid.rules().pay_on_exit);
}

std::size_t greedy_move(std::span<const float> table, std::size_t cell) {
  const auto row = table.subspan(cell * grid_moves, grid_moves);
  return static_cast<std::size_t>(std::max_element(row.begin(), row.end()) - row.begin());
}

std::optional<std::vector<double>> optimal_values(const Grid& grid, double gamma) {
  return value_iteration(grid, gamma, [](std::size_t, const ByMove& tried) {
    return std::max({tried[0], tried[1], tried[2], tried[3]});
  });
}

std::optional<std::vector<double>> policy_values(const Grid& grid, double gamma, std::span<const float> table) {
  return value_iteration(grid, gamma,
                         [table](std::size_t cell, const ByMove& tried) { return tried[greedy_move(table, cell)]; });
}

}  // namespace rollick
