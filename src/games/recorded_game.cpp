#include "games/recorded_game.h"

#include <utility>

namespace rollick {

void GameEvent::apply(const Rules& rules, void* state) const {
  if (seat != chance_player) return rules.game().play(state, static_cast<int>(number));
  if (!is_sample) return rules.game().resolve(state, static_cast<int>(number));
  Random random(static_cast<std::uint64_t>(number));
  rules.game().sample(state, random);
}

RecordedGame::RecordedGame(const Rules& rules) : state(rules.state_size()) { rules.game().start(state.data()); }

RecordedGame::RecordedGame(const Rules& rules, std::size_t opening, Random& random) : RecordedGame(rules) {
  draw_chance(rules, random);
  if (player(rules) == game_over) rules.fail("a game that is over before anyone has moved");
  std::vector<int> legal;
  while (moves < opening) {
    RecordedGame next = *this;
    rules.legal_moves(state.data(), legal);
    next.play(rules, random_move(legal, random), random);
    if (next.player(rules) == game_over) break;
    *this = std::move(next);
  }
}

void RecordedGame::add(const Rules& rules, const GameEvent& event) {
  event.apply(rules, state.data());
  events.push_back(event);
  if (event.seat != chance_player) rules.check_length(++moves);
}

void RecordedGame::draw_chance(const Rules& rules, Random& random) {
  std::vector<Chance> listed;
  for (std::size_t drawn = 0; player(rules) == chance_player; rules.check_length(++drawn)) {
    rules.chances(state.data(), listed);
    if (listed.empty()) {
      add(rules, {chance_player, random.below(1'000'000'000), true});
    } else {
      events.push_back(
          {chance_player, listed[detail::ErasedGame::draw_chance(rules.game(), state.data(), random, listed)].outcome});
    }
  }
}

void RecordedGame::play(const Rules& rules, int move, Random& random) {
  add(rules, {player(rules), move});
  draw_chance(rules, random);
}

}  // namespace rollick
