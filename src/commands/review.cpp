#include "commands/review.h"

#include <algorithm>
#include <deque>

#include "core/seeds.h"

namespace rollick {
namespace {

void mark_mistakes(std::span<ReviewedMove> moves) {
  constexpr int most = 3;
  constexpr float least_loss = 0.02F;
  for (int marked = 0; marked < most && !moves.empty(); ++marked) {
    ReviewedMove& worst =
        *std::ranges::max_element(moves, {}, [](const ReviewedMove& move) { return move.is_mistake ? -1 : move.loss; });
    if (worst.loss >= least_loss) worst.is_mistake = true;
  }
}

}  // namespace

std::vector<ReviewedMove> review_game(const Rules& rules, const Strategy& strategy, const GameRecord& record,
                                      std::uint64_t seed, ThreadPool& threads, SearchCounts& counts) {
  require_searchable(rules);
  if (!strategy.searches())
    throw InputError("judging moves takes a player that searches, such as a RUN with simulations or mcts:10000");
  std::vector<ReviewedMove> moves;
  std::vector<GameState> states;
  RecordedGame game(rules);
  for (const GameEvent& event : record.events) {
    if (event.seat != chance_player) {
      moves.push_back({event.seat, static_cast<int>(event.number), 0});
      states.push_back(game.state);
    }
    game.add(rules, event);
  }
  std::deque<Random> randoms;
  const auto turn_at = [&](std::size_t i, std::optional<int> only_move) {
    return Turn{&states[i], &randoms.emplace_back(generator(seed, i, Purpose::game_players)), {}, only_move};
  };
  const auto value_in = [&](const Turn& turn, std::size_t i) {
    return turn.decision.values[static_cast<std::size_t>(moves[i].seat)];
  };

  std::vector<Turn> turns;
  for (std::size_t i = 0; i < moves.size(); ++i) turns.push_back(turn_at(i, {}));
  counts += decide_all(rules, strategy, turns, threads);
  std::vector<Turn> pairs;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    moves[i].best = turns[i].decision.best;
    moves[i].value = value_in(turns[i], i);
    if (moves[i].best != moves[i].move)
      pairs.insert(pairs.end(), {turn_at(i, moves[i].move), turn_at(i, moves[i].best)});
  }
  counts += decide_all(rules, strategy, pairs, threads);
  for (std::size_t i = 0, next = 0; i < moves.size(); ++i) {
    if (moves[i].best == moves[i].move) continue;
    moves[i].value = value_in(pairs[next++], i);
    moves[i].loss = std::max(0.0F, value_in(pairs[next++], i) - moves[i].value);
    if (moves[i].loss == 0) moves[i].best = moves[i].move;
  }
  mark_mistakes(std::span(moves).subspan(std::min(record.opening, moves.size())));
  return moves;
}

}  // namespace rollick
