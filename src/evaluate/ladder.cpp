#include "evaluate/ladder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "evaluate/rating.h"

namespace rollick {
namespace {

constexpr std::size_t kept_policies = 3;

Strategy strategy_of(Policy policy, const Rules& rules, const EpisodePlan& plan) {
  const SearchOptions search = playing_search(plan.simulations, &policy);
  return policy_strategy(std::make_shared<Policy>(std::move(policy)), "the policy", rules, search);
}

MatchPlan match_plan(const EpisodePlan& plan, std::size_t games, std::uint64_t number) {
  return {.games = games, .seed = generator(plan.seed, number, plan.purpose).bits()};
}

}  // namespace

std::vector<MatchResult> play_opponents(const Policy& policy, const Rules& rules, const EpisodePlan& plan,
                                        ThreadPool& threads) {
  const Strategy own = strategy_of(policy, rules, plan);
  std::vector<MatchResult> matches;
  const std::size_t count = std::min(plan.opponents.size(), plan.episodes);
  for (std::size_t i = 0; i < count; ++i) {
    matches.push_back(play_match(rules, own, fixed_strategy(plan.opponents[i]).value_or(Strategy()),
                                 match_plan(plan, Range{0, plan.episodes}.part(i, count).count, i), threads));
  }
  return matches;
}

Evaluation evaluation_of(const std::vector<MatchResult>& matches) {
  std::vector<PlayedEpisode> episodes;
  for (const MatchResult& match : matches) {
    for (const auto [own_return, length] : match.games) episodes.push_back({own_return, static_cast<double>(length)});
  }
  return evaluation_of(episodes);
}

Ladder::Ladder(const Rules& rules, EpisodePlan plan, ThreadPool& threads, const Policy& first)
    : rules_(rules), plan_(std::move(plan)), threads_(threads), history_{{serialize(first), 0}} {}

Evaluation Ladder::measure(const Policy& policy) {
  const std::vector<MatchResult> matches = play_opponents(policy, rules_, plan_, threads_);
  scores_.clear();
  for (const MatchResult& match : matches) scores_.push_back(match.score().value);
  return evaluation_of(matches);
}

bool Ladder::prefers(const Policy& newer, const Evaluation& evaluation, const Policy& best, double best_return) const {
  if (rules_.players() == 1) return evaluation.mean_return >= best_return;
  const auto error_of = [](const Evaluation& played) {
    return played.std_return / std::sqrt(static_cast<double>(played.episodes));
  };
  const MatchResult match = play_match(
      rules_, strategy_of(newer, rules_, plan_), strategy_of(best, rules_, plan_),
      match_plan(plan_, round_up(plan_.episodes, rules_.players()), ~static_cast<std::uint64_t>(newer.steps)),
      threads_);
  const double lead = (match.mean_returns[0] - match.mean_returns[1]) / 2;
  if (std::abs(lead) > error_of(evaluation_of({match}))) return lead > 0;
  return evaluation.mean_return >= best_return - 2 * error_of(evaluation);
}

std::string Ladder::strength() const {
  std::vector<std::string> parts;
  if (history_.size() > 1) parts.push_back(fmt::format("Elo {:+.0f}", history_.back().elo));
  for (std::size_t i = 0; i < scores_.size(); ++i)
    parts.push_back(fmt::format("{:.0f}% against {}", 100 * scores_[i], plan_.opponents[i]));
  return parts.empty() ? "not rated yet" : joined(parts, ", ");
}

std::string Ladder::sample_games(const Policy& policy) const {
  constexpr std::size_t games = 4;
  const Strategy own = strategy_of(policy, rules_, plan_);
  const std::string name = fmt::format("step {}", policy.steps);
  std::string text;
  for (std::size_t i = 0; i < std::min(games, plan_.episodes);
       ++i) {  // The games of one match would repeat each other.
    MatchPlan one = match_plan(plan_, 1, i);
    one.keeps_records = true;
    text += records_text(rules_, play_match(rules_, own, own, one, threads_), {name, name});
  }
  return text;
}

Evaluation Ladder::rate(const Policy& policy, Ratings& ratings) {
  Evaluation evaluation = measure(policy);
  for (std::size_t i = 0; i < scores_.size(); ++i) {
    std::string name = plan_.opponents[i];
    std::replace(name.begin(), name.end(), ':', '_');
    ratings["rating/score_vs_" + name] = scores_[i];
  }
  const Strategy own = strategy_of(policy, rules_, plan_);
  const std::size_t games = round_up(std::max<std::size_t>(plan_.episodes / history_.size(), 1), rules_.players());
  double score = 0;
  std::vector<rating::Result> results;
  for (std::size_t i = 0; i < history_.size(); ++i) {
    const Strategy older = strategy_of(parse_policy(history_[i].policy, "the checkpoint"), rules_, plan_);
    const MatchResult match = play_match(
        rules_, own, older, match_plan(plan_, games, static_cast<std::uint64_t>(policy.steps) + i), threads_);
    score += match.score().value / static_cast<double>(history_.size());
    results.push_back({history_[i].elo, match.score().value, games});
  }
  const double elo = rating::fitted_rating(results, rules_.players());
  ratings["rating/score_vs_older"] = score;
  ratings["rating/elo"] = elo;
  history_.push_back({serialize(policy), elo});
  if (history_.size() > kept_policies) history_.pop_front();
  return evaluation;
}

void Ladder::save(Archive& archive) const {
  for (std::size_t i = 0; i < history_.size(); ++i) {
    archive.refer_to(fmt::format("ladder.{}.policy", i), history_[i].policy);
    archive.put_value(fmt::format("ladder.{}.elo", i), history_[i].elo);
  }
}

void Ladder::load(const Archive& archive) {
  history_.clear();
  for (std::size_t i = 0; i == 0 || archive.has(fmt::format("ladder.{}.elo", i)); ++i) {
    history_.push_back({std::string(archive.bytes(fmt::format("ladder.{}.policy", i))),
                        archive.value<double>(fmt::format("ladder.{}.elo", i))});
  }
}

}  // namespace rollick
