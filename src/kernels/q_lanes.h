#pragma once

// Q-learning for independent agents in one env with four moves, an agent in each lane. Its scalar twin is the loop of
// learn/q/grid_agent.cpp, whose tables it matches to the bit.

#include <array>
#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick::kernels {

inline constexpr std::size_t most_q_lanes = 64;

/// What a step came to. The two between end the episode.
struct StepKind {
  enum : std::int32_t { ongoing, failed, succeeded, truncated };
};

struct FourMoves {
  /// [cells, moves]: four times the next cell, plus the StepKind. After an end, the next cell is the first start.
  const std::int32_t* transitions;
  std::array<float, 3> rewards;  ///< By StepKind. A truncated step pays as an ongoing one.
  std::span<const std::uint32_t> starts;
  std::uint64_t slip;  ///< A move turns if 63 random bits are below this.
  std::int32_t max_steps;
};

struct alignas(cache_line) QLanes {
  template <typename T>
  using Lanes = std::array<T, most_q_lanes>;

  std::array<Lanes<std::uint64_t>, 4> action_randoms;  ///< The words of each Random.
  std::array<Lanes<std::uint64_t>, 4> env_randoms;
  Lanes<std::uint64_t> thresholds;  ///< A lane explores if 32 random bits are below this.
  Lanes<float> rates;
  Lanes<std::int32_t> tables;  ///< Where each starts in `values`.
  Lanes<std::int32_t> rows;    ///< Four times the cell.
  Lanes<std::int32_t> lengths;
  Lanes<std::int32_t> episodes;  ///< Goes up by those that end.
  float* values;
  float gamma;
  std::size_t count;  ///< A multiple of `vector_floats`.
};

/// Takes a step for each row of `kinds`, and writes there each lane's StepKind.
void learn_in_lanes(const FourMoves& env, QLanes& agents, View<std::uint8_t> kinds);

}  // namespace rollick::kernels
