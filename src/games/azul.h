#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "rollick/game.h"

namespace rollick {

/// Azul with the coloured wall, for 2 to 4 players. docs/games.md gives the notation, and the choices made where the
/// rulebook is silent.
class Azul {
 public:
  using Tiles = std::array<std::uint8_t, 5>;  ///< A count of each colour.

  struct Board {
    std::uint32_t wall;  ///< Bit 5 * row + column.
    std::int32_t score;
    std::array<std::uint8_t, 5> line_colours;  ///< 0 where a line is empty.
    std::array<std::uint8_t, 5> line_counts;
    Tiles floor;
    std::uint8_t floor_slots;  ///< Taken by tiles, and by the start marker.
  };

  struct State {
    std::array<Board, 4> boards;
    std::array<Tiles, 10> sources;  ///< The centre, then the factories.
    Tiles bag;
    Tiles lid;
    std::int16_t player;
    std::uint8_t starter;  ///< Of the next round, as things stand.
    bool marker_in_centre;
    std::uint16_t round;
    std::uint16_t on_offer;  ///< Tiles in all sources.
  };

  struct Move {
    std::uint8_t source;
    std::uint8_t colour;
    std::uint8_t line;  ///< Or `floor_line`.
  };

  static constexpr std::size_t floor_line = 5;
  static constexpr int max_rounds = 30;

  static constexpr std::array<Move, 300> move_table = [] {
    std::array<Move, 300> table{};
    for (std::size_t i = 0; i < table.size(); ++i)
      table[i] = {static_cast<std::uint8_t>(i / 30), static_cast<std::uint8_t>(i / 6 % 5),
                  static_cast<std::uint8_t>(i % 6)};
    return table;
  }();

  explicit Azul(std::size_t players = 2) : players_(players), sources_(2 * players + 2) {}

  GameSpec spec() const;
  static State start();
  static int player(const State& state) { return state.player; }
  void legal_moves(const State& state, std::vector<int>& moves) const;
  void play(State& state, int move) const;
  void sample(State& state, Random& random) const;
  void returns(const State& state, std::span<float> each) const;
  float score(const State& state, int player) const;
  static int observer(const State& state) { return state.player >= 0 ? state.player : state.starter; }
  void observe(const State& state, std::span<float> observation) const;
  static float heuristic(const State& state, int player);
  bool truncated(const State& state) const { return state.round == max_rounds && !has_full_row(state); }
  void symmetry(State& state, std::span<int> moves, Random& random) const;

  static std::string move_name(int move);
  std::string board(const State& state) const;
  std::optional<State> parse(std::string_view text) const;

  /// A letter for each tile. A wall has a small letter for each empty place, and a floor '*' for the start marker.
  static std::string letters_of(const Tiles& tiles);
  static std::string line_letters(const Board& board, std::size_t row);
  static std::string wall_letters(const Board& board, std::size_t row);
  static std::string floor_letters(const State& state, std::size_t seat);

  static std::uint32_t wall_bit(std::size_t row, std::size_t colour) { return 1U << (5 * row + (colour + row) % 5); }

  /// What the tile at this place scores, on a wall that holds it.
  static int tile_points(std::uint32_t wall, std::size_t row, std::size_t column);
  static int floor_cost(const Board& board);
  static int bonus(std::uint32_t wall);

 private:
  bool has_full_row(const State& state) const;
  void end_round(State& state) const;
  void end_game(State& state) const;

  std::size_t players_;
  std::size_t sources_;
};

}  // namespace rollick
