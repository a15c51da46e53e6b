// A game as a plug-in: Pig, with one die. Roll as often as you dare and hold to bank the total, but a 1 loses it.
//
//     c++ -std=c++20 -O2 -shared -fPIC -I include examples/games/pig.cpp -o libpig.so
//     rollick train alphazero ./libpig.so

#include <rollick/register_game.h>

#include <array>

struct Pig {
  static constexpr int goal = 30;
  enum Move { roll, hold };

  struct State {
    std::array<int, 2> banked;
    int at_stake;
    unsigned turn;
    bool rolling;
  };

  static rollick::GameSpec spec() { return {.players = 2, .moves = 2, .observation_size = 3}; }
  static State start() { return {}; }

  static int player(const State& state) {
    if (state.banked[state.turn] + state.at_stake >= goal) return rollick::game_over;
    return state.rolling ? rollick::chance_player : static_cast<int>(state.turn);
  }

  static void legal_moves(const State& state, std::vector<int>& moves) {
    moves.push_back(roll);
    if (state.at_stake > 0) moves.push_back(hold);
  }

  static void play(State& state, int move) {
    state.rolling = move == roll;
    if (state.rolling) return;
    state.banked[state.turn] += state.at_stake;
    pass(state);
  }

  static void chances(const State& /*state*/, std::vector<rollick::Chance>& outcomes) {
    for (int face = 1; face <= 6; ++face) outcomes.push_back({face, 1.0F / 6});
  }

  static void resolve(State& state, int face) {
    state.rolling = false;
    state.at_stake += face;
    if (face == 1) pass(state);
  }

  static void returns(const State& state, std::span<float> each) {
    each[state.turn] = 1;
    each[1 - state.turn] = -1;
  }

  static void observe(const State& state, std::span<float> observation) {
    observation[0] = static_cast<float>(state.banked[state.turn]) / 10;
    observation[1] = static_cast<float>(state.banked[1 - state.turn]) / 10;
    observation[2] = static_cast<float>(state.at_stake) / 10;
  }

  static std::string move_name(int move) { return move == roll ? "roll" : "hold"; }

  static std::string board(const State& state) {
    return std::to_string(state.banked[0]) + " to " + std::to_string(state.banked[1]) + ", with " +
           std::to_string(state.at_stake) + " at stake";
  }

  static void pass(State& state) {
    state.at_stake = 0;
    state.turn = 1 - state.turn;
  }
};

ROLLICK_GAME(Pig{})
