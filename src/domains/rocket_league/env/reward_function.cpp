#include "domains/rocket_league/env/reward_function.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace rollick::rocket_league {

RewardFunction::RewardFunction(const MatchOptions& options) : team_spirit_(static_cast<float>(options.team_spirit)) {
  const Named<RewardTerm> known = all_rewards();
  for (const std::string& name : options.zero_sum) part_named(known, "env.zero_sum", name);
  for (const auto& [name, weight] : options.rewards) {
    const bool zero_sum = std::find(options.zero_sum.begin(), options.zero_sum.end(), name) != options.zero_sum.end();
    if (weight != 0)
      terms_.push_back({name, part_named(known, "env.rewards", name), static_cast<float>(weight), zero_sum});
  }
  sums_.resize(2 * terms_.size());
}

void RewardFunction::compute(const State& before, const State& now, std::span<float> rewards, BatchSums& batch) const {
  const std::size_t each = rewards.size() / 2;
  std::ranges::fill(rewards, 0.0F);
  batch.sums.resize(sums_.size());
  batch.count += std::ssize(rewards);
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    const Term& term = terms_[index];
    std::array<float, 6> own{};
    std::array<float, 2> means{};
    for (std::size_t car = 0; car < rewards.size(); ++car) {
      own[car] = term.weight * term.value(before, now, car);
      if (!(std::abs(own[car]) <= 1e6F)) throw Error(fmt::format("the reward term {} came to {}", term.name, own[car]));
      means[car < each ? 0 : 1] += own[car] / static_cast<float>(each);
    }
    for (std::size_t car = 0; car < rewards.size(); ++car) {
      const std::size_t team = car < each ? 0 : 1;
      const float reward =
          term.zero_sum ? own[car] + team_spirit_ * (means[team] - own[car]) - means[1 - team] : own[car];
      rewards[car] += reward;
      const auto millionths = static_cast<std::int64_t>(1e6 * reward);
      batch.sums[2 * index] += millionths;
      batch.sums[2 * index + 1] += std::abs(millionths);
    }
  }
}

void RewardFunction::report(BatchSums& batch) const {
  for (std::size_t i = 0; i < batch.sums.size(); ++i) sums_[i] += std::exchange(batch.sums[i], 0);
  count_ += std::exchange(batch.count, 0);
}

EnvStatistics RewardFunction::take_statistics() const {
  EnvStatistics means;
  const double unit = 1e6 * static_cast<double>(count_.exchange(0));
  for (std::size_t i = 0; unit > 0 && i < sums_.size(); ++i)
    means[(i % 2 == 0 ? "reward/" : "reward_size/") + terms_[i / 2].name] =
        static_cast<double>(sums_[i].exchange(0)) / unit;
  return means;
}

}  // namespace rollick::rocket_league
