#include "learn/q/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/moments.h"
#include "core/text.h"
#include "evaluate/grid_values.h"

namespace rollick {
namespace {

struct Distance {
  double start_value;
  double max_error = 0;
};

Distance distance_of(const Grid& grid, std::span<const float> table, const std::vector<double>& optimum) {
  Distance distance{at_start(grid, [table](std::size_t cell) { return greedy_value(table, cell); })};
  for (std::size_t cell = 0; cell < optimum.size(); ++cell) {
    if (acts_in(grid, cell))
      distance.max_error = std::max(distance.max_error, std::abs(greedy_value(table, cell) - optimum[cell]));
  }
  return distance;
}

std::string describe(const Schedule& schedule) {
  return schedule.constant() ? fmt::format("{}", schedule.points[0])
                             : fmt::format("{} to {}", schedule.points[0], schedule.points.back());
}

/// Adds one measure of a setting's agents to its row and its object.
void add_spread(const char* name, const Moments& values, std::vector<std::string>& row, Json& json) {
  const double deviation = values.count > 1 ? std::sqrt(values.squares / (values.count - 1)) : 0;
  row.push_back(values.count > 0 ? fmt::format("{:.4g} +- {:.2g}", values.mean, deviation) : "-");
  json[name] = values.count > 0 ? Json{{"mean", values.mean}, {"std", deviation}} : Json();
}

std::string compare_settings(const QOptions& options, const std::vector<AgentResult>& agents,
                             const std::vector<Distance>& distances, Json& json) {
  TextTable table{{"epsilon", "learning rate", "training return"}};
  if (!distances.empty()) table[0].insert(table[0].end(), {"start's value", "largest error"});
  std::size_t agent = 0;
  for (const QSetting& setting : options.settings()) {
    Moments returns;
    Moments starts;
    Moments errors;
    for (const std::size_t end = agent + options.agents; agent < end; ++agent) {
      if (agents[agent].mean_return) returns.add(*agents[agent].mean_return);
      if (distances.empty()) continue;
      starts.add(distances[agent].start_value);
      errors.add(distances[agent].max_error);
    }
    Json entry = {{"epsilon", setting.epsilon.points},
                  {"learning_rate", setting.learning_rate.points},
                  {"agents", options.agents}};
    std::vector<std::string>& row =
        table.emplace_back(std::vector{describe(setting.epsilon), describe(setting.learning_rate)});
    add_spread("return", returns, row, entry);
    if (!distances.empty()) {
      add_spread("start_value", starts, row, entry);
      add_spread("max_value_error", errors, row, entry);
    }
    json["settings"].push_back(entry);
  }
  return fmt::format("Mean and standard deviation of {} agent{} for each setting\n{}\n",
                     with_commas(static_cast<std::int64_t>(options.agents)), options.agents == 1 ? "" : "s",
                     aligned(table));
}

}  // namespace

RunSummary q_summary(const QOptions& options, const Grid* grid, const std::vector<AgentResult>& agents,
                     std::size_t saved) {
  Json json = Json::object();
  std::string text;
  std::vector<Distance> distances;
  const auto start_of = [grid](const std::vector<double>& values) {
    return at_start(*grid, [&](std::size_t cell) { return values[cell]; });
  };
  if (auto optimum = grid != nullptr ? optimal_values(*grid, options.gamma) : std::nullopt) {
    for (const AgentResult& agent : agents) distances.push_back(distance_of(*grid, agent.table, *optimum));
    const double best = start_of(*optimum);
    optimum.reset();
    const auto values = policy_values(*grid, options.gamma, agents[saved].table);
    const auto [start_value, max_error] = distances[saved];
    json = {{"start_value", start_value},
            {"policy_start_value", values ? Json(start_of(*values)) : Json()},
            {"optimal_start_value", best},
            {"max_value_error", max_error}};
    text = "Against the optimum, by value iteration\n" +
           aligned({{"the start's optimal value", fmt::format("{:.5g}", best)},
                    {"its exact value with this policy",
                     values ? fmt::format("{:.5g}", start_of(*values)) : "does not settle"},
                    {"its value in the table", fmt::format("{:.5g}", start_value)},
                    {"largest error of any cell, visited or not", fmt::format("{:.2g}", max_error)}}) +
           "\n";
  } else if (grid != nullptr) {
    text = "There is no optimum to compare with: value iteration did not settle. Try a lower q.gamma.\n\n";
  }
  if (agents.size() > 1) {
    text += compare_settings(options, agents, distances, json);
    json["saved_agent"] = saved;
  }
  return {text, to_text(json)};
}

}  // namespace rollick
