#include "learn/q/grid_lanes.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/compiler.h"
#include "evaluate/grid_values.h"

namespace rollick {

using kernels::StepKind;

std::size_t GridLanes::most_lanes(std::size_t table_floats) {
  return std::min(kernels::most_q_lanes, std::numeric_limits<std::int32_t>::max() / table_floats);
}

GridLanes::GridLanes(const Grid& grid, int max_steps)
    : transitions_(grid.map().cells.size() * grid_moves),
      env_{transitions_.data(), {}, grid.starts(), grid.slip_threshold(), max_steps} {
  for (std::size_t cell = 0; cell < grid.map().cells.size(); ++cell) {
    for (std::size_t move = 0; move < grid_moves && acts_in(grid, cell); ++move) {
      auto next = static_cast<Grid::State>(cell);
      const Outcome outcome = grid.follow(next, move);
      std::int32_t kind = StepKind::ongoing;
      if (outcome.terminated) kind = grid.map().cells[next] == Cell::goal ? StepKind::succeeded : StepKind::failed;
      env_.rewards.at(static_cast<std::size_t>(kind)) = outcome.reward;
      transitions_[cell * grid_moves + move] =
          static_cast<std::int32_t>((outcome.terminated ? grid.starts()[0] : next) * grid_moves) + kind;
    }
  }
}

void GridLanes::learn(std::span<const Lane> lanes, std::size_t steps) const {
  using Words = std::array<std::uint64_t, 4>;
  constexpr std::size_t steps_at_once = 16'384;
  kernels::QLanes agents{};
  agents.values = lanes[0].table;
  agents.gamma = lanes[0].rule.gamma;
  agents.count = lanes.size();
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const auto& [state, episodes, table, rule] = lanes[i];
    for (std::size_t word = 0; word < Words().size(); ++word) {
      agents.action_randoms[word][i] = std::bit_cast<Words>(state->action_random)[word];
      agents.env_randoms[word][i] = std::bit_cast<Words>(state->env_random)[word];
    }
    agents.thresholds[i] = rule.threshold;
    agents.rates[i] = rule.rate;
    agents.tables[i] = static_cast<std::int32_t>(table - agents.values);
    agents.rows[i] = static_cast<std::int32_t>(state->cell * grid_moves);
  }
  ROLLICK_THREAD_LOCAL(Buffer<std::uint8_t>, kinds);
  kinds.resize(steps_at_once * kernels::most_q_lanes);
  for (std::size_t done = 0; done < steps; done += steps_at_once) {
    const View<std::uint8_t> written{kinds.data(), std::min(steps_at_once, steps - done), lanes.size(), lanes.size()};
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      agents.lengths[i] = env_.max_steps > 0 ? static_cast<std::int32_t>(lanes[i].state->length) : 0;
      agents.episodes[i] = 0;
    }
    kernels::learn_in_lanes(env_, agents, written);
    for (std::size_t i = 0; i < lanes.size(); ++i)
      follow_episodes(lanes[i], written.column_range({i, 1}), static_cast<std::size_t>(agents.episodes[i]));
  }
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const auto random_of = [i](const auto& words) {
      return std::bit_cast<Random>(Words{words[0][i], words[1][i], words[2][i], words[3][i]});
    };
    lanes[i].state->action_random = random_of(agents.action_randoms);
    lanes[i].state->env_random = random_of(agents.env_randoms);
    lanes[i].state->cell = static_cast<std::size_t>(agents.rows[i]) / grid_moves;
  }
}

// Only the last episodes are kept, so only their rewards are added up.
void GridLanes::follow_episodes(const Lane& lane, View<const std::uint8_t> kinds, std::size_t ended) const {
  Episode episode{lane.state->total_reward, lane.state->length};
  std::size_t first = 0;
  if (ended > RecentEpisodes::capacity) {
    first = kinds.rows;
    for (std::size_t seen = 0; seen <= RecentEpisodes::capacity;) seen += *kinds[--first] != StepKind::ongoing ? 1 : 0;
    ++first;
    lane.episodes->skip(ended - RecentEpisodes::capacity);
    episode = {};
  }
  for (std::size_t step = first; step < kinds.rows; ++step) {
    const std::uint8_t kind = *kinds[step];
    episode.total_reward += env_.rewards[kind == StepKind::truncated ? 0 : kind];
    ++episode.length;
    if (kind == StepKind::ongoing) continue;
    lane.episodes->add(episode);
    episode = {};
  }
  lane.state->total_reward = episode.total_reward;
  lane.state->length = episode.length;
}

}  // namespace rollick
