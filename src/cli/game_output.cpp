#include "cli/game_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.h"
#include "core/text.h"

namespace rollick {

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
  TextTable table{{"position", "best", "value", "policy"}};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Decision& decision = analysis.decisions[i];
    const auto mover = static_cast<std::size_t>(rules.player(positions[i].state.data()));
    const auto value = decision.values.empty() ? std::nullopt : std::optional<double>(decision.values[mover]);
    const std::string best = rules.game().move_name(decision.best);
    Json moves = Json::array();
    for (const auto& [move, share, visits, q_value] : decision.choices)
      moves.push_back(
          {{"move", rules.game().move_name(move)}, {"share", share}, {"visits", visits}, {"value", or_null(q_value)}});
    entries.push_back(to_text({{"position", positions[i].text},
                               {"best", best},
                               {"value", or_null(value)},
                               {"solved", decision.solved},
                               {"moves", moves}}));

    std::vector<Decision::Choice> ranked = decision.choices;
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.share > b.share; });
    std::vector<std::string> shares;
    for (std::size_t k = 0; k < std::min<std::size_t>(ranked.size(), 4) && ranked[k].share >= 0.005F; ++k)
      shares.push_back(fmt::format("{} {:.0f}%", rules.game().move_name(ranked[k].move), 100 * ranked[k].share));
    table.push_back({positions[i].text, best,
                     value ? fmt::format("{:+.2f}{}", *value, decision.solved ? " exact" : "") : "-",
                     joined(shares, ", ")});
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
    return to_text({{"games", match.games.size()},
                    {"wins", match.wins},
                    {"draws", match.draws},
                    {"losses", match.losses},
                    {"score", score.value},
                    {"score_interval", {score.low, score.high}},
                    {"elo", elo.value},
                    {"elo_interval", {elo.low, elo.high}},
                    {"truncated", match.truncated},
                    {"opening", match.opening}}) +
           "\n";
  }
  std::string text = fmt::format("{} against {}: {} won, {} drawn, {} lost\n", on_one_line(players[0]),
                                 on_one_line(players[1]), match.wins, match.draws, match.losses);
  text += fmt::format("  score {:.1f}% (95% interval {:.1f} to {:.1f})\n", 100 * score.value, 100 * score.low,
                      100 * score.high);
  text += fmt::format("  Elo {:+.0f} ({:+.0f}{} to {:+.0f}{})\n", elo.value, elo.low,
                      score.value == 0 ? " or less" : "", elo.high, score.value == 1 ? " or more" : "");
  if (match.opening > 0) text += fmt::format("  each game began with {} random moves (--opening)\n", match.opening);
  if (match.truncated > 0)
    text += fmt::format("  {} went on too long, and were scored as they stood\n", match.truncated);
  return text;
}

std::string describe(const PlayedGame& game) {
  return to_text({{"moves", game.moves}, {"returns", game.returns.empty() ? Json() : Json(game.returns)}}) + "\n";
}

}  // namespace rollick
