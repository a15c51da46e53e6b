#include "sweep/solve/importance.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/moments.h"
#include "core/text.h"

namespace rollick {
namespace {

constexpr std::size_t least_trials = 6;
constexpr const char* unchanged = "default";

/// Higher is better, and ties share their mean.
std::vector<double> ranks_of(const std::vector<const SolveTrial*>& trials) {
  std::vector<double> ranks(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    for (const SolveTrial* other : trials) {
      const RoundScore& own = trials[i]->scores[0];
      ranks[i] += own.is_above(other->scores[0]) ? 1 : (other->scores[0].is_above(own) ? 0 : 0.5);
    }
  }
  return ranks;
}

/// Draws from a range all differ, so they are put into its lower, middle and upper third.
std::vector<std::string> grouped(std::vector<std::string> values) {
  constexpr std::size_t most_groups = 6;
  std::vector<double> numbers;
  for (const std::string& value : values) {
    if (const std::optional<double> number = parse_number(value)) numbers.push_back(*number);
  }
  if (numbers.size() < values.size() || std::set(numbers.begin(), numbers.end()).size() <= most_groups) return values;
  std::vector<double> sorted = numbers;
  std::ranges::sort(sorted);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t third = 0; third < 3; ++third) {
      const Range part = Range{0, sorted.size()}.part(third, 3);
      if (numbers[i] >= sorted[part.first])
        values[i] = fmt::format("{:g} to {:g}", sorted[part.first], sorted[part.end() - 1]);
    }
  }
  return values;
}

std::map<std::string, Moments> by_value(const std::vector<std::string>& values, const std::vector<double>& ranks) {
  std::map<std::string, Moments> groups;
  for (std::size_t i = 0; i < values.size(); ++i) groups[values[i]].add(ranks[i]);
  return groups;
}

double squares_within(const std::map<std::string, Moments>& groups) {
  double squares = 0;
  for (const auto& [value, moments] : groups) squares += moments.squares;
  return squares;
}

/// A one-way analysis of variance, with a permutation test. Nothing if the values or the ranks do not vary.
std::optional<Importance> explain(const std::vector<std::string>& values, std::vector<double> ranks) {
  constexpr int shuffles = 400;
  const std::map<std::string, Moments> groups = by_value(values, ranks);
  Moments all;
  for (const double rank : ranks) all.add(rank);
  if (groups.size() < 2 || groups.size() == values.size() || all.squares == 0) return std::nullopt;
  const double within = squares_within(groups);
  const double unexplained =
      within / static_cast<double>(values.size() - groups.size()) / (all.squares / (all.count - 1));
  Random random(0);
  double as_good = 1;
  for (int shuffle = 0; shuffle < shuffles; ++shuffle) {
    for (std::size_t i = 1; i < ranks.size(); ++i)
      std::swap(ranks[i], ranks[static_cast<std::size_t>(random.below(static_cast<int>(i) + 1))]);
    as_good += squares_within(by_value(values, ranks)) <= within + 1e-9 ? 1 : 0;
  }
  // One more trial of middling rank in each group keeps a lone lucky trial from naming the best value.
  const auto best = std::ranges::max_element(groups, {}, [&all](const auto& group) {
    return (group.second.mean - all.mean) * group.second.count / (group.second.count + 1);
  });
  return Importance{{}, {}, std::max(0.0, 1 - unexplained), as_good / (shuffles + 1), best->first};
}

std::string value_in(const SolveTrial& trial, const std::string& option) {
  for (const std::string& setting : trial.settings) {
    if (setting.starts_with(option + "=")) return setting.substr(option.size() + 1);
  }
  return unchanged;
}

}  // namespace

std::vector<Importance> importance_of_options(const std::vector<SolveTrial>& trials) {
  std::map<std::string, std::vector<const SolveTrial*>> compared;  // By algorithm, and all under no name.
  for (const SolveTrial& trial : trials) {
    if (trial.scores.empty()) continue;
    compared[trial.algorithm].push_back(&trial);
    compared[""].push_back(&trial);
  }
  std::vector<Importance> all;
  for (const auto& [algorithm, own] : compared) {
    if (own.size() < least_trials) continue;
    std::set<std::string> options;
    for (const SolveTrial* trial : own) {
      for (const std::string& setting : trial->settings) options.insert(setting.substr(0, setting.find('=')));
    }
    const std::vector<double> ranks = ranks_of(own);
    for (const std::string& option : algorithm.empty() ? std::set<std::string>{"algorithm"} : options) {
      std::vector<std::string> values;
      for (const SolveTrial* trial : own)
        values.push_back(algorithm.empty() ? trial->algorithm : value_in(*trial, option));
      if (const std::optional<Importance> found = explain(grouped(values), ranks))
        all.push_back({option, algorithm, found->share, found->p_value, found->best});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Importance::share);
  return all;
}

}  // namespace rollick
