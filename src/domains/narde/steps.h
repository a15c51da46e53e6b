#pragma once

// Which steps Long Narde allows, on bit masks. CUDA compiles this file unchanged.

#include <bit>
#include <cstdint>

#include "rollick/host_device.h"

namespace rollick::narde {

inline constexpr int points = 24;
inline constexpr int checkers = 15;
inline constexpr int faces = 6;

/// The step from point p with the die d is the action (d - 1) * 24 + p - 1.
inline constexpr int pass = faces * points;
inline constexpr int actions = pass + 1;

/// Bit p - 1 stands for point p.
using Points = std::uint32_t;
inline constexpr Points ring = (1U << points) - 1;
inline constexpr Points head = 1U << (points - 1);
inline constexpr Points home = (1U << 6) - 1;

/// The same points in the other player's numbers.
ROLLICK_HOST_DEVICE inline Points rotated(Points set) { return (set << 12 | set >> 12) & ring; }
ROLLICK_HOST_DEVICE inline Points lowest(Points set) { return set & (0U - set); }

ROLLICK_HOST_DEVICE inline int index_of_lowest(Points set) {
#ifdef __CUDACC__
  int index = 0;
  while ((set >> index & 1) == 0) ++index;
  return index;
#else
  return std::countr_zero(set);
#endif
}

/// One player's checkers, in that player's numbers.
struct Side {
  std::uint8_t counts[points];
  Points held;
  std::int32_t left;  ///< Not borne off yet.

  ROLLICK_HOST_DEVICE void add(int index, int count) {
    counts[index] = static_cast<std::uint8_t>(counts[index] + count);
    held = (held & ~(1U << index)) | (counts[index] > 0 ? 1U << index : 0);
    left += count;
  }

  /// With a `count` of -1 it takes the step back.
  ROLLICK_HOST_DEVICE void step(int from, int die, int count = 1) {
    add(from, -count);
    if (from >= die) add(from - die, count);
  }

  ROLLICK_HOST_DEVICE Points held_after(int from, int die) const {
    return (held ^ (counts[from] == 1 ? 1U << from : 0)) | 1U << from >> die;
  }
};

/// How the opponent's checkers restrict the mover. It holds for a whole turn.
struct Obstacles {
  Points closed;  ///< In the mover's numbers.
  Points ahead;   ///< In the opponent's numbers: points none of its checkers has reached, where a block is illegal.

  ROLLICK_HOST_DEVICE explicit Obstacles(const Side& other)
      : closed(rotated(other.held)), ahead(other.left < checkers ? 0 : lowest(other.held) - 1) {}

  ROLLICK_HOST_DEVICE bool is_blocked_by(Points held) const {
    const Points run = rotated(held) & ahead;
    const Points pairs = run & run >> 1;
    return (pairs & pairs >> 2 & pairs >> 4) != 0;
  }

  /// False only if `steps` steps, from 1 to 4, surely cannot make a block.
  ROLLICK_HOST_DEVICE bool may_be_blocked(Points held, int steps) const {
    const Points run = rotated(held) & ahead;
    // For each window of six, the sum of its two halves, which are numbers of two bits.
    const Points ones = run ^ run >> 1 ^ run >> 2;
    const Points twos = (run & run >> 1) | (run >> 2 & (run ^ run >> 1));
    const Points carry = ones & ones >> 3;
    const Points four = (twos & twos >> 3) | (carry & (twos | twos >> 3));
    const Points five = twos & twos >> 3 & (ones | ones >> 3);
    const Points two = twos | twos >> 3 | carry;
    return ((steps == 1 ? five : (steps == 2 ? four : two)) & ahead >> 5) != 0;
  }
};

/// What is left of a turn.
struct Dice {
  std::uint8_t high;
  std::uint8_t low;    ///< Equal to `high` for a double, or where one die is left.
  std::uint8_t count;  ///< Steps left.
  std::uint8_t heads;  ///< Checkers that may still leave the head.

  ROLLICK_HOST_DEVICE static Dice rolled(int one, int other, const Side& mover) {
    const bool second_head = one == other && (one == 3 || one == 4 || one == 6) && mover.counts[points - 1] == checkers;
    return {static_cast<std::uint8_t>(one > other ? one : other), static_cast<std::uint8_t>(one > other ? other : one),
            static_cast<std::uint8_t>(one == other ? 4 : 2), static_cast<std::uint8_t>(second_head ? 2 : 1)};
  }

  ROLLICK_HOST_DEVICE void spend(int from, int die) {
    high = low = die == high ? low : high;
    --count;
    if (from == points - 1) --heads;
  }
};

/// The points from which each die may be played. With one number to play, `low` is empty.
struct Steps {
  Points high;
  Points low;

  ROLLICK_HOST_DEVICE bool none() const { return (high | low) == 0; }
};

/// The points from which `die` can be played by all rules of one step but the block's.
ROLLICK_HOST_DEVICE inline Points free_steps(Points held, Points closed, int die, int heads) {
  const Points exact = 1U << (die - 1);
  const Points inside = held & ~(closed << die) & ~(2 * exact - 1) & (heads > 0 ? ring : ring - head);
  if (held > home) return inside;
  if (held >= exact) return inside | (held & exact);
  const Points spread = held | held >> 1 | held >> 2 | held >> 3 | held >> 4;
  return spread ^ spread >> 1;
}

/// The points from which `die` can be played by all rules of one step.
ROLLICK_HOST_DEVICE inline Points single_steps(const Side& own, const Obstacles& other, int die, int heads) {
  Points legal = free_steps(own.held, other.closed, die, heads);
  if (!other.may_be_blocked(own.held, 1)) return legal;
  for (Points left = legal; left != 0; left &= left - 1) {
    if (other.is_blocked_by(own.held_after(index_of_lowest(left), die))) legal ^= lowest(left);
  }
  return legal;
}

/// The most steps of `die` that can be played, up to `limit`, which is at most `depth`. `own` is put back as it was.
template <int depth>
ROLLICK_HOST_DEVICE int longest_run(Side& own, const Obstacles& other, int die, int heads, int limit) {
  if constexpr (depth > 0) {
    int longest = 0;
    Points left = limit > 0 ? single_steps(own, other, die, heads) : 0;
    if (limit == 1) return left != 0 ? 1 : 0;
    for (; left != 0 && longest < limit; left &= left - 1) {
      const int from = index_of_lowest(left);
      own.step(from, die);
      const int length = 1 + longest_run<depth - 1>(own, other, die, heads - (from == points - 1 ? 1 : 0), limit - 1);
      own.step(from, die, -1);
      longest = length > longest ? length : longest;
    }
    return longest;
  } else {
    return 0;
  }
}

/// Those of `steps`, played with `die`, after which the most steps of `next` can be played, up to `limit`. That number
/// goes to `most`, which is -1 if there are no steps.
ROLLICK_HOST_DEVICE inline Points best_openings(Side own, const Obstacles& other, Points steps, int die, int next,
                                                int heads, int limit, int& most) {
  Points kept = 0;
  most = -1;
  for (; steps != 0; steps &= steps - 1) {
    const int from = index_of_lowest(steps);
    own.step(from, die);
    const int length = longest_run<3>(own, other, next, heads - (from == points - 1 ? 1 : 0), limit);
    own.step(from, die, -1);
    if (length > most) kept = 0, most = length;
    if (length == most) kept |= lowest(steps);
  }
  return kept;
}

/// The steps that begin a way to play as much of the roll as can be played.
ROLLICK_HOST_DEVICE inline Steps legal_steps(const Side& own, const Obstacles& other, Dice dice) {
  if (dice.count == 0) return {0, 0};
  const Points high = single_steps(own, other, dice.high, dice.heads);
  if (dice.count == 1) return {high, 0};
  const bool may_block = other.may_be_blocked(own.held, dice.count);
  int most = 0;
  // With one number and no possible block, no step can take another away, so every order plays as many.
  if (dice.high == dice.low)
    return {may_block ? best_openings(own, other, high, dice.high, dice.high, dice.heads, dice.count - 1, most) : high,
            0};

  const Points low = single_steps(own, other, dice.low, dice.heads);
  // Nor can one step take away two of the other die's.
  if (!may_block && (high & (high - 1)) != 0 && (low & (low - 1)) != 0) return {high, low};
  int most_after_low = 0;
  const Points first_high = best_openings(own, other, high, dice.high, dice.low, dice.heads, 1, most);
  const Points first_low = best_openings(own, other, low, dice.low, dice.high, dice.heads, 1, most_after_low);
  const bool wins = own.left == 1 && own.held >> dice.high == 0;  // The game ends, so the other die need not be played.
  return {most >= most_after_low || wins ? first_high : 0,
          most_after_low == 1 || most < 0 || (wins && own.held >> dice.low == 0) ? first_low : 0};
}

// The bodies of the batched operations, for one board: 24 counts in the mover's numbers, the opponent's negative.

struct Sides {
  Side own;
  Side other;
};

ROLLICK_HOST_DEVICE inline Sides sides_of(const std::int8_t* board) {
  Sides sides{};
  for (int i = 0; i < points; ++i) {
    const int own = board[i] > 0 ? board[i] : 0;
    const int other = board[i] < 0 ? -board[i] : 0;
    sides.own.counts[i] = static_cast<std::uint8_t>(own);
    sides.own.held |= (own > 0 ? 1U : 0U) << i;
    sides.other.held |= (other > 0 ? 1U : 0U) << i;
    sides.other.counts[i < 12 ? i + 12 : i - 12] = static_cast<std::uint8_t>(other);
    sides.own.left += own;
    sides.other.left += other;
  }
  sides.other.held = rotated(sides.other.held);
  return sides;
}

/// `turned` is not `board`.
ROLLICK_HOST_DEVICE inline void rotate_board(const std::int8_t* board, std::int8_t* turned) {
  for (int i = 0; i < 12; ++i) {
    turned[i] = static_cast<std::int8_t>(-board[i + 12]);
    turned[i + 12] = static_cast<std::int8_t>(-board[i]);
  }
}

ROLLICK_HOST_DEVICE inline bool has_illegal_block(const std::int8_t* board) {
  const Sides sides = sides_of(board);
  return Obstacles(sides.other).is_blocked_by(sides.own.held);
}

/// `turn` is the two dice, the steps already played, and the checkers that those took off the head. After one step of
/// two unequal dice, the second is the one that is left. Writes `actions` flags, and none if the turn or the game is
/// over.
ROLLICK_HOST_DEVICE inline void write_valid_actions(const std::int8_t* board, const std::int8_t* turn, bool* valid) {
  const Sides sides = sides_of(board);
  Side before = sides.own;
  before.add(points - 1, turn[3]);
  Dice dice = Dice::rolled(turn[0], turn[1], before);
  dice.count = static_cast<std::uint8_t>(dice.count - turn[2]);
  dice.heads = static_cast<std::uint8_t>(dice.heads > turn[3] ? dice.heads - turn[3] : 0);
  if (turn[2] > 0) dice.high = dice.low = static_cast<std::uint8_t>(turn[1]);
  for (int action = 0; action < actions; ++action) valid[action] = false;
  if (sides.own.left == 0 || sides.other.left == 0) return;
  const Steps steps = legal_steps(sides.own, Obstacles(sides.other), dice);
  for (Points left = steps.high; left != 0; left &= left - 1)
    valid[(dice.high - 1) * points + index_of_lowest(left)] = true;
  for (Points left = steps.low; left != 0; left &= left - 1)
    valid[(dice.low - 1) * points + index_of_lowest(left)] = true;
  valid[pass] = steps.none() && turn[2] == 0;
}

}  // namespace rollick::narde
