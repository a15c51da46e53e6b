#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "rollick/game.h"

namespace rollick {

/// Cells are 1 to 9, row by row from the top.
struct TicTacToe {
  struct State {
    std::array<unsigned, 2> marks;  ///< A bit for each cell.
  };

  static constexpr std::array lines{0007U, 0070U, 0700U, 0111U, 0222U, 0444U, 0421U, 0124U};

  static bool has_line(unsigned marks) {
    return std::any_of(lines.begin(), lines.end(), [marks](unsigned line) { return (marks & line) == line; });
  }
  static unsigned taken(const State& state) { return state.marks[0] | state.marks[1]; }
  static std::size_t turn(const State& state) { return static_cast<std::size_t>(std::popcount(taken(state)) % 2); }

  static GameSpec spec() { return {.players = 2, .moves = 9, .observation_size = 18, .shape = {2, 3, 3}}; }
  static State start() { return {}; }

  static int player(const State& state) {
    return taken(state) == 0777 || has_line(state.marks[1 - turn(state)]) ? game_over : static_cast<int>(turn(state));
  }

  static void legal_moves(const State& state, std::vector<int>& moves) {
    for (unsigned free = ~taken(state) & 0777; free != 0; free &= free - 1) moves.push_back(std::countr_zero(free));
  }

  static void play(State& state, int move) { state.marks[turn(state)] |= 1U << move; }

  static void returns(const State& state, std::span<float> each) {
    for (std::size_t seat = 0; seat < 2; ++seat)
      each[seat] = has_line(state.marks[seat]) ? 1.0F : (has_line(state.marks[1 - seat]) ? -1.0F : 0.0F);
  }

  static void observe(const State& state, std::span<float> observation) {
    for (std::size_t i = 0; i < 18; ++i)
      observation[i] = static_cast<float>(state.marks[turn(state) ^ i / 9] >> i % 9 & 1);
  }

  static std::string move_name(int move) { return std::to_string(move + 1); }

  static std::string board(const State& state) {
    std::string text;
    for (int cell = 0; cell < 9; ++cell) {
      const bool cross = (state.marks[0] >> cell & 1) != 0;
      text += " " + ((taken(state) >> cell & 1) == 0 ? move_name(cell) : (cross ? "X" : "O"));
      text += cell % 3 < 2 ? " |" : (cell < 8 ? "\n---+---+---\n" : "\n");
    }
    return text;
  }

  /// Leave no line for the other to finish; then hold many open lines.
  static float heuristic(const State& state, int player) {
    float total = 0;
    for (const unsigned line : lines) {
      const int own = std::popcount(state.marks[static_cast<std::size_t>(player)] & line);
      const int other = std::popcount(taken(state) & line) - own;
      if (other == 0) total += static_cast<float>(own * own);
      if (own == 0) total -= other == 2 ? 100 : static_cast<float>(other);
    }
    return total;
  }

  static void symmetry(State& state, std::span<int> moves, Random& random) {
    const int kind = random.below(8);
    State turned{};
    for (int cell = 0; cell < 9; ++cell) {
      const int row = (kind & 1) != 0 ? 2 - cell / 3 : cell / 3;
      const int column = (kind & 2) != 0 ? 2 - cell % 3 : cell % 3;
      const int image = moves[static_cast<std::size_t>(cell)] = (kind & 4) != 0 ? column * 3 + row : row * 3 + column;
      for (std::size_t seat = 0; seat < 2; ++seat) turned.marks[seat] |= (state.marks[seat] >> cell & 1) << image;
    }
    state = turned;
  }
};

}  // namespace rollick
