#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "domains/narde/steps.h"
#include "rollick/game.h"

namespace rollick {

/// Long Narde by the tournament rules, without the cube. The first seat has won the opening throw. An outcome of chance
/// is the roll as two digits, the larger first.
struct Narde {
  struct State {
    std::array<narde::Side, 2> sides;
    narde::Steps steps;  ///< This and the next are the mover's, and zero until the roll.
    narde::Dice dice;
    std::uint16_t turns;  ///< Turns that have ended.
    std::uint8_t seat;    ///< Whose turn it is.
    std::int8_t player;
  };

  static constexpr int max_turns = 1000;

  static GameSpec spec();
  static State start();
  static int player(const State& state) { return state.player; }
  static void legal_moves(const State& state, std::vector<int>& moves);
  static void play(State& state, int move);
  static void chances(const State& state, std::vector<Chance>& outcomes);
  static void resolve(State& state, int outcome);

  /// Half the points: 0.5 for an oin, and 1 for a mars.
  static void returns(const State& state, std::span<float> each);
  static bool truncated(const State& state) { return state.sides[0].left > 0 && state.sides[1].left > 0; }
  static int observer(const State& state) { return state.seat; }
  static void observe(const State& state, std::span<float> observation);
  static float heuristic(const State& state, int player);

  static std::string move_name(int move);
  static std::string board(const State& state);
  static std::optional<State> parse(std::string_view text);

  /// The mover's side, as text, after each distinct way to finish the turn.
  static std::vector<std::string> turn_ends(const State& state);

  /// The steps of one checker's move with several dice, as in 24/13 or 24/18/13, or of a repeated one, as in 24/21(2).
  /// None if the word is not such a move, or not a legal one.
  static std::vector<int> read_shorthand(const State& state, std::string_view word);
};

namespace narde {

/// The sum of the steps that the side still has to go.
int pips(const Side& side);

}  // namespace narde
}  // namespace rollick
