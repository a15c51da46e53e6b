#include "learn/q/options.h"

namespace rollick {
namespace {

std::vector<Schedule> alternatives(const std::vector<double>& constants, const Schedule& otherwise) {
  if (constants.empty()) return {otherwise};
  std::vector<Schedule> schedules;
  schedules.reserve(constants.size());
  for (const double constant : constants) schedules.push_back({{constant}});
  return schedules;
}

}  // namespace

void QOptions::declare(Options& options) {
  options.add("q.gamma", gamma, {0, 1}, "The discount.");
  options.add("q.learning_rate", learning_rate, {0, 1}, "The share of its error by which a value moves.");
  options.add("q.epsilon", epsilon, {0, 1}, "The chance of a random action.");
  options.add("q.initial_value", initial_value, {-1e9, 1e9},
              "Every value of a new table. A high one makes an agent try everything.");
  options.add("q.envs", envs, {1, 1e8}, "Envs that feed each agent's table, in turn.");
  options.add("q.agents", agents, {1, 1e8}, "Independent agents for each setting, each with its own table and seeds.");
  options.add("q.learning_rates", learning_rates, {0, 1}, "Constant rates to compare, in place of q.learning_rate.");
  options.add("q.epsilons", epsilons, {0, 1},
              "Constant epsilons to compare, in place of q.epsilon, each with every rate.");
  options.add("q.horizon", horizon, {1, 1e9},
              "Steps of each env in the first iterations. Later ones are 10, 100, ... times as long.");
}

std::vector<QSetting> QOptions::settings() const {
  std::vector<QSetting> all;
  for (const Schedule& each_epsilon : alternatives(epsilons, epsilon)) {
    for (const Schedule& each_rate : alternatives(learning_rates, learning_rate))
      all.push_back({each_epsilon, each_rate});
  }
  return all;
}

}  // namespace rollick
