#include "commands/play.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/seeds.h"
#include "core/text.h"
#include "games/notation.h"
#include "games/running_game.h"

namespace rollick {
namespace {

std::string board_of(const Rules& rules, const GameState& state) {
  std::string text = rules.game().board(state.data());
  if (text.empty() && rules.player(state.data()) >= 0) {
    std::vector<float> observation(rules.observation_size());
    rules.observe(state.data(), observation.data());
    text = "Observation:";
    for (const float number : observation) text += fmt::format(" {:g}", number);
  }
  return "\n" + text + (text.ends_with('\n') ? "" : "\n");
}

std::optional<int> ask(const Rules& rules, const GameState& state, std::size_t seat, const Terminal& terminal) {
  const std::vector<std::string> names = move_names(rules, sorted_moves(rules, state.data()));
  terminal.write(board_of(rules, state));
  while (true) {
    terminal.write(fmt::format("Your move, as player {} ({}, or quit): ", seat + 1,
                               names.size() <= 12 ? joined(names, " ") : "? for a list"));
    const std::optional<std::string> line = terminal.read_line();
    if (!line) return std::nullopt;
    const std::string_view word = trimmed(*line);
    try {
      return read_move(rules, state.data(), word);
    } catch (const InputError& error) {
      if (word == "quit" || word == "q") return std::nullopt;
      if (!word.empty()) terminal.write(wrapped(word == "?" ? joined(names, " ") : error.what(), 100) + "\n");
    }
  }
}

}  // namespace

PlayedGame play_person(const Rules& rules, const Strategy& strategy, std::size_t seat, std::uint64_t seed,
                       const Terminal& terminal) {
  if (seat >= rules.players())
    throw InputError(fmt::format("--seat is {}, but {} has {}", seat + 1, rules.name(), rules.players()));
  Player opponent(rules, strategy, 1, true);
  Random random = generator(seed, 0, Purpose::game_players);
  RunningGame running(rules, generator(seed, 0, Purpose::game_chance));
  GameState& state = running.state;
  PlayedGame game;
  for (bool ended = false; !ended;) {
    const std::size_t mover = running.mover(rules);
    std::optional<int> move;
    if (mover == seat) {
      move = ask(rules, state, seat, terminal);
    } else {
      Turn turn{&state, &random};
      opponent.decide({&turn, 1});
      move = turn.decision.best;
      terminal.write(fmt::format("Player {} plays {}\n", mover + 1, rules.game().move_name(*move)));
    }
    if (!move) {
      terminal.write("\nYou left before the end.\n");
      return game;
    }
    game.moves.push_back(rules.game().move_name(*move));
    ended = running.play(rules, *move).ended;
  }
  game.returns.resize(rules.players());
  rules.returns(state.data(), game.returns);
  const float best = *std::max_element(game.returns.begin(), game.returns.end());
  const bool shared = std::count(game.returns.begin(), game.returns.end(), best) > 1;
  terminal.write(board_of(rules, state) +
                 (game.returns[seat] < best || best < 0 ? "You lose.\n" : (shared ? "A draw.\n" : "You win.\n")));
  return game;
}

}  // namespace rollick
