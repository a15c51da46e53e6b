#include "evaluate/match.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <utility>

#include "core/seeds.h"
#include "evaluate/rating.h"
#include "games/running_game.h"

namespace rollick {
namespace {

constexpr std::size_t games_at_once = 256;

struct MatchGame {
  std::size_t index;
  RunningGame running;
  Random random;  ///< The players' generator.
};

struct GameResult {
  MatchResult::Played played;
  float best_other;
  bool truncated;
};

/// Plays some of a match's games side by side.
class MatchRunner {
 public:
  MatchRunner(const Rules& rules, const MatchPlan& plan, std::size_t opening, std::span<GameResult> results,
              std::atomic<std::size_t>& ended)
      : rules_(rules), plan_(plan), opening_(opening), results_(results), ended_(ended) {}

  void play(Range games, Player& first, Player& second) {
    std::vector<MatchGame> active;
    std::array<std::vector<Turn>, 2> turns;
    for (std::size_t next = games.first; next < games.end() || !active.empty();) {
      for (; next < games.end() && active.size() < games_at_once; ++next) active.push_back(start(next));
      for (MatchGame& game : active) turns[side(game)].push_back({&game.running.state, &game.random});
      first.decide(turns[0]);
      second.decide(turns[1]);
      const Zone zone(Activity::env, "moves");
      std::array<std::size_t, 2> taken{};
      for (MatchGame& game : active) {
        const std::size_t mover = side(game);
        game.running.play(rules_, turns[mover][taken[mover]++].decision.best);
      }
      turns = {};
      std::erase_if(active, [this](const MatchGame& game) { return has_ended(game); });
      if (plan_.watch) plan_.watch(ended_);
    }
  }

 private:
  std::size_t seat(const MatchGame& game) const { return game.index % rules_.players(); }
  std::size_t side(const MatchGame& game) const { return game.running.mover(rules_) == seat(game) ? 0 : 1; }

  MatchGame start(std::size_t index) const {
    const Random chance = generator(plan_.seed, index / rules_.players(), Purpose::game_chance);
    return {index, {rules_, chance, opening_}, generator(plan_.seed, index, Purpose::game_players)};
  }

  bool has_ended(const MatchGame& game) {
    if (rules_.player(game.running.state.data()) != game_over) return false;
    std::vector<float> returns(rules_.players());
    rules_.returns(game.running.state.data(), returns);
    const float own = std::exchange(returns[seat(game)], returns.size() > 1 ? -INFINITY : 0);
    results_[game.index] = {{own, game.running.length},
                            *std::max_element(returns.begin(), returns.end()),
                            rules_.game().truncated(game.running.state.data())};
    ++ended_;
    return true;
  }

  const Rules& rules_;
  const MatchPlan& plan_;
  std::size_t opening_;
  std::span<GameResult> results_;
  std::atomic<std::size_t>& ended_;
};

}  // namespace

Estimate MatchResult::score() const {
  constexpr double z = 1.96;
  const auto count = static_cast<double>(games.size());
  const double mean = (static_cast<double>(wins) + static_cast<double>(draws) / 2) / count;
  const double middle = (mean * count + z * z / 2) / (count + z * z);
  const double radius = z * std::sqrt(mean * (1 - mean) * count + z * z / 4) / (count + z * z);
  return {mean, std::max(0.0, middle - radius), std::min(1.0, middle + radius)};
}

Estimate MatchResult::elo() const {
  const auto of = [&](double share) { return rating::fitted_lead(share, games.size(), seats); };
  const auto [mean, low, high] = score();
  return {of(mean), of(low), of(high)};
}

MatchResult play_match(const Rules& rules, const Strategy& first, const Strategy& second, const MatchPlan& plan,
                       ThreadPool& threads) {
  const bool alike = first.is_deterministic() && second.is_deterministic() && !rules.game().has_chance();
  MatchResult result{.opening = plan.opening.value_or(alike ? 2 : 0), .seats = rules.players()};
  std::vector<GameResult> results(plan.games);
  std::atomic<std::size_t> ended = 0;
  const bool shared = !first.one_thread && !second.one_thread && !rules.game().one_thread();
  const std::size_t parts = std::min(plan.games, shared ? threads.size() : 1);
  threads.for_each(parts, shared, [&](std::size_t part, std::size_t) {
    const Range games = Range{0, plan.games}.part(part, parts);
    Player first_player(rules, first, games.count);
    Player second_player(rules, second, games.count);
    MatchRunner(rules, plan, result.opening, results, ended).play(games, first_player, second_player);
  });
  for (const auto& [played, best_other, truncated] : results) {
    result.games.push_back(played);
    ++(played.own_return > best_other ? result.wins : (played.own_return < best_other ? result.losses : result.draws));
    result.truncated += truncated ? 1 : 0;
  }
  return result;
}

}  // namespace rollick
