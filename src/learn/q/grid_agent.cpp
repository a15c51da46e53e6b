#include <algorithm>
#include <array>
#include <bit>

#include "core/bytes.h"
#include "core/compiler.h"
#include "learn/q/grid_lanes.h"

namespace rollick {
namespace {

/// A set of moves, one bit each.
using Moves = unsigned;
constexpr Moves all_moves = (1 << grid_moves) - 1;

/// A set has 1, 2, 3 or 4 members, so twelfths split it fairly.
constexpr std::size_t twelfths = 12;

/// [twelfth, set]: the member of the set that the twelfth falls on.
constexpr auto members = [] {
  std::array<std::array<std::uint8_t, all_moves + 1>, twelfths> table{};
  for (unsigned set = 1; set <= all_moves; ++set) {
    for (unsigned twelfth = 0; twelfth < twelfths; ++twelfth) {
      unsigned rest = set;
      for (auto skipped = twelfth * static_cast<unsigned>(std::popcount(set)) / twelfths; skipped > 0; --skipped)
        rest &= rest - 1;
      table[twelfth][set] = static_cast<std::uint8_t>(std::countr_zero(rest));
    }
  }
  return table;
}();

struct Best {
  float value;
  Moves moves;
};

inline Best best_of(const float* row) {
  const float best = std::max(std::max(row[0], row[1]), std::max(row[2], row[3]));
  return {best, (row[0] >= best ? 1U : 0U) | (row[1] >= best ? 2U : 0U) | (row[2] >= best ? 4U : 0U) |
                    (row[3] >= best ? 8U : 0U)};
}

/// Each step waits on the one before, so the best moves and value of every cell are kept ready: choosing a move is then
/// two loads, and the arithmetic of the update overlaps the next steps.
class GridAgent final : public Agent {
 public:
  GridAgent(const EnvSource& env, const EnvBatch& batch, std::span<float> table)
      : grid_(*env.grid()), max_steps_(env.info().spec.max_steps), table_(table), greedy_(table.size() / grid_moves) {
    for (std::size_t i = batch.indices.first; i < batch.indices.end(); ++i) {
      GridEnvState& state = states_.emplace_back(
          GridEnvState{generator(batch.seed, i, batch.purpose), generator(batch.seed, i, Purpose::training_actions)});
      state.cell = grid_.reset(state.env_random);
    }
    find_greedy_moves();
  }

  // In a large unit, g++ runs out of its budget for inlining before it comes to this loop.
  ROLLICK_FLATTEN void learn(const QRule& rule, std::size_t steps) override {
    if (states_.size() == 1) return run_steps(states_[0], rule, steps);
    for (std::size_t step = 0; step < steps; ++step) {
      for (GridEnvState& state : states_) run_steps(state, rule, 1);
    }
  }

  std::string save() override { return std::string(bytes_of(states_)); }

  void load(std::string_view bytes) override {
    take_bytes(bytes, states_);
    find_greedy_moves();
  }

  GridEnvState& first_state() { return states_[0]; }

 private:
  void find_greedy_moves() {
    for (std::size_t cell = 0; cell < greedy_.size(); ++cell) greedy_[cell] = best_of(&table_[cell * grid_moves]);
  }

  void run_steps(GridEnvState& state, const QRule rule, std::size_t steps) {
    float* const table = table_.data();
    Best* const greedy = greedy_.data();
    Random random = state.action_random;
    Episode episode{state.total_reward, state.length};
    auto cell = static_cast<Grid::State>(state.cell);
    for (; steps > 0; --steps) {
      const std::size_t from = cell;
      const std::uint64_t draw = random.bits();
      const std::size_t move =
          members[QRule::one_of(twelfths, draw)][greedy[from].moves | (rule.explores(draw) ? all_moves : 0)];
      const Outcome outcome = grid_.step(cell, static_cast<int>(move), state.env_random);

      float* const row = table + from * grid_moves;
      const float value = rule.updated(row[move], outcome.reward, outcome.terminated ? 0 : greedy[cell].value);
      if (value != row[move]) {
        row[move] = value;
        greedy[from] = best_of(row);
      }

      episode.total_reward += outcome.reward;
      if (++episode.length != max_steps_ && !outcome.terminated) continue;
      episodes.add(episode);
      episode = {};
      cell = grid_.reset(state.env_random);
    }
    state.action_random = random;
    state.total_reward = episode.total_reward;
    state.length = episode.length;
    state.cell = cell;
  }

  Grid grid_;
  std::int64_t max_steps_;
  std::span<float> table_;
  Buffer<Best> greedy_;
  Buffer<GridEnvState> states_;
};

}  // namespace

std::unique_ptr<Agent> make_grid_agent(const EnvSource& env, const EnvBatch& batch, std::span<float> table) {
  return std::make_unique<GridAgent>(env, batch, table);
}

GridEnvState& lend_state(Agent& agent) { return dynamic_cast<GridAgent&>(agent).first_state(); }

}  // namespace rollick
