#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/compiler.h"
#include "rollick/game.h"

namespace rollick {

/// Columns are 1 to 7 from the left. In a bitboard, bit 7 * column + row is a cell; the seventh bit of a column stays
/// empty, so that no line runs on into the next.
struct ConnectFour {
  using Cells = std::uint64_t;

  struct State {
    Cells last;  ///< The stones of the player who has just moved.
    Cells taken;
    std::int32_t count;
    std::int32_t won;  ///< 1 if the last move made four.
  };

  static constexpr Cells bottom = 0x40810204081;
  static constexpr Cells all = bottom * 63;

  /// A column's six flags as numbers.
  static constexpr auto column_numbers = [] {
    std::array<std::array<float, 6>, 64> table{};
    for (unsigned i = 0; i < 64 * 6; ++i) table[i / 6][i % 6] = static_cast<float>(i / 6 >> i % 6 & 1);
    return table;
  }();

  static Cells playable(const State& state) { return (state.taken + bottom) & all; }

  static bool has_four(Cells stones) {
    const auto along = [stones](int step) {
      const Cells pairs = stones & stones >> step;
      return pairs & pairs >> 2 * step;
    };
    return (along(1) | along(6) | along(7) | along(8)) != 0;
  }

  /// The empty cells that would make four of these stones.
  static Cells threats(Cells stones, Cells taken) {
    Cells found = stones << 1 & stones << 2 & stones << 3;
    for (const int step : {6, 7, 8}) {
      found |= stones << step & stones << 2 * step & (stones << 3 * step | stones >> step);
      found |= stones >> step & stones >> 2 * step & (stones >> 3 * step | stones << step);
    }
    return found & all & ~taken;
  }

  static GameSpec spec() { return {.players = 2, .moves = 7, .observation_size = 5 * 42 + 1, .shape = {5, 7, 6}}; }
  static State start() { return {}; }
  static int player(const State& state) { return state.won != 0 || state.count == 42 ? game_over : state.count & 1; }

  static void legal_moves(const State& state, std::vector<int>& moves) {
    std::array<int, 7> open{};
    int count = 0;
    ROLLICK_UNROLL_BY(7)
    for (int column = 0; column < 7; ++column) {
      open[static_cast<std::size_t>(count)] = column;
      count += static_cast<int>(~state.taken >> (7 * column + 5) & 1);
    }
    moves.insert(moves.end(), open.begin(), open.begin() + count);
  }

  static void play(State& state, int column) {
    state.taken |= state.taken + (Cells{1} << 7 * column);
    state.last ^= state.taken;
    ++state.count;
    state.won = has_four(state.last) ? 1 : 0;
  }

  static void returns(const State& state, std::span<float> each) {
    each[static_cast<std::size_t>(state.count & 1)] = static_cast<float>(-state.won);
    each[static_cast<std::size_t>(1 - (state.count & 1))] = static_cast<float>(state.won);
  }

  /// Five planes: each side's stones, the cells where each would make four, and those that can be played. Then the
  /// seat.
  static void observe(const State& state, std::span<float> observation) {
    const Cells own = state.taken ^ state.last;
    float* plane = observation.data();
    for (Cells cells :
         {own, state.last, threats(own, state.taken), threats(state.last, state.taken), playable(state)}) {
      for (int column = 0; column < 7; ++column, cells >>= 7, plane += 6)
        std::memcpy(plane, column_numbers[cells & 63].data(), sizeof column_numbers[0]);
    }
    *plane = static_cast<float>(state.count & 1);
  }

  static std::string move_name(int column) { return std::to_string(column + 1); }

  static std::string board(const State& state) {
    const Cells first = state.count % 2 == 1 ? state.last : state.taken ^ state.last;
    std::string text;
    for (int row = 5; row >= 0; --row) {
      for (int bit = row; bit < 49; bit += 7)
        text += (state.taken >> bit & 1) == 0 ? " ." : ((first >> bit & 1) != 0 ? " X" : " O");
      text += '\n';
    }
    return text + " 1 2 3 4 5 6 7\n";
  }

  /// Leave the opponent no four to make; then make threats; then keep to the middle.
  static float heuristic(const State& state, int player) {
    const Cells own = (state.count & 1) == player ? state.taken ^ state.last : state.last;
    const Cells theirs = threats(own ^ state.taken, state.taken);
    const Cells ours = threats(own, state.taken);
    int total = (theirs & playable(state)) != 0 ? -1000 : 0;
    total += std::popcount(ours & playable(state)) > 1 ? 100 : 0;
    total += 4 * (std::popcount(ours) - std::popcount(theirs));
    for (const Cells middle : {Cells{63} << 21, all >> 28 << 14, all >> 14 << 7}) total += std::popcount(own & middle);
    return static_cast<float>(total);
  }

  static void symmetry(State& state, std::span<int> moves, Random& random) {
    if (random.below(2) == 0) return;
    State mirrored{0, 0, state.count, state.won};
    for (int column = 0; column < 7; ++column) {
      moves[static_cast<std::size_t>(column)] = 6 - column;
      mirrored.last |= (state.last >> 7 * column & 63) << 7 * (6 - column);
      mirrored.taken |= (state.taken >> 7 * column & 63) << 7 * (6 - column);
    }
    state = mirrored;
  }
};

}  // namespace rollick
