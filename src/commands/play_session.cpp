#include "commands/play_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "commands/games.h"
#include "core/seeds.h"
#include "core/text.h"
#include "evaluate/rating.h"

namespace rollick {

PlaySession::PlaySession(const Rules& rules, Strategy strategy, Plan plan, ThreadPool& threads)
    : rules_(rules),
      strategy_(std::move(strategy)),
      plan_(std::move(plan)),
      threads_(threads),
      opponent_(rules, strategy_, 1, true, &threads),
      random_(generator(plan_.seed, 0, Purpose::game_players)),
      shown_(rules) {
  restart(plan_.seat);
}

void PlaySession::restart(std::size_t seat) {
  if (seat >= rules_.players())
    throw InputError(fmt::format("--seat is {}, but {} has {}", seat + 1, rules_.name(), rules_.players()));
  plan_.seat = seat;
  if (!line_.players.empty()) ++plan_.seed;
  line_ = {.players = std::vector(rules_.players(), plan_.opponent)};
  line_.players[seat] = "you";
  shown_ = RecordedGame(rules_);
  take_shown_as_line();
}

void PlaySession::open(GameRecord record) {
  line_ = std::move(record);
  go_to(line_.events.size());
  if (line_.returns.empty()) take_shown_as_line();
}

void PlaySession::go_to(std::size_t moves) {
  shown_ = RecordedGame(rules_);
  for (const GameEvent& event : line_.events) {
    if (event.seat != chance_player && shown_.moves == moves) break;
    shown_.add(rules_, event);
  }
}

// Each chance event has a generator of its own, so that no undo changes the dice.
void PlaySession::take_shown_as_line() {
  Random chance = generator(plan_.seed, shown_.events.size() - shown_.moves, Purpose::game_chance);
  shown_.draw_chance(rules_, chance);
  line_ = {shown_.events, std::move(line_.players), {}, std::min(line_.opening, shown_.moves)};
  if (shown_.player(rules_) != game_over) return;
  line_.returns.resize(rules_.players());
  rules_.returns(shown_.state.data(), line_.returns);
}

void PlaySession::add_move(int move) {
  shown_.add(rules_, {shown_.player(rules_), move});
  take_shown_as_line();
}

void PlaySession::play(std::string_view text) {
  if (is_over()) throw InputError("the game is over");
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  std::vector<std::string> words;
  std::istringstream stream(spaced);
  for (std::string word; stream >> word;) words.push_back(word);
  if (rules_.turn_ends == nullptr) words = {std::string(trimmed(text))};
  GameState state = shown_.state;
  std::vector<int> moves;
  for (const std::string& word : words) {
    if (rules_.player(state.data()) != seat())
      throw InputError(fmt::format("{} comes {}", in_quotes(word),
                                   moves.empty() ? "when it is not your turn" : "after the end of your turn"));
    std::vector<int> steps;
    try {
      steps = {read_move(rules_, state.data(), word)};
    } catch (const InputError&) {
      if (rules_.read_shorthand != nullptr) steps = rules_.read_shorthand(state.data(), word);
      if (steps.empty()) throw;
    }
    for (const int step : steps) rules_.game().play(state.data(), moves.emplace_back(step));
  }
  for (const int move : moves) add_move(move);
}

bool PlaySession::is_forced(const GameState& state) const {
  return rules_.turn_ends != nullptr ? rules_.turn_ends(state.data()).size() == 1
                                     : sorted_moves(rules_, state.data()).size() == 1;
}

bool PlaySession::can_advance() const {
  return is_at_end() && !is_over() && (shown_.player(rules_) != seat() || is_forced(shown_.state));
}

std::vector<int> PlaySession::advance() {
  const int mover = shown_.player(rules_);
  std::vector<int> moves;
  while (can_advance() && shown_.player(rules_) == mover && (moves.empty() || shown_.events.back().seat == mover)) {
    Turn turn{&shown_.state, &random_, shown_.events};
    if (mover == seat()) {
      turn.decision.best = sorted_moves(rules_, shown_.state.data()).back();
    } else {
      opponent_.decide({&turn, 1});
    }
    if (turn.forfeit.empty()) {
      add_move(moves.emplace_back(turn.decision.best));
      continue;
    }
    line_.forfeit = turn.forfeit;
    line_.returns.assign(rules_.players(), -1 / static_cast<float>(rating::other_seats(rules_.players())));
    line_.returns[plan_.seat] = 1;
  }
  return moves;
}

void PlaySession::undo() {
  std::optional<std::size_t> last;
  RecordedGame game(rules_);
  for (const GameEvent& event : shown_.events) {
    const bool is_mid_turn = rules_.turn_ends != nullptr && !game.events.empty() && game.events.back().seat == seat();
    if (event.seat == seat() && !is_mid_turn && !is_forced(game.state)) last = game.moves;
    game.add(rules_, event);
  }
  if (!last) throw InputError("you have made no move to take back");
  go_to(*last);
  take_shown_as_line();
}

Strategy PlaySession::adviser() const {
  if (strategy_.kind == Strategy::Kind::search) return strategy_;
  if (rules_.traits().hidden_information)
    throw InputError("in a game with hidden information, only a policy can give advice");
  return {Strategy::Kind::search, rollout_search(rules_.game().one_thread() ? 200 : 2000)};
}

Decision PlaySession::hint() {
  const Strategy strategy = adviser();
  const Position position{{}, "hint", shown_.state};
  Analysis analysis = analyze(rules_, strategy, {&position, 1}, plan_.seed, threads_);
  finish_turns(rules_, strategy, {&position, 1}, plan_.seed, threads_, analysis.decisions);
  return analysis.decisions[0];
}

std::vector<ReviewedMove> PlaySession::review() {
  SearchCounts unused;
  return review_game(rules_, adviser(), line_, plan_.seed, threads_, unused);
}

std::string PlaySession::verdict() const {
  const std::vector<float>& returns = line_.returns;
  const float best = std::ranges::max(returns);
  const std::string forfeit = line_.forfeit.empty() ? "" : fmt::format("A forfeit: the loser {}. ", line_.forfeit);
  const bool is_shared = std::ranges::count(returns, best) > 1;
  if (line_.players[plan_.seat] != "you")
    return forfeit + (is_shared
                          ? "A draw."
                          : fmt::format("Player {} wins.", std::ranges::max_element(returns) - returns.begin() + 1));
  return forfeit + (returns[plan_.seat] < best || best < 0 ? "You lose." : (is_shared ? "A draw." : "You win."));
}

}  // namespace rollick
