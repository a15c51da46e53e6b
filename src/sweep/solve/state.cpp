#include "sweep/solve/state.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.h"

namespace rollick {
namespace {

// JSON has no infinity, and writes it as null.
Json json_of(const Cost& cost) { return {{"seconds", cost.seconds}, {"steps", cost.steps}}; }

Cost cost_in(const Json& json) {
  return {number_or_nothing(json.at("seconds")).value_or(HUGE_VAL),
          number_or_nothing(json.at("steps")).value_or(HUGE_VAL)};
}

Json json_of(const RoundScore& score) {
  return {{"evaluation", or_null(score.evaluation)},
          {"episodes", score.episodes},
          {"training_return", or_null(score.training_return)},
          {"steps", score.steps},
          {"seconds", score.seconds}};
}

RoundScore score_in(const Json& json) {
  return {number_or_nothing(json.at("evaluation")), json.at("episodes"), number_or_nothing(json.at("training_return")),
          json.at("steps"), json.at("seconds")};
}

Json json_of(const std::optional<Candidate>& candidate) {
  return candidate ? Json{{"trial", candidate->trial}, {"round", candidate->round}} : Json();
}

std::optional<Candidate> candidate_in(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(Candidate{json.at("trial"), json.at("round")});
}

bool is_consistent(const SolveState& state) {
  const SolvePlan& plan = state.plan;
  const auto has_config = [&](const SolveTrial& trial) {
    return std::ranges::count(plan.configs, trial.algorithm, &std::pair<std::string, std::string>::first) > 0;
  };
  const auto is_scored = [&](const std::optional<Candidate>& each) {
    return !each || (each->trial < plan.trials.size() && each->round < plan.trials[each->trial].scores.size());
  };
  const auto is_in_round = [&](std::size_t trial) {
    return trial < plan.trials.size() && plan.trials[trial].scores.size() >= state.round;
  };
  return !plan.trials.empty() && !plan.rounds.empty() && state.round <= plan.rounds.size() && plan.cores_each > 0 &&
         std::ranges::all_of(plan.trials, has_config) && std::ranges::all_of(state.alive, is_in_round) &&
         std::ranges::all_of(plan.rounds,
                             [](const SolveRound& round) { return round.trials > 0 && round.share > 0; }) &&
         is_scored(state.leader) && is_scored(state.winner);
}

}  // namespace

std::string SolveState::text() const {
  Json json = {{"format", solve_format.name},
               {"version", solve_format.version},
               {"signature", signature},
               {"env", plan.env},
               {"description", plan.description},
               {"budget", json_of(plan.budget)},
               {"seed", plan.seed},
               {"reserve", plan.reserve},
               {"episode", json_of(plan.episode)},
               {"max_steps", plan.max_steps},
               {"bytes", plan.bytes},
               {"cores_each", plan.cores_each},
               {"is_game", plan.is_game},
               {"defaults_keep_a_core", plan.defaults_keep_a_core},
               {"first_folder", plan.first_folder.string()},
               {"spent", json_of(spent)},
               {"round", round},
               {"alive", alive},
               {"leader", json_of(leader)},
               {"winner", json_of(winner)},
               {"returns", returns},
               {"cut_short", cut_short}};
  for (const auto& [algorithm, config] : plan.configs) json["configs"][algorithm] = config;
  for (const auto [trials, share] : plan.rounds) json["rounds"].push_back({{"trials", trials}, {"share", share}});
  for (const SolveTrial& trial : plan.trials) {
    Json scores = Json::array();
    for (const RoundScore& score : trial.scores) scores.push_back(json_of(score));
    json["trials"].push_back(
        {{"algorithm", trial.algorithm}, {"settings", trial.settings}, {"scores", scores}, {"error", trial.error}});
  }
  return to_text(json) + "\n";
}

SolveState SolveState::parse(const std::string& text, const std::string& source) {
  try {
    const Json json = parse_json(text);
    const std::int64_t version = json.at("version");
    if (version > solve_format.version) throw NewerFormat(source, solve_format, version);
    SolveState state{{.env = json.at("env"),
                      .budget = cost_in(json.at("budget")),
                      .seed = json.at("seed"),
                      .description = json.at("description"),
                      .reserve = json.at("reserve"),
                      .episode = cost_in(json.at("episode")),
                      .max_steps = json.at("max_steps"),
                      .bytes = json.at("bytes"),
                      .cores_each = json.at("cores_each"),
                      .is_game = json.at("is_game"),
                      .defaults_keep_a_core = json.at("defaults_keep_a_core"),
                      .first_folder = json.at("first_folder").get<std::string>()},
                     json.at("signature"),
                     cost_in(json.at("spent")),
                     json.at("round"),
                     json.at("alive"),
                     candidate_in(json.at("leader")),
                     candidate_in(json.at("winner")),
                     json.at("returns"),
                     json.at("cut_short")};
    SolvePlan& plan = state.plan;
    for (const auto& entry : json.at("configs").items()) plan.configs.emplace_back(entry.key(), entry.value());
    for (const Json& each : json.at("rounds")) plan.rounds.push_back({each.at("trials"), each.at("share")});
    for (const Json& each : json.at("trials")) {
      plan.trials.push_back({each.at("algorithm"), each.at("settings"), {}, each.at("error")});
      for (const Json& score : each.at("scores")) plan.trials.back().scores.push_back(score_in(score));
    }
    if (is_consistent(state)) return state;
  } catch (const Json::exception&) {
    // Reported below.
  }
  throw InputError(fmt::format("{} is damaged", source));
}

std::string JobReport::text() const {
  return to_text(
      {{"score", json_of(score)}, {"returns", returns}, {"cut_short", cut_short}, {"steps_taken", steps_taken}});
}

JobReport JobReport::parse(const std::string& text) {
  const Json json = parse_json(text);
  return {score_in(json.at("score")), json.at("returns"), json.at("cut_short"), json.at("steps_taken")};
}

}  // namespace rollick
