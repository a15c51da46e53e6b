#include "games/running_game.h"

#include <vector>

#include "core/compiler.h"

namespace rollick {

GameState random_opening(const Rules& rules, std::size_t moves, Random& random) {
  GameState state = rules.start(random);
  std::vector<int> legal;
  for (GameState next; moves > 0; --moves, state = next) {
    next = state;
    rules.legal_moves(next.data(), legal);
    rules.game().play(next.data(), random_move(legal, random));
    if (rules.advance_to_decision(next.data(), random) == game_over) break;
  }
  return state;
}

void RunningGame::restart(const Rules& rules, std::size_t opening) {
  state = random_opening(rules, opening, random);
  length = 0;
}

RunningGame::Transition RunningGame::play(const Rules& rules, int move) {
  ROLLICK_THREAD_LOCAL(std::vector<Chance>, listed);
  Transition transition{rules.player(state.data()), -1, false};
  rules.game().play(state.data(), move);
  rules.check_length(++length);
  int next = rules.player(state.data());
  if (next == chance_player) {
    transition.outcome = static_cast<int>(rules.sample_chance(state.data(), random, listed));
    next = rules.advance_to_decision(state.data(), random);
  }
  transition.ended = next == game_over;
  return transition;
}

}  // namespace rollick
