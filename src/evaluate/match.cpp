#include "evaluate/match.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <utility>

#include "core/os/system.h"
#include "core/seeds.h"
#include "evaluate/rating.h"

namespace rollick {
namespace {

constexpr std::size_t games_at_once = 256;

struct MatchGame {
  std::size_t index;
  Random chance;
  Random random;  ///< The players' generator.
  RecordedGame played;
  std::size_t opening = played.moves;
  std::string forfeit{};  ///< Of the player who is to move.
};

struct GameResult {
  GameRecord record;  ///< With no events, unless the plan keeps them.
  std::size_t length = 0;
  bool truncated = false;
};

/// Plays some of a match's games side by side.
class MatchRunner {
 public:
  MatchRunner(const Rules& rules, const MatchPlan& plan, std::size_t opening, std::span<GameResult> results,
              std::atomic<std::size_t>& ended)
      : rules_(rules), plan_(plan), opening_(opening), results_(results), ended_(ended) {}

  void play(Range games, std::size_t at_once, Player& first, Player& second) {
    std::vector<MatchGame> active;
    std::array<std::vector<Turn>, 2> turns;
    for (std::size_t next = games.first; next < games.end() || !active.empty();) {
      for (; next < games.end() && active.size() < at_once; ++next) active.push_back(start(next));
      for (MatchGame& game : active)
        turns[side(game)].push_back({&game.played.state, &game.random, game.played.events});
      first.decide(turns[0]);
      second.decide(turns[1]);
      const Zone zone(Activity::env, "moves");
      std::array<std::size_t, 2> taken{};
      for (MatchGame& game : active) {
        const std::size_t mover = side(game);
        const Turn& turn = turns[mover][taken[mover]++];
        game.forfeit = turn.forfeit;
        if (game.forfeit.empty()) game.played.play(rules_, turn.decision.best, game.chance);
      }
      turns = {};
      std::erase_if(active, [this](const MatchGame& game) { return has_ended(game); });
      if (plan_.watch) plan_.watch(ended_);
    }
  }

 private:
  std::size_t seat(const MatchGame& game) const { return game.index % rules_.players(); }
  std::size_t side(const MatchGame& game) const {
    return game.played.player(rules_) == static_cast<int>(seat(game)) ? 0 : 1;
  }

  MatchGame start(std::size_t index) const {
    Random chance = generator(plan_.seed, index / rules_.players(), Purpose::game_chance);
    RecordedGame played(rules_, opening_, chance);
    return {index, chance, generator(plan_.seed, index, Purpose::game_players), std::move(played)};
  }

  bool has_ended(const MatchGame& game) {
    if (game.forfeit.empty() && game.played.player(rules_) != game_over) return false;
    GameResult& result = results_[game.index];
    result = {{.returns = std::vector<float>(rules_.players()), .opening = game.opening, .forfeit = game.forfeit},
              game.played.moves - game.opening};
    if (plan_.keeps_records) result.record.events = game.played.events;
    std::vector<float>& returns = result.record.returns;
    if (game.forfeit.empty()) {
      rules_.returns(game.played.state.data(), returns);
      result.truncated = rules_.game().truncated(game.played.state.data());
    } else {
      const float own = side(game) == 0 ? -1 : 1;
      std::ranges::fill(returns, -own / static_cast<float>(rating::other_seats(returns.size())));
      returns[seat(game)] = own;
    }
    ++ended_;
    return true;
  }

  const Rules& rules_;
  const MatchPlan& plan_;
  std::size_t opening_;
  std::span<GameResult> results_;
  std::atomic<std::size_t>& ended_;
};

void add_game(const GameResult& game, MatchResult& match) {
  const std::size_t index = match.games.size();
  std::vector<float> others = game.record.returns;
  const float own = others[index % match.seats];
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(index % match.seats));
  const float best_other = others.empty() ? 0 : std::ranges::max(others);
  MatchResult::Seat& seat = match.by_seat[index % match.seats];
  ++(own > best_other ? match.wins : (own < best_other ? match.losses : match.draws));
  ++(own > best_other ? seat.wins : (own < best_other ? seat.losses : seat.draws));
  seat.total_return += own;
  match.mean_returns[0] += own;
  for (const float other : others) match.mean_returns[1] += other / rating::other_seats(match.seats);
  match.games.push_back({own, game.length});
  match.truncated += game.truncated ? 1 : 0;
  if (!game.record.forfeit.empty()) match.forfeits.push_back({index, own < 0 ? 0U : 1U, game.record.forfeit});
}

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
  const bool alike = first.may_be_deterministic() && second.may_be_deterministic() && !rules.game().has_chance();
  MatchResult result{.opening = plan.opening.value_or(alike ? 2 : 0), .seats = rules.players()};
  std::vector<GameResult> results(plan.games);
  std::atomic<std::size_t> ended = 0;
  const bool shared = !first.one_thread && !second.one_thread && !rules.game().one_thread();
  const bool is_sequential =
      first.needs_history || second.needs_history || first.search.seconds > 0 || second.search.seconds > 0;
  const std::size_t parts = std::min(plan.games, shared ? threads.size() : 1);
  threads.for_each(parts, shared, [&](std::size_t part, std::size_t) {
    const Range games = Range{0, plan.games}.part(part, parts);
    Player first_player(rules, first, games.count);
    Player second_player(rules, second, games.count);
    MatchRunner(rules, plan, result.opening, results, ended)
        .play(games, is_sequential ? 1 : games_at_once, first_player, second_player);
  });
  result.by_seat.resize(result.seats);
  for (GameResult& game : results) {
    add_game(game, result);
    if (plan.keeps_records) result.records.push_back(std::move(game.record));
  }
  for (double& total : result.mean_returns) total /= static_cast<double>(plan.games);
  return result;
}

void notice_forfeits(const MatchResult& match, const std::array<std::string, 2>& players) {
  std::map<std::pair<std::size_t, std::string>, std::size_t> counts;
  for (const MatchResult::Forfeit& forfeit : match.forfeits) ++counts[{forfeit.side, forfeit.reason}];
  for (const auto& [cause, count] : counts)
    notice(
        fmt::format("{} forfeits {} game{}: it {}", players[cause.first], count, count == 1 ? "" : "s", cause.second));
}

std::string records_text(const Rules& rules, const MatchResult& match, const std::array<std::string, 2>& players) {
  std::string text;
  for (std::size_t i = 0; i < match.records.size(); ++i) {
    GameRecord named = match.records[i];
    named.players.assign(match.seats, players[1]);
    named.players[i % match.seats] = players[0];
    text += record_text(rules, named);
  }
  return text;
}

}  // namespace rollick
