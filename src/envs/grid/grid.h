#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "envs/grid/dynamics.h"
#include "rollick/detail/device_env.h"

namespace rollick {

struct GridRules {
  double step_reward = 0;
  double hole_reward = 0;
  double goal_reward = 1;
  double slip = 0;  ///< The chance that a move goes to one side or the other instead.
  /// A hole or goal pays in a last step of its own, and not on arrival, so it is discounted like any next state.
  bool pay_on_exit = false;
  bool random_starts = false;
  int max_steps = 0;
};

/// Walk a map to a goal. The observation is the cell's number. Copies share the map.
class Grid : public GridDynamics {
 public:
  Grid(GridMap map, const GridRules& rules);

  const GridMap& map() const { return layout_->map; }
  const GridRules& rules() const { return layout_->rules; }

  /// The cells that an episode starts in, each equally often.
  const std::vector<State>& starts() const { return layout_->starts; }

  EnvSpec spec() const;

  /// The same dynamics, reading the copies of the tables that `upload` makes.
  GridDynamics with_tables(const detail::Upload& upload) const;

 private:
  struct Layout {
    GridMap map;
    GridRules rules;
    std::vector<State> starts{};
    std::vector<std::uint8_t> codes{};
    std::array<State, ends * grid_moves> shifts{};
    std::array<float, 3> payments{};  ///< For a move, a hole and a goal.
  };

  static std::shared_ptr<const Layout> lay_out(GridMap map, const GridRules& rules);

  std::shared_ptr<const Layout> layout_;
};

}  // namespace rollick
