#include "envs/grid/grid.h"

#include <fmt/format.h>

#include <utility>

#include "core/hash.h"

namespace rollick {

Grid::Grid(GridMap map, const GridRules& rules) : layout_(lay_out(std::move(map), rules)) {
  GridDynamics::operator=(with_tables([](std::span<const std::byte> table) { return table.data(); }));
}

GridDynamics Grid::with_tables(const detail::Upload& upload) const {
  const auto address_of = [&upload](const auto& table) {
    return static_cast<decltype(table.data())>(upload(std::as_bytes(std::span(table))));
  };
  GridDynamics dynamics;
  dynamics.codes_ = address_of(layout_->codes);
  dynamics.shifts_ = address_of(layout_->shifts);
  dynamics.payments_ = address_of(layout_->payments);
  dynamics.starts_ = address_of(layout_->starts);
  dynamics.start_count_ = static_cast<int>(layout_->starts.size());
  dynamics.slip_ = static_cast<std::uint64_t>(rules().slip * 0x1p63);
  dynamics.pay_on_exit_ = rules().pay_on_exit;
  return dynamics;
}

std::shared_ptr<const Grid::Layout> Grid::lay_out(GridMap map, const GridRules& rules) {
  Layout layout{.map = std::move(map), .rules = rules};
  const GridMap& plan = layout.map;
  layout.payments = {static_cast<float>(rules.step_reward), static_cast<float>(rules.hole_reward),
                     static_cast<float>(rules.goal_reward)};
  if (!rules.random_starts) layout.starts = plan.starts;
  layout.codes.resize(plan.cells.size());
  for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
    const Cell kind = plan.cells[cell];
    if (kind == Cell::wall) continue;
    if (rules.random_starts && (kind == Cell::floor || rules.pay_on_exit))
      layout.starts.push_back(static_cast<State>(cell));
    std::size_t code = 0;
    for (std::size_t move = 0; move < grid_moves; ++move) code |= plan.moved(cell, move) != cell ? 1U << move : 0;
    layout.codes[cell] = static_cast<std::uint8_t>(kind == Cell::floor ? code : (kind == Cell::hole ? ends : 2 * ends));
  }
  const auto row = static_cast<State>(plan.columns);
  const std::array<State, grid_moves> shifts{State{0} - 1, row, 1, State{0} - row};  // Sums wrap around.
  for (std::size_t i = 0; i < layout.shifts.size(); ++i) {
    layout.shifts[i] = (i / grid_moves >> i % grid_moves & 1) != 0 ? shifts[i % grid_moves] : 0;
  }
  return std::make_shared<const Layout>(std::move(layout));
}

EnvSpec Grid::spec() const {
  return {
      .observation = {Field::discrete("cell", static_cast<int>(map().cells.size()))},
      .actions = ActionSpace::discrete(grid_moves),
      .max_steps = rules().max_steps,
      .identity = fmt::format("a {}x{} map with the hash {:016x}", map().rows, map().columns, hash_of(map().text()))};
}

}  // namespace rollick
