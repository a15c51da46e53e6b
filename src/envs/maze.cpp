#include "envs/maze.h"

#include <fmt/format.h>

#include <utility>

#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::array<Maze::Place, 4> maze_moves{{{-1, 0}, {0, 1}, {1, 0}, {0, -1}}};

Maze::Place moved(Maze::Place from, int direction, int cells) {
  const Maze::Place by = maze_moves[static_cast<std::size_t>(direction)];
  return {from.y + cells * by.y, from.x + cells * by.x};
}

bool holds(const Maze::Cells& cells, Maze::Place place) {
  return (cells[static_cast<std::size_t>(place.y)] >> place.x & 1) != 0;
}
void flip(Maze::Cells& cells, Maze::Place place) {
  cells[static_cast<std::size_t>(place.y)] ^= std::uint64_t{1} << place.x;
}

class MazeBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override {
    options.add("env.size", size_, {5, Maze::max_size}, "Maze: its side in cells, walls included. It is odd.");
    options.add("env.view", view_, {3, 2 * Maze::max_size - 1},
                "Maze: the side of the square that the agent sees. It is odd.");
  }

  BuiltEnv build(const std::string& /*stored*/) const override {
    if (size_ % 2 == 0 || view_ % 2 == 0)
      throw InputError(fmt::format("a maze's env.size and env.view are odd, but they are {} and {}", size_, view_));
    return {std::make_shared<detail::EnvAdapter<Maze>>(Maze(static_cast<int>(size_), static_cast<int>(view_)))};
  }

 private:
  std::size_t size_ = 31;
  std::size_t view_ = 5;
};

}  // namespace

// The limit is about what it takes to walk every passage there and back.
EnvSpec Maze::spec() const {
  const auto numbers = 4 * plane_size();
  return {.observation = {Field::real("view", std::vector(numbers, 0.0F), std::vector(numbers, 1.0F))},
          .actions = ActionSpace::discrete(4),
          .max_steps = (size_ - 1) * (size_ - 1),
          .identity = fmt::format("size {}", size_),
          .shape = {4, view_, view_}};
}

// Rooms are at odd places. A random depth-first walk joins them, so the deepest is the farthest.
Maze::State Maze::reset(Random& random) const {
  State state{};
  state.agent = {1 + 2 * random.below(size_ / 2), 1 + 2 * random.below(size_ / 2)};
  for (Cells* cells : {&state.open, &state.visited, &state.trail}) flip(*cells, state.agent);
  std::array<Place, (max_size / 2) * (max_size / 2)> path{state.agent};
  for (std::size_t depth = 1, deepest = 0; depth > 0;) {
    const Place here = path[depth - 1];
    if (depth > deepest) deepest = depth, state.goal = here;
    std::array<int, 4> ways{};
    std::size_t count = 0;
    for (int direction = 0; direction < 4; ++direction) {
      const Place next = moved(here, direction, 2);
      if (next.y > 0 && next.y < size_ && next.x > 0 && next.x < size_ && !holds(state.open, next))
        ways[count++] = direction;
    }
    if (count == 0) {
      --depth;
      continue;
    }
    const int direction = ways[static_cast<std::size_t>(random.below(static_cast<int>(count)))];
    flip(state.open, moved(here, direction, 1));
    flip(state.open, path[depth++] = moved(here, direction, 2));
  }
  return state;
}

Outcome Maze::step(State& state, int action, Random& /*random*/) {
  const Place next = moved(state.agent, action, 1);
  if (!holds(state.open, next)) return {};
  flip(state.trail, holds(state.trail, next) ? state.agent : next);
  if (!holds(state.visited, next)) flip(state.visited, next);
  state.agent = next;
  return {next == state.goal ? 1.0F : 0.0F, next == state.goal};
}

void Maze::observe(const State& state, std::span<float> observation) const {
  const auto plane = plane_size();
  for (int cell = 0; cell < view_ * view_; ++cell) {
    const Place place{state.agent.y + cell / view_ - view_ / 2, state.agent.x + cell % view_ - view_ / 2};
    if (place.y < 0 || place.y >= size_ || place.x < 0 || place.x >= size_) continue;
    auto at = static_cast<std::size_t>(cell);
    for (const bool seen :
         {holds(state.open, place), place == state.goal, holds(state.visited, place), holds(state.trail, place)})
      observation[std::exchange(at, at + plane)] = seen ? 1 : 0;
  }
}

std::unique_ptr<EnvBuilder> make_maze_builder() { return std::make_unique<MazeBuilder>(); }

}  // namespace rollick
