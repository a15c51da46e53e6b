#pragma once

#include <array>
#include <cstdint>

#include "envs/env_source.h"
#include "rollick/env.h"

namespace rollick {

/// Find the goal in a new maze, which has one way between any two cells. The goal is as far from the start as can be,
/// and reaching it is the only reward. The actions are up, right, down and left.
class Maze {
 public:
  static constexpr int max_size = 63;

  using Cells = std::array<std::uint64_t, max_size>;  ///< A bit for each.

  struct Place {
    int y;
    int x;

    bool operator==(const Place&) const = default;
  };

  struct State {
    Cells open;
    Cells visited;
    Cells trail;  ///< The way back to the start.
    Place agent;
    Place goal;
  };

  /// Both are odd. The size counts the outer walls, and the view is the side of the square that the agent sees.
  Maze(int size, int view) : size_(size), view_(view) {}

  EnvSpec spec() const;
  State reset(Random& random) const;
  static Outcome step(State& state, int action, Random& random);

  /// Four planes around the agent: open cells, the goal, visited cells and the trail.
  void observe(const State& state, std::span<float> observation) const;

 private:
  std::size_t plane_size() const { return static_cast<std::size_t>(view_) * static_cast<std::size_t>(view_); }

  int size_;
  int view_;
};

std::unique_ptr<EnvBuilder> make_maze_builder();

}  // namespace rollick
