#pragma once

#include "envs/grid/grid.h"
#include "kernels/q_lanes.h"
#include "learn/q/agent.h"

namespace rollick {

/// One env of an agent on a grid. Checkpoints hold these bytes.
struct GridEnvState {
  Random env_random;
  Random action_random;
  double total_reward = 0;
  std::int64_t length = 0;
  std::uint64_t cell = 0;
};

/// Runs agents that each have one env of a grid side by side, in the lanes of vectors. Any thread may use it.
class GridLanes {
 public:
  struct Lane {
    GridEnvState* state;
    RecentEpisodes* episodes;
    float* table;
    QRule rule;
  };

  /// The most lanes that a kernel can index, if their tables lie `table_floats` apart.
  static std::size_t most_lanes(std::size_t table_floats);

  /// The grid outlives it.
  GridLanes(const Grid& grid, int max_steps);

  /// Takes `steps` in each lane. Their number is a multiple of `vector_floats`, and their tables are in order.
  void learn(std::span<const Lane> lanes, std::size_t steps) const;

 private:
  /// Brings a lane's episodes up to date, from its column of StepKinds, in which so many ended.
  void follow_episodes(const Lane& lane, View<const std::uint8_t> kinds, std::size_t ended) const;

  std::vector<std::int32_t> transitions_;
  kernels::FourMoves env_;
};

/// The state of an agent from `make_grid_agent` that has one env. From now on, only GridLanes may move that agent.
GridEnvState& lend_state(Agent& agent);

}  // namespace rollick
