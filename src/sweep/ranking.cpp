#include "sweep/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/moments.h"

namespace rollick {
namespace {

/// The 97.5% point of Student's t. Past the table, the series is within 0.001.
double student_t(std::size_t freedom) {
  constexpr std::array table{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365,
                             2.306,  2.262, 2.228, 2.201, 2.179, 2.160, 2.145};
  const auto n = static_cast<double>(freedom);
  return freedom <= table.size() ? table[freedom - 1] : 1.95996 + 2.3723 / n + 2.8225 / (n * n);
}

PointSummary summarize_point(const SweepPlan& plan, std::size_t point, std::span<const Trial> trials) {
  PointSummary summary{.point = point, .settings = plan.points[point].settings};
  Moments returns;
  Moments learning;
  for (const Trial& trial : trials) {
    if (!trial.error.empty() && summary.failed++ == 0) summary.error = trial.error;
    if (!trial.score) continue;
    summary.share = trial.share;
    summary.returns.push_back(trial.score->evaluation);
    returns.add(trial.score->evaluation);
    if (trial.score->while_learning) learning.add(*trial.score->while_learning);
  }
  if (returns.count > 0)
    summary.mean = std::accumulate(summary.returns.begin(), summary.returns.end(), 0.0) / returns.count;
  summary.interval = interval_of_mean(summary.returns);
  if (learning.count > 0) summary.while_learning = learning.mean;
  return summary;
}

}  // namespace

std::optional<double> interval_of_mean(const std::vector<double>& values) {
  Moments moments;
  for (const double value : values) moments.add(value);
  if (values.size() < 2) return std::nullopt;
  return student_t(values.size() - 1) * std::sqrt(moments.variance() / (moments.count - 1));
}

std::vector<PointSummary> rank(const SweepPlan& plan, const std::vector<Trial>& trials) {
  std::vector<PointSummary> ranking;
  ranking.reserve(plan.points.size());
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    ranking.push_back(summarize_point(plan, point, std::span(trials).subspan(point * plan.seeds, plan.seeds)));
  }
  const auto merit = [&plan](const PointSummary& each) {
    return std::tuple(each.returns.size() == plan.seeds, each.share, each.mean, each.while_learning);
  };
  std::stable_sort(ranking.begin(), ranking.end(),
                   [&merit](const PointSummary& a, const PointSummary& b) { return merit(a) > merit(b); });
  return ranking;
}

TextTable ranking_table(const std::vector<PointSummary>& ranking) {
  const auto figure = [](const std::optional<double>& value) { return value ? as_return(*value) : "-"; };
  TextTable table{{"rank", "return", "95% interval", "while learning", "seeds"}};
  const bool some_stopped = std::ranges::any_of(ranking, [](const PointSummary& each) { return each.share < 1; });
  if (some_stopped) table[0].emplace_back("trained");
  for (const std::string& setting : ranking[0].settings) table[0].push_back(setting.substr(0, setting.find('=')));
  for (const PointSummary& summary : ranking) {
    std::vector<std::string> row{std::to_string(table.size()), figure(summary.mean),
                                 summary.interval ? "+- " + figure(summary.interval) : "-",
                                 figure(summary.while_learning),
                                 std::to_string(summary.returns.size()) +
                                     (summary.failed > 0 ? fmt::format(", {} failed", summary.failed) : "")};
    if (some_stopped) row.push_back(fmt::format("{:.0f}%", 100 * summary.share));
    for (const std::string& setting : summary.settings) row.push_back(setting.substr(setting.find('=') + 1));
    table.push_back(std::move(row));
  }
  return table;
}

}  // namespace rollick
