#include <bit>

#include "domains/narde/narde.h"

namespace rollick {
namespace {

float how_many(narde::Points set) { return static_cast<float>(std::popcount(set)); }

/// Leave the head, come home, bear off, and pile up no spare checkers on the way.
float advance(const narde::Side& own) {
  constexpr narde::Points beside_the_head = 0x7E0000;  // 23 to 18, where a checker has yet to get going.
  float cost = 14.0F * own.counts[narde::points - 1] + 4 * static_cast<float>(own.left) +
               2.2F * how_many(own.held & beside_the_head);
  for (int i = 6; i < narde::points; ++i) {
    cost += 1.3F * static_cast<float>(own.counts[i] * (i - 5));
    if (i < narde::points - 1 && own.counts[i] > 2) cost += 3.7F * static_cast<float>(own.counts[i] - 2);
  }
  return -cost;
}

/// Hold points that the opponent has still to pass, side by side, and where they take away its steps.
float obstruction(const narde::Side& own, const narde::Side& other) {
  const narde::Points in_the_way = narde::rotated(own.held) & (std::bit_floor(other.held | 1) - 1);
  float gain = 4.5F * how_many(in_the_way) + how_many(in_the_way & in_the_way >> 1);
  for (int die = 1; die <= narde::faces; ++die) gain += 0.35F * how_many(other.held >> die & in_the_way);
  return gain;
}

}  // namespace

// The weights come from a stochastic ascent of the share of wins, over 300,000 games between nearby sets of them.
float Narde::heuristic(const State& state, int player) {
  const narde::Side& own = state.sides[static_cast<std::size_t>(player)];
  return advance(own) + obstruction(own, state.sides[static_cast<std::size_t>(1 - player)]);
}

}  // namespace rollick
