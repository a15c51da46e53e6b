#include "evaluate/tournament.h"

#include <fmt/format.h>

#include <algorithm>

#include "evaluate/rating.h"

namespace rollick {

Tournament play_tournament(const Rules& rules, std::span<const Strategy> players, const MatchPlan& plan,
                           ThreadPool& threads) {
  if (rules.players() < 2) throw InputError(fmt::format("{} has one seat, so its players cannot meet", rules.name()));
  for (const Strategy& strategy : players)
    const Player tried(rules, strategy, 1);  // Any refusal comes before the work.
  Tournament tournament;
  std::vector<rating::Pairing> scores;
  std::vector<double> points(players.size());
  std::vector<std::size_t> games(players.size());
  std::size_t earlier = 0;
  for (std::size_t first = 0; first < players.size(); ++first) {
    for (std::size_t second = 0; second < players.size(); ++second) {
      const std::size_t reversed = rules.players() > 2 ? plan.games / 2 : 0;
      MatchPlan own = plan;
      own.games = first < second ? plan.games - reversed : reversed;
      if (first == second || own.games == 0) continue;
      if (plan.watch) own.watch = [&](std::size_t ended) { plan.watch(earlier + ended); };
      tournament.pairings.push_back({first, second, play_match(rules, players[first], players[second], own, threads)});
      const double score = tournament.pairings.back().result.score().value;
      scores.push_back({first, second, score, own.games});
      points[first] += score * static_cast<double>(own.games);
      points[second] += (1 - score) * static_cast<double>(own.games);
      for (std::size_t* count : {&games[first], &games[second], &earlier}) *count += own.games;
    }
  }
  for (const auto [elo, error] : rating::fitted_ratings(scores, players.size(), rules.players())) {
    const std::size_t player = tournament.standings.size();
    tournament.standings.push_back({player,
                                    {elo, elo - 1.96 * error, elo + 1.96 * error},
                                    points[player] / static_cast<double>(games[player]),
                                    games[player]});
  }
  std::ranges::stable_sort(tournament.standings,
                           [](const auto& a, const auto& b) { return a.elo.value > b.elo.value; });
  return tournament;
}

}  // namespace rollick
