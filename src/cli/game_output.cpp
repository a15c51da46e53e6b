#include "cli/game_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/text.h"

namespace rollick {
namespace {

Json returns_or_null(const GameRecord& record) { return record.returns.empty() ? Json() : Json(record.returns); }

/// What only a game of turns has.
Json details_of(const MatchResult& match, const std::vector<std::string>& players) {
  Json seats = Json::array();
  for (const MatchResult::Seat& seat : match.by_seat)
    seats.push_back(
        {{"seat", seats.size() + 1},
         {"games", seat.games()},
         {"wins", seat.wins},
         {"draws", seat.draws},
         {"losses", seat.losses},
         {"mean_return", seat.games() > 0 ? Json(seat.total_return / static_cast<double>(seat.games())) : Json()}});
  Json forfeits = Json::array();
  for (const auto& [game, side, reason] : match.forfeits)
    forfeits.push_back({{"game", game + 1}, {"player", players[side]}, {"reason", reason}});
  return {{"mean_returns", match.mean_returns}, {"by_seat", seats}, {"forfeits", forfeits}};
}

/// One row of a chart whose axis goes from `low` to `high`.
std::string interval_bar(const Estimate& estimate, double low, double high) {
  constexpr double columns = 32;
  const auto column = [&](double value) {
    return static_cast<std::size_t>(std::lround(columns * (value - low) / (high - low)));
  };
  std::string bar =
      std::string(column(estimate.low), ' ') + std::string(column(estimate.high) - column(estimate.low) + 1, '-');
  bar[column(estimate.value)] = 'o';
  return bar;
}

}  // namespace

std::string describe_moves(const Rules& rules, std::span<const Position> positions, bool json) {
  std::string text;
  for (const Position& position : positions) {
    const std::vector<std::string> names = move_names(rules, sorted_moves(rules, position.state.data()));
    if (!json) {
      text += fmt::format("{}: {}\n", position.text, names.empty() ? "the game is over" : joined(names, " "));
      continue;
    }
    Json entry{{"position", position.text}, {"moves", names}};
    if (rules.turn_ends != nullptr) entry["ends"] = rules.turn_ends(position.state.data());
    text += (text.empty() ? "" : ",") + to_text(entry);
  }
  return text;
}

std::string describe(const Analysis& analysis, const Rules& rules, std::span<const Position> positions, bool json) {
  std::vector<std::string> entries;
  TextTable table{{"position", "best", "value", "policy", "line"}};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Decision& decision = analysis.decisions[i];
    const auto mover = static_cast<std::size_t>(rules.player(positions[i].state.data()));
    const auto value = decision.values.empty() ? std::nullopt : std::optional<double>(decision.values[mover]);
    const std::string best = rules.game().move_name(decision.best);
    const std::vector<std::string> variation = move_names(rules, decision.variation);
    Json moves = Json::array();
    for (const auto& [move, share, visits, q_value] : decision.choices)
      moves.push_back(
          {{"move", rules.game().move_name(move)}, {"share", share}, {"visits", visits}, {"value", or_null(q_value)}});
    entries.push_back(to_text({{"position", positions[i].text},
                               {"best", best},
                               {"value", or_null(value)},
                               {"solved", decision.solved},
                               {"moves", moves},
                               {"variation", variation}}));

    const std::vector<Decision::Choice> ranked = ranked_choices(decision);
    std::vector<std::string> shares;
    for (std::size_t k = 0; k < std::min<std::size_t>(ranked.size(), 4) && (k == 0 || ranked[k].share >= 0.005F); ++k)
      shares.push_back(fmt::format("{} {:.0f}%", rules.game().move_name(ranked[k].move), 100 * ranked[k].share));
    table.push_back({positions[i].text, best,
                     value ? fmt::format("{:+.2f}{}", *value, decision.solved ? " exact" : "") : "-",
                     joined(shares, ", "), joined(variation, " ")});
  }
  return json ? joined(entries, ",") : aligned(table);
}

std::string describe(const TeamMatch& match, const std::vector<std::string>& players, bool json) {
  std::string text = describe(match.result, players, json);
  Json counts = Json::object();
  for (const auto& [name, means] : match.counts) {
    counts[name] = means;
    if (!json) text += fmt::format("  {}, on average in a game: {:.3f} to {:.3f}\n", name, means[0], means[1]);
  }
  return json ? merged_objects(text.substr(0, text.size() - 1), to_text(counts)) + "\n" : text;
}

std::string describe(const MatchResult& match, const std::vector<std::string>& players, bool json) {
  const Estimate score = match.score();
  const Estimate elo = match.elo();
  if (json) {
    Json object{{"games", match.games.size()},
                {"wins", match.wins},
                {"draws", match.draws},
                {"losses", match.losses},
                {"score", score.value},
                {"score_interval", {score.low, score.high}},
                {"elo", elo.value},
                {"elo_interval", {elo.low, elo.high}},
                {"truncated", match.truncated},
                {"opening", match.opening}};
    if (!match.by_seat.empty()) object.update(details_of(match, players));
    return to_text(object) + "\n";
  }
  std::string text = fmt::format("{} against {}: {} won, {} drawn, {} lost\n", on_one_line(players[0]),
                                 on_one_line(players[1]), match.wins, match.draws, match.losses);
  text += fmt::format("  score {:.1f}% (95% interval {:.1f} to {:.1f})\n", 100 * score.value, 100 * score.low,
                      100 * score.high);
  text += fmt::format("  Elo {:+.0f} ({:+.0f}{} to {:+.0f}{})\n", elo.value, elo.low,
                      score.value == 0 ? " or less" : "", elo.high, score.value == 1 ? " or more" : "");
  if (!match.by_seat.empty())
    text += fmt::format("  mean returns {:+.3f} and {:+.3f}\n", match.mean_returns[0], match.mean_returns[1]);
  for (std::size_t seat = 0; seat < match.by_seat.size() && seat < match.games.size(); ++seat) {
    const MatchResult::Seat& own = match.by_seat[seat];
    text += fmt::format("  in seat {}: {} won, {} drawn, {} lost\n", seat + 1, own.wins, own.draws, own.losses);
  }
  if (!match.forfeits.empty()) text += fmt::format("  {} ended by forfeit\n", match.forfeits.size());
  if (match.opening > 0) text += fmt::format("  each game began with {} random moves (--opening)\n", match.opening);
  if (match.truncated > 0)
    text += fmt::format("  {} went on too long, and were scored as they stood\n", match.truncated);
  return text;
}

std::string describe(const Tournament& tournament, const std::string& game, const std::vector<std::string>& players,
                     bool json) {
  double low = 0;
  double high = 0;
  for (const Tournament::Standing& standing : tournament.standings) {
    low = std::min(low, standing.elo.low);
    high = std::max(high, standing.elo.high);
  }
  Json ratings = Json::array();
  TextTable table{{"player", "Elo", "95% interval", "score", ""}};
  for (const auto& [player, elo, score, games] : tournament.standings) {
    ratings.push_back({{"player", players[player]},
                       {"elo", elo.value},
                       {"elo_interval", {elo.low, elo.high}},
                       {"score", score},
                       {"games", games}});
    table.push_back({players[player], fmt::format("{:+.0f}", elo.value),
                     fmt::format("{:+.0f} to {:+.0f}", elo.low, elo.high), fmt::format("{:.1f}%", 100 * score),
                     interval_bar(elo, low, high)});
  }
  Json matches = Json::array();
  for (const auto& [first, second, result] : tournament.pairings)
    matches.push_back({{"players", Json::array({players[first], players[second]})},
                       {"wins", result.wins},
                       {"draws", result.draws},
                       {"losses", result.losses}});
  if (json) return to_text({{"game", game}, {"ratings", ratings}, {"matches", matches}}) + "\n";
  return fmt::format("Ratings over the mean of all, from {} games each:\n{}", tournament.standings[0].games,
                     aligned(table));
}

std::string describe(std::span<const ReviewedMove> moves, const Rules& rules, const GameRecord& record, bool json) {
  Json entries = Json::array();
  TextTable table{{"move", "player", "played", "value", "best", "loss", ""}};
  for (const auto& [seat, move, best, value, loss, is_mistake] : moves) {
    const std::string played = rules.game().move_name(move);
    const std::string better = rules.game().move_name(best);
    entries.push_back({{"player", seat + 1},
                       {"move", played},
                       {"value", value},
                       {"best", better},
                       {"loss", loss},
                       {"mistake", is_mistake}});
    table.push_back({std::to_string(entries.size()), std::to_string(seat + 1), played, fmt::format("{:+.2f}", value),
                     best == move ? "" : better, best == move ? "" : fmt::format("{:.2f}", loss),
                     is_mistake ? "<- mistake" : (entries.size() <= record.opening ? "random" : "")});
  }
  if (json) return to_text({{"players", record.players}, {"returns", returns_or_null(record)}, {"moves", entries}});
  std::string title =
      std::ranges::count(record.players, "") == 0 ? ": " + on_one_line(joined(record.players, " against ")) : "";
  for (std::size_t seat = 0; seat < record.returns.size(); ++seat)
    title += fmt::format("{} {:g}", seat == 0 ? "; returns" : "", record.returns[seat] + 0.0F);
  return title + "\n" + aligned(table);
}

std::string describe(const Rules& rules, const GameRecord& game) {
  std::vector<std::string> moves;
  for (const GameEvent& event : game.events) {
    if (event.seat != chance_player) moves.push_back(event_name(rules, event));
  }
  return to_text({{"moves", moves}, {"returns", returns_or_null(game)}}) + "\n";
}

}  // namespace rollick
